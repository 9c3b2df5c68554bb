/* One function per forward op: it appends the op to a program and returns its output.
 * Backward ops are emitted by each kind's gradient rule. Operands are listed at bc_op_id. */
#pragma once

#include "ops/program.h"

/* A trainable `weights` or `bias` must come with its `gradient` tensor set. */
bc_tensor *bc_emit_conv(bc_program *program, bc_conv conv, bc_tensor *x, bc_tensor *weights, bc_tensor *bias);

bc_tensor *bc_emit_max_pool(bc_program *program, bc_pooling pooling, bc_tensor *x);
bc_tensor *bc_emit_average_pool(bc_program *program, bc_pooling pooling, bc_tensor *x);

bc_tensor *bc_emit_activation(bc_program *program, bc_activation activation, bc_tensor *x);
bc_tensor *bc_emit_softmax(bc_program *program, int64_t columns, bc_tensor *x);
bc_tensor *bc_emit_rescale(bc_program *program, bc_rescale rescale, bc_tensor *x);
bc_tensor *bc_emit_dropout(bc_program *program, bc_dropout dropout, bc_tensor *x, bc_tensor *step_state);
bc_tensor *bc_emit_transpose(bc_program *program, bc_matrices matrices, bc_tensor *x);

/* Where `outputs` needs a gradient, the same op computes it: this is where the backward pass starts. */
void bc_emit_loss(bc_program *program, bc_loss loss, bc_tensor *outputs, bc_tensor *targets, bc_tensor *totals);

typedef struct {
    bc_tensor *weights, *gradients, *slots, *decay_mask, *step_state;
} bc_update_operands;

/* Includes the gradients' norm where the optimizer clips by it. */
void bc_emit_update(bc_program *program, bc_optimizer optimizer, bc_update_operands operands);
void bc_emit_advance(bc_program *program, int64_t samples, bc_tensor *step_state);
