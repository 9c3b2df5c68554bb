/* Max and average pooling. Global pooling is a window as large as the image. */
#include "ops/ops.h"

static int64_t output_count(const bc_window *window) {
    return (int64_t)window->n * window->out_h * window->out_w * window->c;
}

static int64_t window_size(const bc_window *window) {
    return (int64_t)window->size_h * window->size_w;
}

static int64_t pooling_flops(const bc_op *op) {
    return output_count(&op->as.pooling.window) * window_size(&op->as.pooling.window);
}

static const bc_op_kind max_backward = {
    .id = BC_OP_MAX_POOL_GRADIENT, .family = BC_POOLING_OPS, .name = "max_pool_gradient", .flops = pooling_flops};
static const bc_op_kind average_backward = {.id = BC_OP_AVERAGE_POOL_GRADIENT,
                                            .family = BC_POOLING_OPS,
                                            .name = "average_pool_gradient",
                                            .flops = pooling_flops};

/* The forward op records its winners only once a gradient asks for them. */
static void max_gradient(bc_program *program, bc_op *op) {
    bc_tensor *x = op->in[0], *y = op->out[0];
    op->out[1] = bc_temporary(program, window_size(&op->as.pooling.window) <= 256 ? BC_U8 : BC_I32, y->count);
    bc_op backward = {.kind = &max_backward, .as = op->as, .in = {y->gradient, op->out[1]}};
    bc_add_gradient(program, x, bc_emit_new(program, backward, x->count));
}

static void average_gradient(bc_program *program, bc_op *op) {
    bc_op backward = {.kind = &average_backward, .as = op->as, .in = {op->out[0]->gradient}};
    bc_add_gradient(program, op->in[0], bc_emit_new(program, backward, op->in[0]->count));
}

static const bc_op_kind max_forward = {.id = BC_OP_MAX_POOL,
                                       .family = BC_POOLING_OPS,
                                       .name = "max_pool",
                                       .gradient = max_gradient,
                                       .flops = pooling_flops};
static const bc_op_kind average_forward = {.id = BC_OP_AVERAGE_POOL,
                                           .family = BC_POOLING_OPS,
                                           .name = "average_pool",
                                           .gradient = average_gradient,
                                           .flops = pooling_flops};

bc_tensor *bc_emit_max_pool(bc_program *program, bc_pooling pooling, bc_tensor *x) {
    bc_op op = {.kind = &max_forward, .as.pooling = pooling, .in = {x}};
    return bc_emit_new(program, op, output_count(&pooling.window));
}

bc_tensor *bc_emit_average_pool(bc_program *program, bc_pooling pooling, bc_tensor *x) {
    bc_op op = {.kind = &average_forward, .as.pooling = pooling, .in = {x}};
    return bc_emit_new(program, op, output_count(&pooling.window));
}
