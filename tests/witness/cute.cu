/* Single instructions, fed and read through the layouts by which CuTe, a part of CUTLASS, describes them. */
#include "atoms.h"
#include "kernel.cuh"

#include <cute/tensor.hpp>

using namespace cute;

template <class Op> struct Mma : WarpPerTile<32, 32, true> {
    using Atom = MMA_Atom<Op>;
    using Traits = MMA_Traits<Op>;
    static constexpr int M = size<0>(typename Traits::Shape_MNK()), N = size<1>(typename Traits::Shape_MNK()),
                         K = size<2>(typename Traits::Shape_MNK());
    /* Volta's instruction is four products, each by eight lanes. */
    static constexpr int THREADS = size(typename Traits::ThrID()), TEAMS = 32 / THREADS;

    /* Visits a thread's values with their places in a row-major matrix. The layout counts down columns of ROWS. */
    template <class T, class Layout, int ROWS, class Visit>
    static __device__ auto fragment(int thread, uint64_t matrix, int row, int column, int stride, Visit visit) {
        auto values = make_tensor<T>(size<1>(Layout()));
        CUTE_UNROLL
        for (int i = 0; i < size(values); i++) {
            int index = Layout()(thread, i);
            visit(values(i), reinterpret_cast<T *>(matrix)[(row + index % ROWS) * stride + column + index / ROWS]);
        }
        return values;
    }

    static __device__ void run(const MatrixProduct &p) {
        int team = threadIdx.x / 4 % TEAMS, thread = 0;
        while (typename Traits::ThrID()(thread) + 4 * team != threadIdx.x)
            thread++;
        auto load = [](auto &value, auto &stored) { value = stored; };
#pragma unroll 1
        for (int tile = team; tile < 32 * 32 / (M * N); tile += TEAMS) {
            int row = 32 * blockIdx.x + tile % (32 / M) * M, column = 32 * blockIdx.y + tile / (32 / M) * N;
            auto sums = make_tensor<typename Traits::ValTypeC>(size<1>(typename Traits::CLayout()));
            clear(sums);
#pragma unroll 1
            for (int k = 0; k < p.k; k += K)
                Atom().call(
                    fragment<typename Traits::ValTypeA, typename Traits::ALayout, M>(thread, p.a, row, k, p.k, load),
                    fragment<typename Traits::ValTypeB, typename Traits::BLayout, N>(thread, p.b, column, k, p.k, load),
                    sums);
            int i = 0;
            fragment<typename Traits::ValTypeC, typename Traits::CLayout, M>(
                thread, p.result, row, column, p.n, [&](auto &, auto &stored) { stored = sums(i++); });
        }
    }
};

/* Numbers the 16-bit elements that a copy takes as its source layout says, and stores those that arrive where its
 * destination layout says. So `numbers` should come to count from 0. */
template <class Op, int MATRICES> __device__ void copy_numbers(uint16_t *numbers) {
    using Traits = Copy_Traits<Op>;
    constexpr bool LOADS = is_same_v<std::remove_extent_t<typename Op::SRegisters>, uint128_t>;
    __shared__ __align__(16) uint16_t rows[32][8];
    __align__(16) uint16_t registers[2 * MATRICES];
    uint16_t *source = LOADS ? rows[threadIdx.x] : registers, *destination = LOADS ? registers : rows[threadIdx.x];
    for (int i = 0; i < (LOADS ? 8 : 2 * MATRICES); i++)
        source[i] = typename Traits::SrcLayout()(threadIdx.x, 16 * i) / 16;
    __syncwarp();
    using Source = typename Op::SRegisters;
    using Destination = typename Op::DRegisters;
    detail::explode(detail::CallCOPY<Op>(), *reinterpret_cast<Source *>(source),
                    make_int_sequence<std::extent<Source>::value>(), *reinterpret_cast<Destination *>(destination),
                    make_int_sequence<std::extent<Destination>::value>());
    __syncwarp();
    if (LOADS || threadIdx.x < 8 * MATRICES)
        for (int i = 0; i < (LOADS ? 2 * MATRICES : 8); i++)
            numbers[typename Traits::DstLayout()(threadIdx.x, 16 * i) / 16] = destination[i];
}

#define DEFINE_MMA(arch, name, ...) DEFINE_KERNEL(name##_atom, Mma<cute::name>)
#define DEFINE_COPY(arch, name, matrices)                                                                              \
    extern "C" __global__ void name##_atom(uint16_t *numbers) {                                                        \
        copy_numbers<cute::name, matrices>(numbers);                                                                   \
    }

#if ARCH == 75
BC_MMA_ATOMS_75(DEFINE_MMA)
BC_COPY_ATOMS_75(DEFINE_COPY)
#elif ARCH == 80
BC_MMA_ATOMS_80(DEFINE_MMA)
#elif ARCH == 89
BC_MMA_ATOMS_89(DEFINE_MMA)
#else
BC_MMA_ATOMS_90(DEFINE_MMA)
BC_COPY_ATOMS_90(DEFINE_COPY)
#endif
