/* Kernels that compute with the toolkit's headers and math library. test_compiled.c works the answers out again. */
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#define KERNEL extern "C" __global__ void

/* Whole numbers, which each format holds exactly. */
KERNEL short_floats(int *out) {
    int t = threadIdx.x;
    __half2 pair = __hfma2(__floats2half2_rn(t, -t), __float2half2_rn(3), __float2half2_rn(1));
    __half larger = __hmax(__low2half(pair), __habs(__high2half(pair)) + __int2half_rn(t % 4));
    __nv_bfloat162 other = __hadd2(__floats2bfloat162_rn(t, 2), __floats2bfloat162_rn(1, t % 5));
    __nv_fp8_e4m3 tiny((float)(t % 16));
    out[t] = __half2int_rn(larger) + 1000 * (int)(__low2float(other) * __high2float(other)) + (int)(float)tiny;
}

/* Divides a product by one of its factors, whose leading bits are all ones. */
KERNEL long_integers(int *out) {
    unsigned long long t = threadIdx.x, divisor = ~0ull >> t, quotient = 0x9E3779B97F4A7C15ull * (t + 1);
    volatile unsigned __int128 product = (unsigned __int128)divisor * quotient + (divisor - 1);
    out[t] = (int)((unsigned long long)(product / divisor) >> 20) + (int)(divisor - product % divisor);
}

KERNEL packed_integers(int *out) {
    unsigned t = threadIdx.x, bytes = 0x01020304u * t;
    out[t] = __dp4a(__vaddus4(bytes, 0x80808080u), 0x01010101u, __vsadu4(bytes, 0)) + __byte_perm(bytes, 0, 0x4443);
}

KERNEL special_registers(int *out) {
    unsigned below, warp, bytes;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
    asm("mov.u32 %0, %%warpid;" : "=r"(warp));
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    for (long long start = clock64(); clock64() - start < 100000;)
        ;
    out[threadIdx.x] = __popc(below) + 32 * warp + bytes;
}

/* A tile of two warps talks through shared memory that the driver sets aside, and the grid through global memory. */
KERNEL groups(int *out) {
    namespace cg = cooperative_groups;
    __shared__ cg::block_tile_memory<64> before_sm_80;
    int t = threadIdx.x, last = cg::tiled_partition<64>(cg::this_thread_block(before_sm_80)).shfl(3 * t, 63);
    cg::this_grid().sync();
    out[t] = last + t;
}

struct Table {
    int cells[64];
};

KERNEL big_parameter(int *out, const __grid_constant__ Table table) {
    const int *volatile generic = table.cells;
    out[threadIdx.x] = table.cells[63 - threadIdx.x] + 100 * generic[threadIdx.x];
}

KERNEL library(double *out) {
    double x = fma(0.37, (double)threadIdx.x, 0.01), *row = out + 12 * threadIdx.x;
    float y = (float)x;
    const double values[] = {exp(x),  log(x),  sin(1e9 * x), pow(x, 2.5),   erf(x),   1 / sqrt(x),
                             expf(y), logf(y), sinf(y / 8),  powf(y, 2.5f), tanhf(y), rsqrtf(y)};
    for (int i = 0; i < 12; i++)
        row[i] = values[i];
}
