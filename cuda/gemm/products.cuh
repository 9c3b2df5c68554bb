/* The two ways to multiply a pair of panels. A product keeps this thread's share of C in registers: `accumulate` adds
 * one step to it, and `for_each` hands out (row, column, value) within the tile. */
#pragma once

#include "gemm/instructions.cuh"
#include "gemm/panels.cuh"

template <bc_math MATH, class Tile, class PanelA, class PanelB> class Product;

/* A warp is 8 groups of 4 members. In both products the groups share out the warp's rows. */
constexpr int GROUPS = 8, MEMBERS = 4;

BC_DEVICE uint32_t my_group() {
    return threadIdx.x % WARP / MEMBERS;
}

BC_DEVICE uint32_t my_member() {
    return threadIdx.x % MEMBERS;
}

/* Tensor cores: a warp covers its part of the tile with 16 x 8 x 8 products. */
template <class Tile, class PanelA, class PanelB> class Product<BC_MATH_tf32, Tile, PanelA, PanelB> {
    static constexpr int A_OCTETS = Tile::WARP_ROWS / 8, B_OCTETS = Tile::WARP_COLUMNS / 8;

    float sums[A_OCTETS / 2][B_OCTETS][4] = {};

    /* Either way, one instruction fills four registers. ldmatrix can transpose only 16-bit elements, so a panel whose
     * lines cross k is read with ordinary vector loads. */
    template <class Panel, bool IS_A, int COUNT>
    static BC_DEVICE void read(const float *panel, uint32_t first, int k, Octet (&octets)[COUNT]) {
        if constexpr (Panel::K_ALONG_LINES) {
            /* The matrices are loaded in the order in which mma wants its registers, which saves moving them. */
            constexpr int NEXT_OCTET = IS_A ? 1 : 2, HIGH = IS_A ? 2 : 1;
            uint32_t matrix = threadIdx.x % WARP / 8;
            uint32_t line = first + threadIdx.x % 8 + (matrix & NEXT_OCTET ? 8 : 0),
                     along = k + (matrix & HIGH ? 4 : 0);
#pragma unroll
            for (int i = 0; i < COUNT; i += 2) {
                Quad pair = load_matrices(panel + Panel::offset(line, along) + 8 * i * Panel::LENGTH);
                octets[i] = {round_to_tf32(pair.at[0]), round_to_tf32(pair.at[HIGH])};
                octets[i + 1] = {round_to_tf32(pair.at[NEXT_OCTET]), round_to_tf32(pair.at[3])};
            }
        } else {
            float low[COUNT], high[COUNT];
            Panel::template read<GROUPS>(panel, k + my_member(), first, my_group(), low);
            Panel::template read<GROUPS>(panel, k + my_member() + 4, first, my_group(), high);
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                octets[i] = {round_to_tf32(low[i]), round_to_tf32(high[i])};
        }
    }

  public:
    BC_DEVICE void accumulate(const float *panel_a, const float *panel_b) {
#pragma unroll
        for (int k = 0; k < STEP; k += 8) {
            Octet a[A_OCTETS], b[B_OCTETS];
            read<PanelA, true>(panel_a, Tile::warp_row(), k, a);
            read<PanelB, false>(panel_b, Tile::warp_column(), k, b);
#pragma unroll
            for (int i = 0; i < A_OCTETS / 2; i++)
#pragma unroll
                for (int j = 0; j < B_OCTETS; j++)
                    multiply_tf32(sums[i][j], a[2 * i], a[2 * i + 1], b[j]);
        }
    }

    template <class Action> BC_DEVICE void for_each(Action action) const {
#pragma unroll
        for (int i = 0; i < A_OCTETS; i++)
#pragma unroll
            for (int j = 0; j < B_OCTETS; j++)
#pragma unroll
                for (int side = 0; side < 2; side++)
                    action(Tile::warp_row() + PanelA::template row_of<GROUPS, A_OCTETS>(my_group(), i),
                           Tile::warp_column() + PanelB::template row_of<GROUPS, B_OCTETS>(2 * my_member() + side, j),
                           sums[i / 2][j][i % 2 * 2 + side]);
    }
};

/* Exact fp32: a thread owns up to 8 x 8 of C, so each value that it reads feeds up to eight multiply-adds. */
template <class Tile, class PanelA, class PanelB> class Product<BC_MATH_fp32, Tile, PanelA, PanelB> {
    static constexpr int ROWS = Tile::WARP_ROWS / GROUPS, COLUMNS = Tile::WARP_COLUMNS / MEMBERS;

    float sums[ROWS][COLUMNS] = {};

    /* Four values of k at a time, which is what one load from a K-major panel gives. */
    template <class Panel, int LANES, int COUNT>
    static BC_DEVICE void read(const float *panel, uint32_t first, uint32_t lane, int k, float (&values)[4][COUNT]) {
        if constexpr (Panel::K_ALONG_LINES) {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                uint32_t row = first + Panel::template row_of<LANES, COUNT>(lane, i);
                Quad quad = load_pack<4>(panel + Panel::offset(row, k));
#pragma unroll
                for (int d = 0; d < 4; d++)
                    values[d][i] = quad.at[d];
            }
        } else {
#pragma unroll
            for (int d = 0; d < 4; d++)
                Panel::template read<LANES>(panel, k + d, first, lane, values[d]);
        }
    }

  public:
    BC_DEVICE void accumulate(const float *panel_a, const float *panel_b) {
#pragma unroll
        for (int k = 0; k < STEP; k += 4) {
            float a[4][ROWS], b[4][COLUMNS];
            read<PanelA, GROUPS>(panel_a, Tile::warp_row(), my_group(), k, a);
            read<PanelB, MEMBERS>(panel_b, Tile::warp_column(), my_member(), k, b);
#pragma unroll
            for (int d = 0; d < 4; d++)
#pragma unroll
                for (int i = 0; i < ROWS; i++)
#pragma unroll
                    for (int j = 0; j < COLUMNS; j++)
                        sums[i][j] = fmaf(a[d][i], b[d][j], sums[i][j]);
        }
    }

    template <class Action> BC_DEVICE void for_each(Action action) const {
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int j = 0; j < COLUMNS; j++)
                action(Tile::warp_row() + PanelA::template row_of<GROUPS, ROWS>(my_group(), i),
                       Tile::warp_column() + PanelB::template row_of<MEMBERS, COLUMNS>(my_member(), j), sums[i][j]);
    }
};
