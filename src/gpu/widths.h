/* How many neighbouring elements a thread owns, in the kernels that are bound by memory; see cuda/elements.cuh. */
#pragma once

#include "gpu/plan.h"

/* 16 bytes' worth. */
static inline int bc_full_width(bc_dtype type) {
    return bc_dtype_is_16_bit(type) ? 8 : 4;
}

/* The most that divides `run`. */
static inline int bc_width_within(bc_dtype type, int64_t run) {
    return run % bc_full_width(type) == 0 ? bc_full_width(type) : run % 4 == 0 ? 4 : 1;
}

#define BC_FULL_WIDTH_KERNEL(name, width) ((width) == 8 ? BC_KERNEL_##name##_by8 : BC_KERNEL_##name##_by4)
#define BC_ANY_WIDTH_KERNEL(name, width) ((width) == 1 ? BC_KERNEL_##name##_by1 : BC_FULL_WIDTH_KERNEL(name, width))
