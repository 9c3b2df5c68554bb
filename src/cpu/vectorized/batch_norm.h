#pragma once

#include "cpu/kernels.h"
#include "cpu/vectorized/vector.h"

#define BATCH_NORM_KERNELS
