/* The two ways to multiply a pair of panels. A product keeps this thread's share of C in registers, and takes a step
 * in SLICES slices along k: it will `read` one from shared memory, `prepare` it and `multiply` it.
 *
 * sum(i, j) is at row dealt<GROUPS, ROW_RUN>(group, i) and column dealt<MEMBERS, COLUMN_RUN>(member, j) of the warp's
 * part of the tile. */
#pragma once

#include "gemm/instructions.cuh"
#include "gemm/panels.cuh"

/* A product does not care which lane has which row. Where floats run across k, each lane therefore takes neighbours,
 * which a single load brings in. */
template <class Panel, int COUNT>
constexpr int RUN_OF = Panel::K_ALONG_LINES || sizeof(typename Panel::Element) == 2 ? 1 : at_most(4, COUNT);

/* Reads from such a panel, `k` lines below `line`, the COUNT rows that fall to `lane` from row `first` on. */
template <class Panel, int LANES, int COUNT, class Word>
BC_DEVICE Pack<Word, COUNT> read_across(SharedAddress panel, uint32_t line, int k, uint32_t first, uint32_t lane) {
    constexpr int RUN = RUN_OF<Panel, COUNT>;
    uint32_t start = Panel::offset(line, first + dealt<LANES, RUN>(lane, 0));
    Pack<Word, COUNT> values;
#pragma unroll
    for (int i = 0; i < COUNT; i += RUN) {
        auto run = shared_at<Pack<Word, RUN>>(panel + Panel::moved(start, k, dealt<LANES, RUN>(0, i)));
#pragma unroll
        for (int j = 0; j < RUN; j++)
            values.at[i + j] = run.at[j];
    }
    return values;
}

/* Tensor cores: a warp covers its part of the tile with 16 x 8 products, and a slice is as deep as one of them. */
template <bc_math MATH, class Tile, class PanelA, class PanelB> class Product {
    using T = Element<MATH>;
    static constexpr int A_OCTETS = Tile::WARP_ROWS / 8, B_OCTETS = Tile::WARP_COLUMNS / 8;
    static constexpr int B_RUN = RUN_OF<PanelB, B_OCTETS>;

    float sums[A_OCTETS / 2][B_OCTETS][4] = {};

    /* ldmatrix brings four registers at once. They are asked for in the order in which mma wants them, which saves
     * moving them: A's octets come in pairs, and B's chunks do. */
    template <class Panel, bool IS_A, int COUNT>
    static BC_DEVICE void read_matrices(SharedAddress panel, uint32_t first, int slice, Octet (&octets)[COUNT]) {
        constexpr int AT_ONCE = 4 / MMA_CHUNKS;
        static_assert(COUNT % AT_ONCE == 0, "the warp's part of the tile is whole loads");
        auto octet_of = [](uint32_t matrix) { return IS_A ? matrix % AT_ONCE : matrix / MMA_CHUNKS; };
        auto chunk_of = [](uint32_t matrix) { return IS_A ? matrix / AT_ONCE : matrix % MMA_CHUNKS; };

        uint32_t matrix = threadIdx.x % WARP / 8, line = threadIdx.x % 8;
        uint32_t row = first + 8 * octet_of(matrix), k = CHUNK<T> * chunk_of(matrix);
        uint32_t start = Panel::K_ALONG_LINES ? Panel::offset(row + line, k) : Panel::offset(k + line, row);
        int depth = slice * MMA_CHUNKS * CHUNK<T>;
#pragma unroll
        for (int i = 0; i < COUNT; i += AT_ONCE) {
            uint32_t offset =
                Panel::K_ALONG_LINES ? Panel::moved(start, 8 * i, depth) : Panel::moved(start, depth, 8 * i);
            Pack<uint32_t, 4> words = load_matrices<!Panel::K_ALONG_LINES>(panel + offset);
#pragma unroll
            for (int m = 0; m < 4; m++)
                octets[i + octet_of(m)].chunks[chunk_of(m)] = words.at[m];
        }
    }

    /* ldmatrix cannot transpose floats, but ordinary vector loads do as well. */
    template <class Panel, bool IS_A, int COUNT>
    static BC_DEVICE void read_octets(SharedAddress panel, uint32_t first, int slice, Octet (&octets)[COUNT]) {
        if constexpr (Panel::K_ALONG_LINES || sizeof(T) == 2) {
            read_matrices<Panel, IS_A>(panel, first, slice, octets);
        } else {
#pragma unroll
            for (int chunk = 0; chunk < MMA_CHUNKS; chunk++) {
                int k = (slice * MMA_CHUNKS + chunk) * CHUNK<T>;
                auto words = read_across<Panel, GROUPS, COUNT, uint32_t>(panel, my_member(), k, first, my_group());
#pragma unroll
                for (int i = 0; i < COUNT; i++)
                    octets[i].chunks[chunk] = words.at[i];
            }
        }
    }

    template <int COUNT> static BC_DEVICE void prepare_octets(Octet (&octets)[COUNT]) {
#pragma unroll
        for (Octet &octet : octets)
#pragma unroll
            for (uint32_t &word : octet.chunks)
                word = prepare_tf32(word);
    }

  public:
    static constexpr int SLICES = STEP<T> / CHUNK<T> / MMA_CHUNKS;
    static constexpr int ROWS = A_OCTETS, ROW_RUN = RUN_OF<PanelA, A_OCTETS>;
    static constexpr int COLUMNS = 2 * B_OCTETS, COLUMN_RUN = 2 * B_RUN; /* mma gives a member two groups' columns */

    struct Slice {
        Octet a[A_OCTETS], b[B_OCTETS];
    };

    static BC_DEVICE void read(SharedAddress panel_a, SharedAddress panel_b, int index, Slice &slice) {
        read_octets<PanelA, true>(panel_a, Tile::warp_row(), index, slice.a);
        read_octets<PanelB, false>(panel_b, Tile::warp_column(), index, slice.b);
    }

    static BC_DEVICE void prepare(Slice &slice) {
        if constexpr (MATH == BC_MATH_tf32) {
            prepare_octets(slice.a);
            prepare_octets(slice.b);
        }
    }

    BC_DEVICE void multiply(const Slice &slice) {
#pragma unroll
        for (int i = 0; i < A_OCTETS / 2; i++)
#pragma unroll
            for (int j = 0; j < B_OCTETS; j++)
                multiply_octets<MATH>(sums[i][j], slice.a[2 * i], slice.a[2 * i + 1], slice.b[j]);
    }

    BC_DEVICE float sum(int i, int j) const {
        return sums[i / 2][j / COLUMN_RUN * B_RUN + j % B_RUN][i % 2 * 2 + j / B_RUN % 2];
    }
};

