/* The host's view of cuda/kernels.h: a number and a description for every kernel. */
#pragma once

#include "base/portable.h"
#include "kernels.h"

#define BC_FAMILY_ID(family) BC_FAMILY_##family,
#define BC_PLAIN_ID(family, name, arguments, function) BC_KERNEL_##name,
#define BC_GEMM_ID(pass, math, rows, columns, warps_down, width, blocks)                                               \
    BC_KERNEL_##pass##_##math##_##rows##x##columns##_by##width,

typedef enum { BC_FAMILIES(BC_FAMILY_ID) BC_FAMILY_COUNT } bc_family;
typedef enum { BC_PLAIN_KERNELS(BC_PLAIN_ID) BC_GEMM_KERNELS(BC_GEMM_ID) BC_KERNEL_COUNT } bc_kernel_id;

typedef struct {
    bc_pass pass;
    bc_math math;
    int rows, columns; /* 0 in a kernel that is not a product */
    int width;         /* elements per copy */
    int blocks_per_sm;
} bc_gemm_tile;

typedef struct {
    const char *name;
    bc_family family;
    int threads;
    bc_gemm_tile tile;
} bc_kernel;

BC_INLINE bool bc_math_needs_ampere(bc_math math) {
    return math == BC_MATH_tf32 || math == BC_MATH_bf16;
}

extern const bc_kernel bc_kernels[BC_KERNEL_COUNT];

/* NULL in a build without kernels. */
const uint8_t *bc_family_fatbin(bc_family family);
