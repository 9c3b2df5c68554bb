/* Storing a tile. A thread's sums are scattered over it, so they pass through shared memory and leave as whole rows.
 * That also takes them out of registers, which lets one rolled loop apply the bias and any activation. */
#pragma once

#include "destination.cuh"
#include "gemm/instructions.cuh"
#include "gemm/panels.cuh"
#include "gemm/sources.cuh"

/* Puts this thread's sums into a slab of rows, in which the warp's part starts at `first_row`. */
template <class Slab, class Tile, class Product>
BC_DEVICE void spread_sums(SharedAddress slab, uint32_t first_row, const Product &product) {
    constexpr int ROW_RUN = Product::ROW_RUN, COLUMN_RUN = Product::COLUMN_RUN, AT_ONCE = at_most(4, COLUMN_RUN);
    uint32_t start = Slab::offset(first_row + dealt<GROUPS, ROW_RUN>(my_group(), 0),
                                  Tile::warp_column() + dealt<MEMBERS, COLUMN_RUN>(my_member(), 0));
#pragma unroll
    for (int i = 0; i < Product::ROWS; i++) {
#pragma unroll
        for (int j = 0; j < Product::COLUMNS; j += AT_ONCE) {
            Pack<float, AT_ONCE> sums;
#pragma unroll
            for (int n = 0; n < AT_ONCE; n++)
                sums.at[n] = product.sum(i, j + n);
            uint32_t offset = Slab::moved(start, dealt<GROUPS, ROW_RUN>(0, i), dealt<MEMBERS, COLUMN_RUN>(0, j));
            shared_at<Pack<float, AT_ONCE>>(slab + offset) = sums;
        }
    }
}

/* `place_row` says how far after `group_start` a row of the tile starts in C, and whether it exists. */
template <Fusable FUSES, class Tile, int SCRATCH_BYTES, class Destination, class Product, class PlaceRow, class Observe>
BC_DEVICE void store_tile(const bc_gemm_args &args, const Destination &c, SharedAddress scratch, const Product &product,
                          uint32_t group_start, uint32_t first_column, PlaceRow place_row, Observe observe) {
    constexpr int SLAB_ROWS = Tile::ROWS * Tile::COLUMNS * sizeof(float) <= SCRATCH_BYTES ? Tile::ROWS : Tile::ROWS / 2;
    using Slab = Swizzled<float, SLAB_ROWS, Tile::COLUMNS>;
    static_assert(Slab::BYTES <= SCRATCH_BYTES && SLAB_ROWS % Tile::WARP_ROWS == 0, "a slab is whole warps");
    constexpr int THREADS_PER_ROW = Tile::COLUMNS / 4, ROWS_AT_ONCE = BC_GEMM_THREADS / THREADS_PER_ROW;

    uint32_t column_in_tile = threadIdx.x % THREADS_PER_ROW * 4, column = first_column + column_in_tile;
    Span<4> span = {column < args.columns ? args.columns - column : 0, args.columns % 4 == 0};
    uint32_t origin = blockIdx.y * args.split_stride + group_start + column;
    Quad bias = {};
    if ((FUSES & FUSES_ACTIVATE) && args.c.bias)
        bias = span.load(global(args.c.bias) + group_start + column);

    /* The loop below waits for one row's operands after another, which is too slow for main memory. */
    if (c.template reads_operands<FUSES>() && span.length > 0) {
#pragma unroll 1
        for (uint32_t row = threadIdx.x / THREADS_PER_ROW; row < Tile::ROWS; row += ROWS_AT_ONCE)
            if (Place start = place_row(row); start.real)
                c.template prefetch_operands<FUSES>(origin + start.offset);
    }

#pragma unroll 1
    for (uint32_t slab = 0; slab < Tile::ROWS; slab += SLAB_ROWS) {
        if (slab > 0)
            __syncthreads(); /* the slab before has left */
        if (Tile::warp_row() - slab < SLAB_ROWS)
            spread_sums<Slab, Tile>(scratch, Tile::warp_row() - slab, product);
        __syncthreads(); /* this one is whole */

#pragma unroll 1
        for (uint32_t row = threadIdx.x / THREADS_PER_ROW; row < SLAB_ROWS; row += ROWS_AT_ONCE) {
            Place start = place_row(slab + row);
            if (!start.real || span.length == 0)
                continue;
            Quad values = shared_at<Quad>(scratch + Slab::offset(row, column_in_tile));
            if constexpr (FUSES & FUSES_ACTIVATE) {
#pragma unroll
                for (int i = 0; i < 4; i++)
                    values.at[i] += bias.at[i];
            }
            observe(c.template finish<FUSES>(origin + start.offset, span, values));
        }
    }
}
