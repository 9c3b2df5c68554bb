/* What the operands of a product are stored as. */
#pragma once

#include "common.cuh"
#include "families/products.h"

template <bc_math MATH>
using Element =
    std::conditional_t<MATH == BC_MATH_fp16, half, std::conditional_t<MATH == BC_MATH_bf16, nv_bfloat16, float>>;
