#pragma once

#include "cpu/kernels.h"
#include "cpu/vectorized/vector.h"

#define AUGMENT_KERNELS
