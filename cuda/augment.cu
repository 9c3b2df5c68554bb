#include "common.cuh"
#include "families/augment.h"

BC_AUGMENT_KERNELS(BC_DEFINE_KERNEL)
