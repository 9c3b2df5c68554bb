/* Convolution, and with it dense layers. */
#include "gemm/gemm.cuh"

/* Math:    y[pixel][f] = activation(bias[f] + sum over (r, s, c) of patch[pixel][r, s, c] * weights[f][r, s, c]).
 * Mapping: a block owns a tile of pixels by filters, and one split of the sum. Both operands are K-major.
 * Limit:   arithmetic on wide layers; with few filters, the copies of the patches.
 * Needs:   channels a multiple of WIDTH. */
template <bc_math MATH, class Tile, int WIDTH> BC_DEVICE void forward(const bc_gemm_args &args) {
    Gemm<MATH, Tile, WIDTH, KMajor<Tile::ROWS>, KMajor<Tile::COLUMNS>> gemm(args);
    Matrix weights = {global(args.b), args.columns, args.depth};
    gemm.multiply(input_patches(args, args.a, args.rows, args.depth), weights, args.depth);
    gemm.template store<FUSES_ACTIVATE>();
}

BC_FORWARD_KERNELS(BC_DEFINE_GEMM)
