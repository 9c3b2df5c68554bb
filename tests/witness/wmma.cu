/* Matrix products by nvcuda::wmma, in every shape and type. */
#include "kernel.cuh"

#include <cuda_bf16.h>
#include <mma.h>
#include <type_traits>

using namespace nvcuda::wmma;

template <int M, int N, int K, class Element, class Sum, bool K_MAJOR> struct Wmma : WarpPerTile<M, N, K_MAJOR> {
    using Stored = typename helper_traits<Element>::storage_element_type;

    /* The tile leaves by way of shared memory. With K-major operands it lies there by rows, else by columns. */
    static __device__ void run(const MatrixProduct &p) {
        fragment<matrix_a, M, N, K, Element, std::conditional_t<K_MAJOR, row_major, col_major>> a;
        fragment<matrix_b, M, N, K, Element, std::conditional_t<K_MAJOR, col_major, row_major>> b;
        fragment<accumulator, M, N, K, Sum> sums;
        __shared__ __align__(32) Sum tile[M * N];
        constexpr layout_t LAYOUT = K_MAJOR ? mem_row_major : mem_col_major;
        int row = blockIdx.x * M, column = blockIdx.y * N;
        fill_fragment(sums, 0);
        for (int k = 0; k < p.k; k += K) {
            load_matrix_sync(a, (const Stored *)p.a + (K_MAJOR ? row * p.k + k : k * p.m + row), K_MAJOR ? p.k : p.m);
            load_matrix_sync(b, (const Stored *)p.b + (K_MAJOR ? column * p.k + k : k * p.n + column),
                             K_MAJOR ? p.k : p.n);
            mma_sync(sums, a, b, sums);
            store_matrix_sync(tile, sums, K_MAJOR ? N : M, LAYOUT);
            __syncwarp();
            load_matrix_sync(sums, tile, K_MAJOR ? N : M, LAYOUT);
            __syncwarp();
        }
        for (int i = threadIdx.x; i < M * N; i += 32)
            ((Sum *)p.result)[(row + i / N) * p.n + column + i % N] = tile[K_MAJOR ? i : i % N * M + i / N];
    }
};

#define BOTH_LAYOUTS(name, M, N, K, Element, Sum)                                                                      \
    DEFINE_KERNEL(m##M##n##N##k##K##_##name##_row_col, Wmma<M, N, K, Element, Sum, true>)                              \
    DEFINE_KERNEL(m##M##n##N##k##K##_##name##_col_row, Wmma<M, N, K, Element, Sum, false>)

#define ALL_SHAPES(name, Element, Sum)                                                                                 \
    BOTH_LAYOUTS(name, 16, 16, 16, Element, Sum)                                                                       \
    BOTH_LAYOUTS(name, 32, 8, 16, Element, Sum)                                                                        \
    BOTH_LAYOUTS(name, 8, 32, 16, Element, Sum)

ALL_SHAPES(f16_f32, half, float)
ALL_SHAPES(f16_f16, half, half)
ALL_SHAPES(s8, signed char, int)
ALL_SHAPES(u8, unsigned char, int)
#if __CUDA_ARCH__ >= 800
ALL_SHAPES(bf16, __nv_bfloat16, float)
BOTH_LAYOUTS(tf32, 16, 16, 8, precision::tf32, float)
BOTH_LAYOUTS(f64, 8, 8, 4, double, double)
#endif
