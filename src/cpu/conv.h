/* Convolutions only describe products, so all variants share them. */
#pragma once

#include "cpu/kernels.h"

void bc_cpu_conv(const bc_cpu_task *task);
void bc_cpu_conv_data_gradient(const bc_cpu_task *task);
void bc_cpu_conv_weight_gradient(const bc_cpu_task *task);
int64_t bc_cpu_conv_workspace(const bc_op *op, const bc_cpu_variant *variant);
int64_t bc_cpu_conv_data_gradient_workspace(const bc_op *op, const bc_cpu_variant *variant);
int64_t bc_cpu_conv_weight_gradient_workspace(const bc_op *op, const bc_cpu_variant *variant);

#define CONV_KERNELS                                                                                                   \
    [BC_OP_CONV] = {bc_cpu_conv, bc_cpu_conv_workspace, BC_FUSED_ACTIVATE},                                            \
    [BC_OP_CONV_DATA_GRADIENT] = {bc_cpu_conv_data_gradient, bc_cpu_conv_data_gradient_workspace,                      \
                                  BC_FUSED_DERIVATIVE},                                                                \
    [BC_OP_CONV_WEIGHT_GRADIENT] = {.run = bc_cpu_conv_weight_gradient,                                                \
                                    .workspace_bytes = bc_cpu_conv_weight_gradient_workspace},
