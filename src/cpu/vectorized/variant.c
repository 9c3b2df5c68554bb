/* One variant of the kernels. The build compiles this file once per instruction set, and defines BC_LANES, BC_VARIANT
 * and BC_VARIANT_NAME. The kernels are static functions in headers, so that the variants' names cannot clash. */
#include "cpu/vectorized/elementary.h"

#include "cpu/vectorized/augment.h"
#include "cpu/vectorized/batch_norm.h"
#include "cpu/vectorized/conv.h"
#include "cpu/vectorized/depthwise.h"
#include "cpu/vectorized/joining.h"
#include "cpu/vectorized/loss.h"
#include "cpu/vectorized/pointwise.h"
#include "cpu/vectorized/pool.h"
#include "cpu/vectorized/transpose.h"
#include "cpu/vectorized/update.h"

const bc_cpu_variant BC_VARIANT = {
    .name = BC_VARIANT_NAME,
    .lanes = LANES,
    .multiply = multiply,
    .kernels = {CONV_KERNELS POOL_KERNELS POINTWISE_KERNELS TRANSPOSE_KERNELS LOSS_KERNELS UPDATE_KERNELS
                    AUGMENT_KERNELS BATCH_NORM_KERNELS DEPTHWISE_KERNELS JOINING_KERNELS},
};
