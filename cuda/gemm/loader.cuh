/* Moving one panel per step from a source into shared memory. */
#pragma once

#include "gemm/instructions.cuh"
#include "gemm/panels.cuh"
#include "gemm/sources.cuh"

/* Each thread moves four floats of every line that it serves: as one copy where WIDTH is 4, which needs channel counts
 * that are multiples of 4, and otherwise as four. Either way neighbouring threads take neighbouring addresses. */
template <class Source, class Panel, int WIDTH> class Loader {
    static constexpr int THREADS_PER_LINE = Panel::LENGTH / 4;
    static constexpr int LINES_AT_ONCE = BC_GEMM_THREADS / THREADS_PER_LINE;
    static constexpr int LINES = (Panel::LINES + LINES_AT_ONCE - 1) / LINES_AT_ONCE, COPIES = 4 / WIDTH;

    const Source source;
    typename Source::Line lines[LINES];
    typename Source::Along alongs[COPIES];

    static BC_DEVICE uint32_t my_line(int i) {
        return threadIdx.x / THREADS_PER_LINE + i * LINES_AT_ONCE;
    }

    static BC_DEVICE uint32_t my_along(int j) {
        return (threadIdx.x % THREADS_PER_LINE + j * THREADS_PER_LINE) * WIDTH;
    }

    /* The smallest panels have less in them than the block can move at once. */
    static BC_DEVICE bool idle() {
        return Panel::LINES < LINES_AT_ONCE && my_line(0) >= Panel::LINES;
    }

    BC_DEVICE void find_lines(uint32_t first) {
#pragma unroll
        for (int i = 0; i < LINES; i++)
            lines[i] = source.line(first + my_line(i));
    }

    BC_DEVICE void find_alongs(uint32_t first) {
#pragma unroll
        for (int j = 0; j < COPIES; j++)
            alongs[j] = source.along(first + my_along(j));
    }

    BC_DEVICE void seek(uint32_t k) {
        Panel::K_ALONG_LINES ? find_alongs(k) : find_lines(k);
    }

    template <class Action> static BC_DEVICE void for_each_copy(Action action) {
        if (idle())
            return;
#pragma unroll
        for (int i = 0; i < LINES; i++)
#pragma unroll
            for (int j = 0; j < COPIES; j++)
                action(i, j, Panel::offset(my_line(i), my_along(j)));
    }

  public:
    static constexpr int FLOATS = Panel::FLOATS;

    /* `first` is the tile's first row of A, or column of B. */
    BC_DEVICE Loader(const Source &from, uint32_t first) : source(from) {
        Panel::K_ALONG_LINES ? find_lines(first) : find_alongs(first);
    }

    /* Ampere and later: starts copying the panel that begins at `k`, with no register in between. */
    BC_DEVICE void start_copies(float *panel, uint32_t k) {
        seek(k);
        for_each_copy([&](int i, int j, uint32_t offset) {
            Place place = source.locate(lines[i], alongs[j]);
            copy_async<WIDTH>(panel + offset, source.data + (place.real ? place.offset : 0), place.real);
        });
    }

    /* Turing: the same in two halves, so that the thread can compute while the loads are under way. */
    struct Fetched {
        Pack<float, WIDTH> packs[LINES][COPIES];
    };

    BC_DEVICE void fetch(Fetched &fetched, uint32_t k) {
        seek(k);
        for_each_copy([&](int i, int j, uint32_t) {
            Place place = source.locate(lines[i], alongs[j]);
            fetched.packs[i][j] = {};
            if (place.real)
                fetched.packs[i][j] = load_pack<WIDTH>(source.data + place.offset);
        });
    }

    static BC_DEVICE void deliver(float *panel, const Fetched &fetched) {
        for_each_copy([&](int i, int j, uint32_t offset) { store_pack(panel + offset, fetched.packs[i][j]); });
    }
};
