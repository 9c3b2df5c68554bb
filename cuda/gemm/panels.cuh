/* How one step's slice of A or B, a panel, lies in shared memory.
 *
 * A panel holds EXTENT rows of A (or columns of B) by STEP values of k. Copies cannot transpose, so it keeps the order
 * of global memory: it is made of lines, along which addresses are consecutive. Within each line the 16-byte chunks are
 * swizzled: their position is XORed with a few bits of the line's number, so that lines which are read together fall
 * into different banks. Padding would do the same, but costs memory and spoils the writes. */
#pragma once

#include "common.cuh"

constexpr int STEP = BC_GEMM_STEP;
static_assert(STEP == 16, "the swizzles are worked out for 16 values of k");

/* Lines run along k. Two of them span the 32 banks, so each pair moves its chunks one place on from the last pair. */
template <int EXTENT> struct KMajor {
    static constexpr bool K_ALONG_LINES = true;
    static constexpr int LINES = EXTENT, LENGTH = STEP, FLOATS = LINES * LENGTH;

    static BC_DEVICE uint32_t offset(uint32_t line, uint32_t along) {
        return line * LENGTH + (along ^ (line & 6) * 2);
    }

    /* When LANES lanes take COUNT rows each, the i-th row of `lane`. Reading neighbouring lines avoids conflicts. */
    template <int LANES, int COUNT> static BC_DEVICE uint32_t row_of(uint32_t lane, int i) {
        return lane + LANES * i;
    }
};

/* Lines run along m or n, one for each k. Four successive lines put the same 8 floats in four quarters of the banks. */
template <int EXTENT> struct MnMajor {
    static constexpr bool K_ALONG_LINES = false;
    static constexpr int LINES = STEP, LENGTH = EXTENT, FLOATS = LINES * LENGTH;
    static_assert(EXTENT == 16 || EXTENT % 32 == 0, "a line spans half of the banks, or all of them");

    static BC_DEVICE uint32_t offset(uint32_t line, uint32_t along) {
        uint32_t swizzle = (line & 2) * 4 | (EXTENT == 16 ? line & 4 : (line & 1) * 16);
        return line * LENGTH + (along ^ swizzle);
    }

    /* A product does not care which lane has which row, so each takes a run of neighbours, in a single load. */
    template <int COUNT> static constexpr int RUN = COUNT < 4 ? COUNT : 4;

    template <int LANES, int COUNT> static BC_DEVICE uint32_t row_of(uint32_t lane, int i) {
        constexpr int run = RUN<COUNT>;
        return i / run * (LANES * run) + lane * run + i % run;
    }

    /* Reads, at one k, all the rows of `lane` in the part of the panel that starts at row `first`. */
    template <int LANES, int COUNT>
    static BC_DEVICE void read(const float *panel, uint32_t k, uint32_t first, uint32_t lane, float (&values)[COUNT]) {
        constexpr int run = RUN<COUNT>;
#pragma unroll
        for (int i = 0; i < COUNT; i += run) {
            Pack<float, run> pack = load_pack<run>(panel + offset(k, first + row_of<LANES, COUNT>(lane, i)));
#pragma unroll
            for (int j = 0; j < run; j++)
                values[i + j] = pack.at[j];
        }
    }
};

/* The part of C that a block computes, and how its four warps share it. */
template <int TILE_ROWS, int TILE_COLUMNS, int WARPS_DOWN> struct Tile {
    static constexpr int ROWS = TILE_ROWS, COLUMNS = TILE_COLUMNS;
    static constexpr int WARPS_ACROSS = BC_GEMM_THREADS / WARP / WARPS_DOWN;
    static constexpr int WARP_ROWS = ROWS / WARPS_DOWN, WARP_COLUMNS = COLUMNS / WARPS_ACROSS;
    static_assert(WARP_ROWS % 16 == 0 && WARP_COLUMNS % 16 == 0, "a warp loads octets in pairs");

    static BC_DEVICE uint32_t warp_row() {
        return threadIdx.x / WARP / WARPS_ACROSS % WARPS_DOWN * WARP_ROWS;
    }

    static BC_DEVICE uint32_t warp_column() {
        return threadIdx.x / WARP % WARPS_ACROSS * WARP_COLUMNS;
    }
};
