#pragma once

#include "cpu/kernels.h"
#include "cpu/vectorized/vector.h"

#define JOINING_KERNELS
