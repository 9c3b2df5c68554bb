/* Compiles as C and as CUDA. */
#pragma once

#include "base/portable.h"

typedef struct {
    int32_t samples;
} bc_augment;
