/* The types of a tensor's elements. Compiles as C and as CUDA. */
#pragma once

#include "base/portable.h"

typedef enum { BC_F32, BC_I32, BC_U8, BC_F16, BC_BF16 } bc_dtype;

BC_INLINE bool bc_dtype_is_16_bit(bc_dtype type) {
    return type == BC_F16 || type == BC_BF16;
}

BC_INLINE int64_t bc_dtype_size(bc_dtype type) {
    return type == BC_U8 ? 1 : bc_dtype_is_16_bit(type) ? 2 : 4;
}
