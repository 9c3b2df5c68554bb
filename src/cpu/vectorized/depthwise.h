#pragma once

#include "cpu/kernels.h"
#include "cpu/vectorized/vector.h"

#define DEPTHWISE_KERNELS
