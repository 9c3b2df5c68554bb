/* The matrix product behind all three passes of convolution. A pass chooses the two sources, says which way their
 * lines run, and places the rows of the result; everything else is here. */
#pragma once

#include "gemm/epilogue.cuh"
#include "gemm/main_loop.cuh"
#include "gemm/products.cuh"

template <bc_math MATH, class Tile, int WIDTH, class PanelA, class PanelB> class Gemm {
    static constexpr int STAGE = PanelA::FLOATS + PanelB::FLOATS;
    static constexpr int SHARED_FLOATS = STAGES<STAGE> * STAGE;

    const bc_gemm_args &args;
    Product<MATH, Tile, PanelA, PanelB> product;

    static BC_DEVICE float *shared() {
        __shared__ __align__(128) float memory[SHARED_FLOATS];
        return memory;
    }

  public:
    uint32_t first_column;
    uint32_t row_tile; /* blocks that share rows of A are neighbours, so that they find them in L2 */

    BC_DEVICE explicit Gemm(const bc_gemm_args &arguments) : args(arguments), row_tile(blockIdx.x) {
        first_column = peel(row_tile, args.column_tiles) * Tile::COLUMNS;
    }

    /* Sums over this block's split of [0, depth). `observe` is shown each panel of A. */
    template <class SourceA, class SourceB, class Observe>
    BC_DEVICE void multiply(const SourceA &a, const SourceB &b, uint32_t depth, Observe observe) {
        Loader<SourceA, PanelA, WIDTH> loader_a(a, row_tile * Tile::ROWS);
        Loader<SourceB, PanelB, WIDTH> loader_b(b, first_column);
        uint32_t share = args.steps_per_split * STEP, begin = blockIdx.y * share;
        uint32_t end = max(begin, min(begin + share, depth));
        main_loop(shared(), loader_a, loader_b, begin, end, [&](const float *panel_a, const float *panel_b) {
            product.accumulate(panel_a, panel_b);
            observe(panel_a);
        });
    }

    template <class SourceA, class SourceB>
    BC_DEVICE void multiply(const SourceA &a, const SourceB &b, uint32_t depth) {
        multiply(a, b, depth, [](const float *) {});
    }

    /* `place_row` says where a row of the product starts in C. */
    template <Fusable FUSES, class PlaceRow> BC_DEVICE void store(PlaceRow place_row) const {
        store_tile<FUSES, Tile, SHARED_FLOATS>(args, shared(), product, first_column,
                                               [&](uint32_t row) { return place_row(row_tile * Tile::ROWS + row); });
    }

    template <Fusable FUSES> BC_DEVICE void store() const {
        store<FUSES>([&](uint32_t row) { return Place{row * args.columns, row < args.rows}; });
    }
};

#define BC_IF_BUILT_fp32(...) __VA_ARGS__
#if __CUDA_ARCH__ >= BC_TF32_ARCH * 10
#define BC_IF_BUILT_tf32(...) __VA_ARGS__
#else
#define BC_IF_BUILT_tf32(...)
#endif

/* Expands one row of BC_GEMM_KERNELS. */
#define BC_DEFINE_GEMM(pass, math, rows, columns, warps_down, width, blocks)                                           \
    BC_IF_BUILT_##math(extern "C" __global__ void __launch_bounds__(BC_GEMM_THREADS, blocks)                           \
                           BC_GEMM_NAME(pass, math, rows, columns, width)(const bc_gemm_args args) {                   \
                               pass<BC_MATH_##math, Tile<rows, columns, warps_down>, width>(args);                     \
                           })
