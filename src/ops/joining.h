/* Ops that join tensors. All the operands of one op have the same type. */
#pragma once

#include "ops/program.h"

/* Of equal sizes. */
bc_tensor *bc_emit_add(bc_program *program, bc_tensor *a, bc_tensor *b);
bc_tensor *bc_emit_multiply(bc_program *program, bc_tensor *a, bc_tensor *b);

/* x[outer][inner] -> y[outer][middle][inner] */
bc_tensor *bc_emit_broadcast(bc_program *program, bc_spread spread, bc_tensor *x);

/* x[outer][middle][inner] * gate[outer][inner] */
bc_tensor *bc_emit_gate(bc_program *program, bc_spread spread, bc_tensor *x, bc_tensor *gate);

/* x[outer][middle][inner] -> sums[outer][inner], which may be f32 whatever `x` is. It has no gradient of its own. */
void bc_emit_sum(bc_program *program, bc_spread spread, bc_tensor *x, bc_tensor *sums);

/* Each input is [rows][its count / rows]. There may be any number of them, and the same one more than once. */
bc_tensor *bc_emit_concatenate(bc_program *program, int64_t rows, bc_tensor *const *inputs, int count);
