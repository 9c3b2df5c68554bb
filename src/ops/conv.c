/* Convolution, which also serves dense layers, and its two gradients. */
#include "ops/conv.h"

#include <assert.h>

static int64_t output_count(const bc_conv *conv) {
    return (int64_t)conv->window.n * conv->window.out_h * conv->window.out_w * conv->filters;
}

/* All three passes multiply the same pairs. */
static int64_t conv_flops(const bc_op *op) {
    const bc_window *window = &op->as.conv.window;
    return 2 * output_count(&op->as.conv) * window->size_h * window->size_w * (window->c / op->as.conv.groups);
}

static const bc_op_kind data_gradient = {
    .id = BC_OP_CONV_DATA_GRADIENT, .family = BC_CONV_OPS, .name = "conv_data_gradient", .flops = conv_flops};
static const bc_op_kind weight_gradient = {
    .id = BC_OP_CONV_WEIGHT_GRADIENT, .family = BC_CONV_OPS, .name = "conv_weight_gradient", .flops = conv_flops};

static void conv_gradient(bc_program *program, bc_op *op) {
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

static const bc_op_kind forward = {
    .id = BC_OP_CONV, .family = BC_CONV_OPS, .name = "conv", .gradient = conv_gradient, .flops = conv_flops};

bc_tensor *bc_emit_conv(bc_program *program, bc_conv conv, bc_tensor *x, bc_tensor *weights, bc_tensor *bias) {
    assert(conv.groups > 0 && conv.window.c % conv.groups == 0 && conv.filters % conv.groups == 0);
    bc_op op = {.kind = &forward, .as.conv = conv, .in = {x, weights, bias}};
    return bc_emit_new(program, op, output_count(&conv));
}
