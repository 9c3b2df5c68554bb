/* Rescaling, dropout and transposition: linear maps without weights, so each one's gradient is the same op again. */
#include "ops/ops.h"

static void rescale_gradient(bc_program *program, bc_op *op) {
    bc_tensor *dx = bc_emit_rescale(program, (bc_rescale){op->as.rescale.scale, 0.0f}, op->out[0]->gradient);
    dx->type = op->in[0]->type;
    bc_add_gradient(program, op->in[0], dx);
}

/* The mask is drawn again, which is cheaper than keeping it. */
static void dropout_gradient(bc_program *program, bc_op *op) {
    bc_add_gradient(program, op->in[0], bc_emit_dropout(program, op->as.dropout, op->out[0]->gradient, op->in[1]));
}

static void transpose_gradient(bc_program *program, bc_op *op) {
    bc_matrices forward = op->as.matrices;
    bc_matrices backward = {.count = forward.count, .rows = forward.columns, .columns = forward.rows};
    bc_add_gradient(program, op->in[0], bc_emit_transpose(program, backward, op->out[0]->gradient));
}

static const bc_op_kind rescale_kind = {
    .id = BC_OP_RESCALE, .family = BC_POINTWISE_OPS, .name = "rescale", .in_place = true, .gradient = rescale_gradient};
static const bc_op_kind dropout_kind = {
    .id = BC_OP_DROPOUT, .family = BC_POINTWISE_OPS, .name = "dropout", .in_place = true, .gradient = dropout_gradient};
static const bc_op_kind transpose_kind = {
    .id = BC_OP_TRANSPOSE, .family = BC_POINTWISE_OPS, .name = "transpose", .gradient = transpose_gradient};

bc_tensor *bc_emit_rescale(bc_program *program, bc_rescale rescale, bc_tensor *x) {
    return bc_emit_new(program, (bc_op){.kind = &rescale_kind, .as.rescale = rescale, .in = {x}}, x->count);
}

bc_tensor *bc_emit_cast(bc_program *program, bc_dtype type, bc_tensor *x) {
    if (x->type == type)
        return x;
    bc_tensor *y = bc_emit_rescale(program, (bc_rescale){1.0f, 0.0f}, x);
    y->type = type;
    return y;
}

bc_tensor *bc_emit_dropout(bc_program *program, bc_dropout dropout, bc_tensor *x, bc_tensor *step_state) {
    return bc_emit_new(program, (bc_op){.kind = &dropout_kind, .as.dropout = dropout, .in = {x, step_state}}, x->count);
}

bc_tensor *bc_emit_transpose(bc_program *program, bc_matrices matrices, bc_tensor *x) {
    return bc_emit_new(program, (bc_op){.kind = &transpose_kind, .as.matrices = matrices, .in = {x}}, x->count);
}
