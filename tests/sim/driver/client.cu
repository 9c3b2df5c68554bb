/* Kernels for test_client.c, built as nvcc builds them by default. */
#include <cooperative_groups.h>
#include <cstdio>

__constant__ int factor;

extern "C" __global__ void scale(int *values, int addend) {
    values[threadIdx.x] = values[threadIdx.x] * factor + addend;
}

extern "C" __global__ void greet() {
    printf("hello from thread %d\n", threadIdx.x);
}

/* Keeps more values alive than a block of 1024 threads has registers for. */
extern "C" __global__ void hungry(float *values, int rounds) {
    constexpr int count = 90;
    float kept[count];
#pragma unroll
    for (int i = 0; i < count; i++)
        kept[i] = values[i];
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < count; i++)
            kept[i] = kept[i] * kept[(i + 7) % count] + threadIdx.x;
#pragma unroll
    for (int i = 0; rounds > 0 && i < count; i++)
        values[i] = kept[i];
}

/* Each block takes what the next one wrote. */
extern "C" __global__ void rotate(int *values) {
    if (threadIdx.x == 0)
        values[blockIdx.x] = 10 * blockIdx.x;
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0)
        values[gridDim.x + blockIdx.x] = values[(blockIdx.x + 1) % gridDim.x];
}
