#include "common.cuh"
#include "families/joining.h"

BC_JOINING_KERNELS(BC_DEFINE_KERNEL)
