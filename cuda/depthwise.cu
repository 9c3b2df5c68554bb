#include "common.cuh"
#include "families/depthwise.h"

BC_DEPTHWISE_KERNELS(BC_DEFINE_KERNEL)
