/* What all kernels use: pointers, index arithmetic, short vectors and the fused epilogue. */
#pragma once

#include "arguments.h"
#include "kernels.h"

#define BC_DEVICE __device__ __forceinline__

/* Expands one row of BC_PLAIN_KERNELS. */
#define BC_DEFINE_KERNEL(family, name, Arguments, function)                                                            \
    extern "C" __global__ void __launch_bounds__(BC_BLOCK_THREADS) bc_##name##_kernel(const Arguments args) {          \
        function(args);                                                                                                \
    }

constexpr int WARP = 32;
constexpr uint32_t ALL_LANES = 0xffffffff;

/* Naming the address space spares every access the test for which space it is in. */
template <class T = float> BC_DEVICE T *global(uint64_t address) {
    return static_cast<T *>(__cvta_global_to_generic(address));
}

BC_DEVICE uint32_t thread_in_grid() {
    return blockIdx.x * BC_BLOCK_THREADS + threadIdx.x;
}

/* Takes the fastest-moving coordinate off a flat index: returns the remainder and leaves the quotient. */
BC_DEVICE uint32_t peel(uint32_t &index, bc_divisor extent) {
    uint32_t quotient = bc_quotient(index, extent), remainder = index - quotient * extent.value;
    index = quotient;
    return remainder;
}

/* Neighbouring elements, aligned so that one instruction moves them all. */
template <class T, int WIDTH> struct alignas(sizeof(T) * WIDTH) Pack { T at[WIDTH]; };

using Quad = Pack<float, 4>;

template <int WIDTH, class T> BC_DEVICE Pack<T, WIDTH> load_pack(const T *from) {
    return *reinterpret_cast<const Pack<T, WIDTH> *>(from);
}

template <int WIDTH, class T> BC_DEVICE void store_pack(T *to, Pack<T, WIDTH> pack) {
    *reinterpret_cast<Pack<T, WIDTH> *>(to) = pack;
}

/* How much of a pack exists in memory, at the ragged end of a row. What does not exist reads as zero. */
template <int WIDTH> struct Span {
    uint32_t length; /* elements from the pack's start to the end of the row */
    bool aligned;

    template <class T> BC_DEVICE Pack<T, WIDTH> load(const T *from) const {
        if (aligned && length >= WIDTH)
            return load_pack<WIDTH>(from);
        Pack<T, WIDTH> pack;
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            pack.at[i] = i < length ? from[i] : T(0);
        return pack;
    }

    BC_DEVICE void store(float *to, Pack<float, WIDTH> pack) const {
        if (aligned && length >= WIDTH)
            return store_pack(to, pack);
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            if (i < length)
                to[i] = pack.at[i];
    }
};

/* Moves every element down one place and appends `last`. Registers cannot be indexed at run time, so this is how a
 * loop that is not unrolled walks through a pack. */
template <int WIDTH> BC_DEVICE void shift_in(Pack<float, WIDTH> &pack, float last) {
#pragma unroll
    for (int i = 0; i + 1 < WIDTH; i++)
        pack.at[i] = pack.at[i + 1];
    pack.at[WIDTH - 1] = last;
}

/* ReLU, which is cheap and common, is unrolled. The others share one copy of their code, to keep kernels small. */
template <int WIDTH> BC_DEVICE void activate(bc_activation f, Pack<float, WIDTH> &values) {
    if (f.kind == BC_RELU) {
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            values.at[i] = bc_activate({BC_RELU}, values.at[i]);
        return;
    }
#pragma unroll 1
    for (int i = 0; i < WIDTH; i++)
        shift_in(values, bc_activate(f, values.at[0]));
}

template <int WIDTH>
BC_DEVICE void scale_by_derivative(bc_activation f, Pack<float, WIDTH> saved, Pack<float, WIDTH> &values) {
    if (f.kind == BC_RELU) {
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            values.at[i] *= bc_derivative({BC_RELU}, saved.at[i]);
        return;
    }
#pragma unroll 1
    for (int i = 0; i < WIDTH; i++) {
        shift_in(values, values.at[0] * bc_derivative(f, saved.at[0]));
        shift_in(saved, 0.0f);
    }
}

/* The epilogues that a kernel has code for. */
enum Fusable { FUSES_NOTHING = 0, FUSES_ACTIVATE = 1, FUSES_DERIVATIVE = 2, FUSES_BOTH = 3 };

/* Applies the epilogue to the values that belong at element `index` of the result. */
template <Fusable FUSES, int WIDTH>
BC_DEVICE void apply_epilogue(const bc_destination &result, uint32_t index, Span<WIDTH> span,
                              Pack<float, WIDTH> &values) {
    if ((FUSES & FUSES_ACTIVATE) && result.epilogue.kind == BC_EPILOGUE_ACTIVATE)
        activate(result.epilogue.activation, values);
    if ((FUSES & FUSES_DERIVATIVE) && result.epilogue.kind == BC_EPILOGUE_DERIVATIVE)
        scale_by_derivative(result.epilogue.activation, span.load(global(result.saved) + index), values);
}
