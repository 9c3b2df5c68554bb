/* The kernels of augment.cu. Compiles as C and as CUDA. */
#pragma once

#include "arguments.h"
#include "ops/formulas/augment.h"

#define BC_AUGMENT_KERNELS(X)

#define BC_AUGMENT_ARGUMENTS
