/* Storing a tile. A thread's sums are scattered over it, so they pass through shared memory and leave as whole rows.
 * That also takes them out of registers, which lets one rolled loop apply the bias and any activation. */
#pragma once

#include "gemm/panels.cuh"
#include "gemm/sources.cuh"

/* `scratch` holds SCRATCH_FLOATS. `place_row` says where a row of the tile starts in C, and whether it exists. */
template <Fusable FUSES, class Tile, int SCRATCH_FLOATS, class Product, class PlaceRow>
BC_DEVICE void store_tile(const bc_gemm_args &args, float *scratch, const Product &product, uint32_t first_column,
                          PlaceRow place_row) {
    constexpr int PITCH = Tile::COLUMNS + 4; /* starts successive rows in different banks */
    constexpr int SLAB_ROWS = Tile::ROWS * PITCH <= SCRATCH_FLOATS ? Tile::ROWS : Tile::ROWS / 2;
    constexpr int THREADS_PER_ROW = Tile::COLUMNS / 4, ROWS_AT_ONCE = BC_GEMM_THREADS / THREADS_PER_ROW;
    static_assert(SLAB_ROWS * PITCH <= SCRATCH_FLOATS && SLAB_ROWS % Tile::WARP_ROWS == 0, "a slab is whole warps");

    uint32_t column_in_tile = threadIdx.x % THREADS_PER_ROW * 4, column = first_column + column_in_tile;
    Span<4> span = {column < args.columns ? args.columns - column : 0, args.columns % 4 == 0};
    float *c = global(args.c.to) + size_t(blockIdx.y) * args.split_stride;
    Quad bias = {};
    if ((FUSES & FUSES_ACTIVATE) && args.c.bias)
        bias = span.load(global(args.c.bias) + column);

#pragma unroll 1
    for (uint32_t slab = 0; slab < Tile::ROWS; slab += SLAB_ROWS) {
        if (slab > 0)
            __syncthreads(); /* the slab before has left */
        if (Tile::warp_row() - slab < SLAB_ROWS)
            product.for_each([&](uint32_t i, uint32_t j, float sum) { scratch[(i - slab) * PITCH + j] = sum; });
        __syncthreads(); /* this one is whole */

#pragma unroll 1
        for (uint32_t row = threadIdx.x / THREADS_PER_ROW; row < SLAB_ROWS; row += ROWS_AT_ONCE) {
            Place start = place_row(slab + row);
            if (!start.real || span.length == 0)
                continue;
            Quad values = load_pack<4>(scratch + row * PITCH + column_in_tile);
            if constexpr (FUSES & FUSES_ACTIVATE) {
#pragma unroll
                for (int i = 0; i < 4; i++)
                    values.at[i] += bias.at[i];
            }
            apply_epilogue<FUSES>(args.c, start.offset + column, span, values);
            span.store(c + start.offset + column, values);
        }
    }
}
