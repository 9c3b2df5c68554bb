/* From a forward program to one that can run: differentiate, fuse, bind, plan memory, compile. */
#pragma once

#include "graph/backend.h"
#include "ops/program.h"

/* Appends the backward pass, starting from the tensors that already have a gradient. */
void bc_differentiate(bc_program *program);

/* Folds ops into their producers' epilogues, wherever the back end agrees. */
bc_status bc_fuse(bc_program *program, bc_backend *backend, bc_error *err);

/* Gives every op its workspace, and counts the launches of one run. */
bc_status bc_bind(bc_program *program, bc_backend *backend, int *launches, bc_error *err);

/* Gives each arena tensor an offset, such that tensors alive at the same time do not overlap. */
bc_status bc_plan_memory(bc_program *program, int64_t *arena_bytes, bc_error *err);

/* Turns offsets into addresses, and compiles. */
bc_status bc_compile(bc_program *program, bc_backend *backend, const bc_address regions[BC_REGION_COUNT],
                     void **executable, bc_error *err);
