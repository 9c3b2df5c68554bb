/* The ops round the network. */
#pragma once

#include "ops/program.h"

/* Where `outputs` needs a gradient, the same op computes it: this is where the backward pass starts. */
void bc_emit_loss(bc_program *program, bc_loss loss, bc_tensor *outputs, bc_tensor *targets, bc_tensor *totals);

typedef struct {
    bc_tensor *weights, *gradients, *slots, *decay_mask, *step_state;
} bc_update_operands;

/* Includes the gradients' norm where the optimizer clips by it. */
void bc_emit_update(bc_program *program, bc_optimizer optimizer, bc_update_operands operands);
void bc_emit_advance(bc_program *program, int64_t samples, bc_tensor *step_state);
