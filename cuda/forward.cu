/* Convolution, and with it dense layers. */
#include "gemm/gemm.cuh"

/* Math:    y[pixel][f] = activation(bias[f] + sum over (r, s, c) of patch[pixel][r, s, c] * weights[f][r, s, c]).
 * Mapping: a block owns a tile of pixels by filters, and one split of the sum. Both operands are K-major.
 * Limit:   arithmetic on wide layers; with few filters, the copies of the patches.
 * Needs:   channels a multiple of WIDTH; unless that is 1, a layer that can_copy_chunks accepts. */
template <bc_math MATH, class Tile, int WIDTH> BC_DEVICE void forward(const bc_gemm_args &args) {
    Gemm<MATH, Tile, WIDTH, KMajor, KMajor> gemm(args);
    gemm.multiply(PatchesOfTile<WIDTH>(input_patches(args, args.a)), Matrix{args.b, args.depth}, args.depth);
    gemm.template store<FUSES_ACTIVATE, Element<MATH>>();
}

BC_FORWARD_KERNELS(BC_DEFINE_GEMM)
