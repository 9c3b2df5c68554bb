#include "ops/joining.h"

_Static_assert((int)BC_MAX_PARTS <= (int)BC_ADDEND_INPUT, "the parts are an op's own inputs");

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

static void multiply_gradient(bc_program *program, bc_op *op) {
    for (int i = 0; i < 2; i++)
        if (op->in[i]->needs_gradient)
            bc_add_gradient(program, op->in[i], bc_emit_multiply(program, op->out[0]->gradient, op->in[1 - i]));
}

static const bc_op_kind multiply_kind = {.id = BC_OP_MULTIPLY,
                                         .family = BC_JOINING_OPS,
                                         .name = "multiply",
                                         .in_place = true,
                                         .gradient = multiply_gradient};

bc_tensor *bc_emit_multiply(bc_program *program, bc_tensor *a, bc_tensor *b) {
    return bc_emit_new(program, (bc_op){.kind = &multiply_kind, .in = {a, b}}, a->count);
}

static int64_t sum_flops(const bc_op *op) {
    return op->in[0]->count * (op->in[1] ? 2 : 1);
}

static const bc_op_kind sum_kind = {.id = BC_OP_SUM, .family = BC_JOINING_OPS, .name = "sum", .flops = sum_flops};

void bc_emit_sum(bc_program *program, bc_spread spread, bc_tensor *x, bc_tensor *sums) {
    bc_emit(program, (bc_op){.kind = &sum_kind, .as.joining.spread = spread, .in = {x}, .out = {sums}});
}

/* Gathers the gradient of a tensor that `op` repeated. `factor` is what the copies were multiplied by, or NULL. */
static void gather_gradient(bc_program *program, const bc_op *op, bc_tensor *repeated, bc_tensor *factor) {
    bc_op sum = {.kind = &sum_kind, .as = op->as, .in = {op->out[0]->gradient, factor}};
    bc_add_gradient(program, repeated, bc_emit_new(program, sum, repeated->count));
}

static void broadcast_gradient(bc_program *program, bc_op *op) {
    gather_gradient(program, op, op->in[0], NULL);
}

static const bc_op_kind broadcast_kind = {
    .id = BC_OP_BROADCAST, .family = BC_JOINING_OPS, .name = "broadcast", .gradient = broadcast_gradient};

bc_tensor *bc_emit_broadcast(bc_program *program, bc_spread spread, bc_tensor *x) {
    bc_op op = {.kind = &broadcast_kind, .as.joining.spread = spread, .in = {x}};
    return bc_emit_new(program, op, x->count * spread.middle);
}

/* The gate's comes first, so that the other can overwrite dy. */
static void gate_gradient(bc_program *program, bc_op *op) {
    bc_tensor *x = op->in[0], *gate = op->in[1];
    if (gate->needs_gradient)
        gather_gradient(program, op, gate, x);
    if (x->needs_gradient)
        bc_add_gradient(program, x, bc_emit_gate(program, op->as.joining.spread, op->out[0]->gradient, gate));
}

static const bc_op_kind gate_kind = {
    .id = BC_OP_GATE, .family = BC_JOINING_OPS, .name = "gate", .in_place = true, .gradient = gate_gradient};

bc_tensor *bc_emit_gate(bc_program *program, bc_spread spread, bc_tensor *x, bc_tensor *gate) {
    return bc_emit_new(program, (bc_op){.kind = &gate_kind, .as.joining.spread = spread, .in = {x, gate}}, x->count);
}

static const bc_op_kind slice_kind = {.id = BC_OP_SLICE, .family = BC_JOINING_OPS, .name = "slice"};

static void concatenate_gradient(bc_program *program, bc_op *op) {
    bc_op slice = {.kind = &slice_kind, .as = op->as, .in = {op->out[0]->gradient}};
    bc_columns *columns = &slice.as.joining.columns;
    for (int i = 0; i < BC_MAX_PARTS && op->in[i]; i++) {
        if (op->in[i]->needs_gradient)
            bc_add_gradient(program, op->in[i], bc_emit_new(program, slice, op->in[i]->count));
        columns->first += (int32_t)(op->in[i]->count / columns->rows);
    }
}

static const bc_op_kind concatenate_kind = {
    .id = BC_OP_CONCATENATE, .family = BC_JOINING_OPS, .name = "concatenate", .gradient = concatenate_gradient};

/* Inputs that one op has no room for are joined in groups first, which copies them once more. */
bc_tensor *bc_emit_concatenate(bc_program *program, int64_t rows, bc_tensor *const *inputs, int count) {
    if (count == 1)
        return inputs[0];
    bc_op op = {.kind = &concatenate_kind, .as.joining.columns = {.rows = (int32_t)rows}};
    int64_t elements = 0;
    for (int part = 0, done = 0; done < count; part++) {
        int places = BC_MAX_PARTS - part, left = count - done;
        int group = (int)bc_max(bc_ceil_div(left, places), bc_min(BC_MAX_PARTS, left - places + 1));
        op.in[part] = bc_emit_concatenate(program, rows, inputs + done, group);
        elements += op.in[part]->count;
        done += group;
    }
    return bc_emit_new(program, op, elements);
}
