/* The end of a kernel: the fused epilogue, and the store in whichever type the result has. */
#pragma once

#include "common.cuh"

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

/* ReLU's derivative at the elements from `index` on. Unless a pack is aligned, its bits may run on into a second byte.
 */
template <int WIDTH>
BC_DEVICE void scale_by_mask(const uint8_t *mask, uint32_t first_byte, uint32_t index, Span<WIDTH> span,
                             Pack<float, WIDTH> &values) {
    static_assert(WIDTH <= 8, "two bytes hold the bits");
    uint32_t bits = first_byte;
    if (WIDTH > 1 && index % 8 + min(span.length, WIDTH) > 8)
        bits |= mask[index / 8 + 1] << 8;
    bits >>= index % 8;
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        values.at[i] *= bits >> i & 1 ? 1.0f : 0.0f;
}

BC_DEVICE void prefetch(uint64_t address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/* The epilogues that a kernel has code for. Any of them brings the addend along. */
enum Fusable { FUSES_NOTHING = 0, FUSES_ACTIVATE = 1, FUSES_DERIVATIVE = 2, FUSES_BOTH = 3 };

/* A result that holds floats, or else one of the Narrow types. Which, is known only at run time. */
template <class... Narrow> struct Destination {
    const bc_destination &result;

    /* Reads from another tensor of the result's type. */
    template <int WIDTH>
    BC_DEVICE Pack<float, WIDTH> load_alike(uint64_t tensor, uint32_t index, Span<WIDTH> span) const {
        Pack<float, WIDTH> values;
        with_type<Narrow...>(tensor, [&](auto *from) { values = span.load(from + index); });
        return values;
    }

    template <Fusable FUSES> BC_DEVICE bool reads_operands() const {
        return FUSES != FUSES_NOTHING &&
               (result.addend || ((FUSES & FUSES_DERIVATIVE) && (result.saved || result.mask)));
    }

    /* Has L2 fetch what `finish` will read at element `index`. */
    template <Fusable FUSES> BC_DEVICE void prefetch_operands(uint32_t index) const {
        uint64_t offset = uint64_t(index) * (result.type == BC_F32 ? 4 : 2);
        if (result.addend)
            prefetch(result.addend + offset);
        if ((FUSES & FUSES_DERIVATIVE) && (result.saved || result.mask))
            prefetch(result.mask ? result.mask + index / 8 : result.saved + offset);
    }

    /* Applies the epilogue to the values that belong at element `index`, and stores them. Returns them as stored. */
    template <Fusable FUSES, int WIDTH>
    BC_DEVICE Pack<float, WIDTH> finish(uint32_t index, Span<WIDTH> span, Pack<float, WIDTH> values) const {
        /* Asked for first, the mask is on its way while the thread waits for the addend. */
        const uint8_t *mask = global<uint8_t>(result.mask);
        uint32_t first_byte = (FUSES & FUSES_DERIVATIVE) && result.mask ? mask[index / 8] : 0;
        if (FUSES != FUSES_NOTHING && result.addend) {
            Pack<float, WIDTH> addend = load_alike(result.addend, index, span);
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                values.at[i] += addend.at[i];
        }
        if ((FUSES & FUSES_ACTIVATE) && result.epilogue.kind == BC_EPILOGUE_ACTIVATE)
            activate(result.epilogue.activation, values);
        if constexpr (FUSES & FUSES_DERIVATIVE) {
            if (result.mask)
                scale_by_mask(mask, first_byte, index, span, values);
            else if (result.epilogue.kind == BC_EPILOGUE_DERIVATIVE)
                scale_by_derivative(result.epilogue.activation, load_alike(result.saved, index, span), values);
        }
        with_type<Narrow...>(result.to, [&](auto *to) {
            span.store(to + index, values);
            Pack<std::remove_pointer_t<decltype(to)>, WIDTH> stored;
            convert(values, stored);
            convert(stored, values);
        });
        return values;
    }

  private:
    /* Calls `action` with the address as a pointer to the result's type. */
    template <class T = float, class... Others, class Action>
    BC_DEVICE void with_type(uint64_t address, Action action) const {
        if constexpr (std::is_same_v<T, float>)
            action(global(address));
        else if (result.type == DTYPE<T>)
            action(global<T>(address));
        else
            with_type<Others...>(address, action);
    }
};

using AnyDestination = Destination<half, nv_bfloat16>;
