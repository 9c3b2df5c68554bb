#include "ops/depthwise.h"

static int64_t output_count(const bc_conv *conv) {
    return (int64_t)conv->window.n * conv->window.out_h * conv->window.out_w * conv->filters;
}

/* All three passes multiply the same pairs. */
static int64_t depthwise_flops(const bc_op *op) {
    return 2 * output_count(&op->as.conv) * op->as.conv.window.size_h * op->as.conv.window.size_w;
}

static const bc_op_kind data_gradient = {.id = BC_OP_DEPTHWISE_DATA_GRADIENT,
                                         .family = BC_DEPTHWISE_OPS,
                                         .name = "depthwise_data_gradient",
                                         .flops = depthwise_flops};
static const bc_op_kind weight_gradient = {.id = BC_OP_DEPTHWISE_WEIGHT_GRADIENT,
                                           .family = BC_DEPTHWISE_OPS,
                                           .name = "depthwise_weight_gradient",
                                           .flops = depthwise_flops};

static void depthwise_gradient(bc_program *program, bc_op *op) {
    bc_tensor *x = op->in[0], *weights = op->in[1], *bias = op->in[2], *dy = op->out[0]->gradient;
    if (weights->needs_gradient)
        bc_emit(program, (bc_op){.kind = &weight_gradient,
                                 .as = op->as,
                                 .in = {dy, x},
                                 .out = {weights->gradient, bias ? bias->gradient : NULL}});
    if (x->needs_gradient)
        bc_add_gradient(
            program, x,
            bc_emit_new(program, (bc_op){.kind = &data_gradient, .as = op->as, .in = {dy, weights}}, x->count));
}

static const bc_op_kind forward = {.id = BC_OP_DEPTHWISE,
                                   .family = BC_DEPTHWISE_OPS,
                                   .name = "depthwise",
                                   .gradient = depthwise_gradient,
                                   .flops = depthwise_flops};

bc_tensor *bc_emit_depthwise(bc_program *program, bc_conv conv, bc_tensor *x, bc_tensor *weights, bc_tensor *bias) {
    bc_op op = {.kind = &forward, .as.conv = conv, .in = {x, weights, bias}};
    return bc_emit_new(program, op, output_count(&conv));
}
