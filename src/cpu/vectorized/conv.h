/* Chooses how a convolution is computed: by Winograd's method, or as the plain products of cpu/conv.c. */
#pragma once

#include "cpu/vectorized/winograd.h"
#include "cpu/vectorized/winograd_gradient.h"

/* The maps repay themselves given enough channels, enough patches to use each mapped filter, and images in which few
 * patches hang over the edge. Mapped filters take 16 floats for 9, which sets the upper limit. */
static bool suits_winograd(const bc_op *op) {
    enum { MIN_CHANNELS = 16, MIN_PATCHES = 48, MIN_SIDE = 4, MAX_PAIRS = 1 << 20 };
    const bc_conv *conv = &op->as.conv;
    const bc_window *w = &conv->window;
    bool plain_3x3 = w->size_h == 3 && w->size_w == 3 && w->stride_h == 1 && w->stride_w == 1 && w->dilation_h == 1 &&
                     w->dilation_w == 1 && conv->groups == 1;
    return plain_3x3 && bc_min(w->c, conv->filters) >= MIN_CHANNELS && (int64_t)w->c * conv->filters <= MAX_PAIRS &&
           bc_min(bc_min(w->h, w->w), bc_min(w->out_h, w->out_w)) >= MIN_SIDE &&
           patches_over(w->n, w->out_h, w->out_w).count >= MIN_PATCHES;
}

static void run_conv(const bc_cpu_task *task) {
    bc_op_id pass = task->op->kind->id;
    if (pass == BC_OP_CONV_WEIGHT_GRADIENT)
        (suits_winograd(task->op) ? weight_gradient_by_winograd : bc_cpu_conv_weight_gradient)(task);
    else if (suits_winograd(task->op))
        convolve_by_winograd(task);
    else
        (pass == BC_OP_CONV ? bc_cpu_conv : bc_cpu_conv_data_gradient)(task);
}

static int64_t conv_workspace(const bc_op *op, const bc_cpu_variant *variant) {
    if (!suits_winograd(op))
        return bc_cpu_conv_workspace(op, variant);
    bool of_weights = op->kind->id == BC_OP_CONV_WEIGHT_GRADIENT;
    return (of_weights ? plan_winograd_gradient(op).floats : plan_winograd(op).floats) * (int64_t)sizeof(float);
}

enum { CONV_FUSIONS = BC_FUSED_ADDEND | BC_FUSED_ACTIVATE | BC_FUSED_DERIVATIVE | BC_FUSED_READS_MASK };

#define CONV_KERNELS                                                                                                   \
    [BC_OP_CONV] = {run_conv, conv_workspace, CONV_FUSIONS | BC_FUSED_MOMENTS},                                        \
    [BC_OP_CONV_DATA_GRADIENT] = {run_conv, conv_workspace, CONV_FUSIONS},                                             \
    [BC_OP_CONV_WEIGHT_GRADIENT] = {run_conv, conv_workspace, 0},
