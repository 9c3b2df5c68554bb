/* For kernels that are bound by memory and take every float type. A thread moves 16 bytes at a time where it can:
 * WIDTH is 4 for f32 and 8 for the 16-bit types, or less where the channels do not divide by that. */
#pragma once

#include "destination.cuh"

/* A pack that is known to be all there. */
template <int WIDTH> BC_DEVICE Span<WIDTH> whole() {
    return {WIDTH, true};
}

/* Calls `action` with a value of the type that `type` names. Put a loop inside the action rather than around it: its
 * loads can then be in flight together, with no branch between them. */
template <int WIDTH, class Action> BC_DEVICE void with_float_type(uint32_t type, Action action) {
    if constexpr (WIDTH <= 4)
        if (type == BC_F32)
            return action(float());
    if (type == BC_F16)
        action(half());
    else
        action(nv_bfloat16());
}

template <class T, int WIDTH> BC_DEVICE Pack<float, WIDTH> load_floats(uint64_t tensor, uint32_t index) {
    return whole<WIDTH>().load(global<T>(tensor) + index);
}

template <int WIDTH> BC_DEVICE void add_to(Pack<float, WIDTH> &sum, const Pack<float, WIDTH> &term) {
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        sum.at[i] += term.at[i];
}

template <int WIDTH> BC_DEVICE void multiply_by(Pack<float, WIDTH> &product, const Pack<float, WIDTH> &factor) {
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        product.at[i] *= factor.at[i];
}

template <int WIDTH>
BC_DEVICE void add_product(Pack<float, WIDTH> &sum, const Pack<float, WIDTH> &a, const Pack<float, WIDTH> &b) {
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        sum.at[i] += a.at[i] * b.at[i];
}

template <int WIDTH> BC_DEVICE uint32_t positive_bits(const Pack<float, WIDTH> &values, Span<WIDTH> span) {
    uint32_t bits = 0;
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        bits |= uint32_t(i < span.length && values.at[i] > 0.0f) << i;
    return bits;
}

/* Two threads of four elements share a byte, so all lanes call this, even those whose pack is not `live`. */
template <int WIDTH> BC_DEVICE void store_mask(uint64_t mask, uint32_t index, bool live, uint32_t bits) {
    static_assert(WIDTH == 4 || WIDTH == 8);
    if (WIDTH == 4)
        bits |= __shfl_xor_sync(ALL_LANES, bits, 1) << 4;
    if (live && index % 8 == 0)
        global<uint8_t>(mask)[index / 8] = uint8_t(bits);
}

/* Gives each thread WIDTH neighbouring elements of the result, which `compute(index, span)` returns before their
 * epilogue. The last thread may own fewer. If there is a `mask`, the signs of what was stored go there. */
template <int WIDTH, Fusable FUSES, class Compute>
BC_DEVICE void map_elements(const bc_destination &result, uint32_t count, uint64_t mask, Compute compute) {
    uint32_t index = WIDTH * thread_in_grid(), signs = 0;
    if (index < count) {
        Span<WIDTH> span = {count - index, true};
        Pack<float, WIDTH> stored = AnyDestination{result}.finish<FUSES>(index, span, compute(index, span));
        if (mask)
            signs = positive_bits(stored, span);
    }
    if (mask)
        store_mask<WIDTH>(mask, index, index < count, signs);
}
