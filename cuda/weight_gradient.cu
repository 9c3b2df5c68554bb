/* The gradient of a convolution with respect to its weights and its bias. */
#include "gemm/gemm.cuh"

/* Math:    dweights[f][r, s, c] = sum over pixels of dy[pixel][f] * patch[pixel][r, s, c];
 *          dbias[f] = sum over pixels of dy[pixel][f], always in fp32.
 * Mapping: a block owns a tile of one group's filters by weights, and one split of the pixels. There are many pixels
 * and few tiles, so it is the splits that fill the card. Lines of both operands cross k. In the first column of tiles,
 *          thread f also adds up filter f of each panel of dy, which is in shared memory anyway.
 * Limit:   arithmetic on wide layers; with few filters, the copies of the patches.
 * Needs:   a group's channels and filters multiples of WIDTH; unless that is 1, a layer that can_copy_chunks accepts.
 */
template <bc_math MATH, class Tile, int WIDTH> BC_DEVICE void weight_gradient(const bc_gemm_args &args) {
    static_assert(Tile::ROWS <= BC_GEMM_THREADS, "each filter of the tile has a thread for its bias");
    using T = Element<MATH>;
    using PanelA = MnMajor<T, Tile::ROWS>;
    Gemm<MATH, Tile, WIDTH, MnMajor, MnMajor> gemm(args);

    uint32_t filter = gemm.row_tile * Tile::ROWS + threadIdx.x;
    bool sums_bias = args.bias_gradient && gemm.first_column == 0 && threadIdx.x < Tile::ROWS && filter < args.rows;
    float bias_gradient = 0.0f;

    Matrix dy = {gemm.a(), uint32_t(args.conv.filters)};
    gemm.multiply(dy, input_patches(args, gemm.b()), args.depth, [&](SharedAddress panel) {
        if (!sums_bias)
            return;
        float of_panel = 0.0f;
#pragma unroll
        for (int k = 0; k < STEP<T>; k++)
            of_panel += float(shared_at<T>(panel + PanelA::moved(PanelA::offset(0, threadIdx.x), k, 0)));
        bias_gradient += of_panel;
    });

    if (sums_bias)
        global(args.bias_gradient)[size_t(blockIdx.y) * args.split_stride + gemm.group * args.rows + filter] =
            bias_gradient;
    gemm.template store<FUSES_NOTHING, float>(gemm.plain_rows());
}

BC_WEIGHT_GRADIENT_KERNELS(BC_DEFINE_GEMM)
