/* How a rectangle of elements lies in shared memory, and how a block's threads share a tile. */
#pragma once

#include "gemm/element.cuh"

/* The elements of a chunk: 16 bytes, the most that one instruction moves for a thread. */
template <class T> constexpr int CHUNK = 16 / sizeof(T);

/* How far along k one turn of the main loop goes. */
template <class T> constexpr int STEP = BC_GEMM_STEP_BYTES / sizeof(T);

/* Lines of LENGTH elements, one after the other. The 32 banks hold eight chunks, so the same chunk of successive lines
 * would fall into the same banks. A swizzle prevents that: each chunk's position is XORed with the line's last three
 * bits, in reverse order. Then 8 lines by 1 chunk, 4 by 2, 2 by 4 and 1 by 8 all cover the banks exactly once.
 * Padding the lines would take more memory, and serve only some of those shapes. */
template <class T, int LINE_COUNT, int LINE_LENGTH> struct Swizzled {
    using Element = T;
    static constexpr int LINES = LINE_COUNT, LENGTH = LINE_LENGTH, BYTES = LINES * LENGTH * sizeof(T);
    static_assert((LENGTH & (LENGTH - 1)) == 0, "XOR must stay within the line");

    /* In bytes. */
    static BC_DEVICE uint32_t offset(uint32_t line, uint32_t along) {
        uint32_t swizzle = (line & 1) << 2 | (line & 2) | (line & 4) >> 2;
        return (line * LENGTH + (along ^ swizzle * CHUNK<T> % LENGTH)) * sizeof(T);
    }

    /* The offset of the element that is a constant distance from the one at `from`, where adding that distance to its
     * coordinates carries no bit. Most of the move becomes an instruction's immediate, and costs nothing. */
    static BC_DEVICE uint32_t moved(uint32_t from, int lines, int along) {
        constexpr uint32_t WITHIN_BANKS = 127;
        uint32_t distance = offset(lines, along);
        return (from ^ (distance & WITHIN_BANKS)) + (distance & ~WITHIN_BANKS);
    }
};

/* A panel is one step's part of an operand: EXTENT rows of A, or columns of B, by STEP values of k. Copies cannot
 * transpose, so its lines run the way that addresses do in global memory: along k, or across it. */
template <class T, int EXTENT> struct KMajor : Swizzled<T, EXTENT, STEP<T>> {
    static constexpr bool K_ALONG_LINES = true;
};

template <class T, int EXTENT> struct MnMajor : Swizzled<T, STEP<T>, EXTENT> {
    static constexpr bool K_ALONG_LINES = false;
};

/* When LANES lanes take turns at RUN neighbouring rows each: the i-th row of `lane`. */
template <int LANES, int RUN> BC_DEVICE uint32_t dealt(uint32_t lane, int i) {
    return i / RUN * (LANES * RUN) + lane * RUN + i % RUN;
}

/* A warp is 8 groups of 4 members. The groups share out its rows of C, and the members its columns. */
constexpr int GROUPS = 8, MEMBERS = 4;

BC_DEVICE uint32_t my_group() {
    return threadIdx.x % WARP / MEMBERS;
}

BC_DEVICE uint32_t my_member() {
    return threadIdx.x % MEMBERS;
}

/* The part of C that a block computes, and how its four warps share it. */
template <int TILE_ROWS, int TILE_COLUMNS, int WARPS_DOWN> struct Tile {
    static constexpr int ROWS = TILE_ROWS, COLUMNS = TILE_COLUMNS;
    static constexpr int WARPS_ACROSS = BC_GEMM_THREADS / WARP / WARPS_DOWN;
    static constexpr int WARP_ROWS = ROWS / WARPS_DOWN, WARP_COLUMNS = COLUMNS / WARPS_ACROSS;

    static BC_DEVICE uint32_t warp_row() {
        return threadIdx.x / WARP / WARPS_ACROSS % WARPS_DOWN * WARP_ROWS;
    }

    static BC_DEVICE uint32_t warp_column() {
        return threadIdx.x / WARP % WARPS_ACROSS * WARP_COLUMNS;
    }
};
