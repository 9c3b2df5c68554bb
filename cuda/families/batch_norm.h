/* The kernels of batch_norm.cu. Compiles as C and as CUDA. */
#pragma once

#include "arguments.h"
#include "ops/formulas/batch_norm.h"

#define BC_BATCH_NORM_KERNELS(X)

#define BC_BATCH_NORM_ARGUMENTS
