/* The ops that resize and augment images. */
#pragma once

#include "ops/program.h"

bc_tensor *bc_emit_up_sampling(bc_program *program, bc_up_sampling up_sampling, bc_tensor *x);
bc_tensor *bc_emit_padding(bc_program *program, bc_padding padding, bc_tensor *x);
bc_tensor *bc_emit_spatial_dropout(bc_program *program, bc_spatial_dropout dropout, bc_tensor *x,
                                   bc_tensor *step_state);

bc_tensor *bc_emit_maps(bc_program *program, const bc_moves *moves, bc_tensor *step_state);

/* Only a warp of flips, crops and paddings may be given an `x` that needs a gradient. */
bc_tensor *bc_emit_warp(bc_program *program, const bc_warp *warp, bc_tensor *x, bc_tensor *maps);

/* It has no gradient. Without `means`, they are 0. */
bc_tensor *bc_emit_retouch(bc_program *program, bc_retouch retouch, bc_tensor *x, bc_tensor *step_state,
                           bc_tensor *means);

bc_tensor *bc_emit_erasing(bc_program *program, bc_erasing erasing, bc_tensor *x, bc_tensor *step_state);
