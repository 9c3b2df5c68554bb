/* The kernels of depthwise.cu. Compiles as C and as CUDA. */
#pragma once

#include "arguments.h"
#include "ops/formulas/window.h"

#define BC_DEPTHWISE_KERNELS(X)

#define BC_DEPTHWISE_ARGUMENTS
