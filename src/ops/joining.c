#include "ops/joining.h"

static void add_gradient(bc_program *program, bc_op *op) {
    for (int i = 0; i < 2; i++)
        if (op->in[i]->needs_gradient)
            bc_add_gradient(program, op->in[i], op->out[0]->gradient);
}

static const bc_op_kind add_kind = {
    .id = BC_OP_ADD, .family = BC_JOINING_OPS, .name = "add", .in_place = true, .gradient = add_gradient};

bc_tensor *bc_emit_add(bc_program *program, bc_tensor *a, bc_tensor *b) {
    return bc_emit_new(program, (bc_op){.kind = &add_kind, .in = {a, b}}, a->count);
}
