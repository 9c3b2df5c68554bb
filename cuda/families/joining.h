/* The kernels of joining.cu. Compiles as C and as CUDA. */
#pragma once

#include "arguments.h"
#include "ops/formulas/joining.h"

#define BC_JOINING_KERNELS(X)

#define BC_JOINING_ARGUMENTS
