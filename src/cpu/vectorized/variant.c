/* One variant of the kernels. The build compiles this file once per instruction set, and defines BC_LANES, BC_VARIANT
 * and BC_VARIANT_NAME. The kernels are static functions in headers, so that the variants' names cannot clash. */
#include "cpu/vectorized/elementary.h"

#include "cpu/vectorized/loss.h"
#include "cpu/vectorized/pointwise.h"
#include "cpu/vectorized/pool.h"
#include "cpu/vectorized/product.h"
#include "cpu/vectorized/transpose.h"
#include "cpu/vectorized/update.h"

const bc_cpu_variant BC_VARIANT = {
    .name = BC_VARIANT_NAME,
    .lanes = LANES,
    .multiply = multiply,
    .kernels =
        {
            [BC_OP_CONV] = {bc_cpu_conv, bc_cpu_conv_workspace, BC_EPILOGUE_ACTIVATE},
            [BC_OP_CONV_DATA_GRADIENT] = {bc_cpu_conv_data_gradient, bc_cpu_conv_data_gradient_workspace,
                                          BC_EPILOGUE_DERIVATIVE},
            [BC_OP_CONV_WEIGHT_GRADIENT] = {.run = bc_cpu_conv_weight_gradient,
                                            .workspace_bytes = bc_cpu_conv_weight_gradient_workspace},
            [BC_OP_MAX_POOL] = {.run = run_max_pool},
            [BC_OP_MAX_POOL_GRADIENT] = {.run = run_max_pool_gradient, .epilogue = BC_EPILOGUE_DERIVATIVE},
            [BC_OP_AVERAGE_POOL] = {.run = run_average_pool},
            [BC_OP_AVERAGE_POOL_GRADIENT] = {.run = run_average_pool_gradient, .epilogue = BC_EPILOGUE_DERIVATIVE},
            [BC_OP_ACTIVATION] = {.run = run_activation},
            [BC_OP_ACTIVATION_GRADIENT] = {.run = run_activation},
            [BC_OP_SOFTMAX] = {.run = run_softmax},
            [BC_OP_SOFTMAX_GRADIENT] = {.run = run_softmax_gradient},
            [BC_OP_RESCALE] = {.run = run_rescale},
            [BC_OP_DROPOUT] = {.run = run_dropout},
            [BC_OP_TRANSPOSE] = {.run = run_transpose},
            [BC_OP_LOSS] = {.run = run_loss, .workspace_bytes = loss_workspace},
            [BC_OP_SQUARED_NORM] = {.run = run_squared_norm, .workspace_bytes = squared_norm_workspace},
            [BC_OP_UPDATE] = {.run = run_update},
            [BC_OP_ADVANCE] = {.run = run_advance},
        },
};
