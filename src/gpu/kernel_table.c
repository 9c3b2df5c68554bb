#include "gpu/kernel_table.h"

#define QUOTE(text) #text
#define QUOTE_EXPANDED(text) QUOTE(text)

#define PLAIN_ROW(family, name, arguments, function) {"bc_" #name "_kernel", BC_FAMILY_##family, BC_BLOCK_THREADS, {0}},
#define GEMM_ROW(pass, math, rows, columns, warps_down, width, blocks)                                                 \
    {QUOTE_EXPANDED(BC_GEMM_NAME(pass, math, rows, columns, width)),                                                   \
     BC_FAMILY_##pass,                                                                                                 \
     BC_GEMM_THREADS,                                                                                                  \
     {BC_PASS_##pass, BC_MATH_##math, rows, columns, width, blocks}},

const bc_kernel bc_kernels[BC_KERNEL_COUNT] = {BC_PLAIN_KERNELS(PLAIN_ROW) BC_GEMM_KERNELS(GEMM_ROW)};

#if BC_HAVE_KERNELS
#define DECLARE_FATBIN(family) extern const uint8_t bc_fatbin_##family[];
#define FATBIN(family) bc_fatbin_##family,
BC_FAMILIES(DECLARE_FATBIN)
#else
#define FATBIN(family) NULL,
#endif

const uint8_t *bc_family_fatbin(bc_family family) {
    static const uint8_t *const fatbins[BC_FAMILY_COUNT] = {BC_FAMILIES(FATBIN)};
    return fatbins[family];
}