/* Exact fp32: a thread owns up to 8 x 8 of C, so each value that it reads feeds up to eight multiply-adds. A slice is
 * one chunk deep, which is what one load from a K-major panel gives. */
template <class Tile, class PanelA, class PanelB> class Product<BC_MATH_fp32, Tile, PanelA, PanelB> {
    static constexpr int DEPTH = CHUNK<float>;

    template <class Panel, int LANES, int COUNT>
    static BC_DEVICE void read_rows(SharedAddress panel, uint32_t first, uint32_t lane, int k,
                                    Pack<float, COUNT> (&values)[DEPTH]) {
        if constexpr (Panel::K_ALONG_LINES) {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                Quad quad = shared_at<Quad>(panel + Panel::moved(Panel::offset(first + lane, 0), LANES * i, k));
#pragma unroll
                for (int d = 0; d < DEPTH; d++)
                    values[d].at[i] = quad.at[d];
            }
        } else {
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                values[d] = read_across<Panel, LANES, COUNT, float>(panel, 0, k + d, first, lane);
        }
    }

  public:
    static constexpr int SLICES = STEP<float> / DEPTH;
    static constexpr int ROWS = Tile::WARP_ROWS / GROUPS, ROW_RUN = RUN_OF<PanelA, ROWS>;
    static constexpr int COLUMNS = Tile::WARP_COLUMNS / MEMBERS, COLUMN_RUN = RUN_OF<PanelB, COLUMNS>;

    struct Slice {
        Pack<float, ROWS> a[DEPTH];
        Pack<float, COLUMNS> b[DEPTH];
    };

    static BC_DEVICE void read(SharedAddress panel_a, SharedAddress panel_b, int index, Slice &slice) {
        read_rows<PanelA, GROUPS>(panel_a, Tile::warp_row(), my_group(), index * DEPTH, slice.a);
        read_rows<PanelB, MEMBERS>(panel_b, Tile::warp_column(), my_member(), index * DEPTH, slice.b);
    }

    static BC_DEVICE void prepare(Slice &) {
    }

    BC_DEVICE void multiply(const Slice &slice) {
#pragma unroll
        for (int d = 0; d < DEPTH; d++)
#pragma unroll
            for (int i = 0; i < ROWS; i++)
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
                    sums[i][j] = fmaf(slice.a[d].at[i], slice.b[d].at[j], sums[i][j]);
    }

    BC_DEVICE float sum(int i, int j) const {
        return sums[i][j];
    }

  private:
    float sums[ROWS][COLUMNS] = {};
};
