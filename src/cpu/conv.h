/* Convolutions only describe products, so all variants share them. */
#pragma once

#include "cpu/kernels.h"

/* The first output of a forward pass or a data gradient, with all that is fused into it. */
bc_result bc_result_of(const bc_op *op);

void bc_cpu_conv(const bc_cpu_task *task);
void bc_cpu_conv_data_gradient(const bc_cpu_task *task);
void bc_cpu_conv_weight_gradient(const bc_cpu_task *task);
int64_t bc_cpu_conv_workspace(const bc_op *op, const bc_cpu_variant *variant);
int64_t bc_cpu_conv_data_gradient_workspace(const bc_op *op, const bc_cpu_variant *variant);
int64_t bc_cpu_conv_weight_gradient_workspace(const bc_op *op, const bc_cpu_variant *variant);

enum { BC_CONV_FUSIONS = BC_FUSED_ADDEND | BC_FUSED_ACTIVATE | BC_FUSED_DERIVATIVE | BC_FUSED_READS_MASK };

#define CONV_KERNELS                                                                                                   \
    [BC_OP_CONV] = {bc_cpu_conv, bc_cpu_conv_workspace, BC_CONV_FUSIONS | BC_FUSED_MOMENTS},                           \
    [BC_OP_CONV_DATA_GRADIENT] = {bc_cpu_conv_data_gradient, bc_cpu_conv_data_gradient_workspace, BC_CONV_FUSIONS},    \
    [BC_OP_CONV_WEIGHT_GRADIENT] = {.run = bc_cpu_conv_weight_gradient,                                                \
                                    .workspace_bytes = bc_cpu_conv_weight_gradient_workspace},
