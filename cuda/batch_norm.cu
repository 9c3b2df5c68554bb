#include "common.cuh"
#include "families/batch_norm.h"

BC_BATCH_NORM_KERNELS(BC_DEFINE_KERNEL)
