/* The list of every kernel. The .cu files expand it into entry points and the host expands it into its table.
 * Compiles as C and as CUDA. */
#pragma once

enum {
    BC_BLOCK_THREADS = 256, /* of every kernel but the convolutions */
    BC_GEMM_THREADS = 128,
    BC_GEMM_STEP_BYTES = 64, /* how far along K one turn of the main loop goes */
    BC_MASKED_TAPS = 31,     /* the most rows and columns, together, of a window whose pixels are copied in chunks */
    BC_TRANSPOSE_TILE = 32,  /* the side of the square that one block turns */
};

typedef enum { BC_PASS_forward, BC_PASS_data_gradient, BC_PASS_weight_gradient } bc_pass;
typedef enum { BC_MATH_fp32, BC_MATH_tf32, BC_MATH_fp16, BC_MATH_bf16 } bc_math;

#define BC_AMPERE 80 /* code for older architectures holds no tf32 or bf16 kernel */

/* clang-format off */

/* A family is one .cu file, which becomes one fatbin. */
#define BC_FAMILIES(X) X(forward) X(data_gradient) X(weight_gradient) X(pooling) X(pointwise) X(training)

/* X(family, name, argument struct, device function) */
#define BC_POOLING_KERNELS(X) \
    X(pooling, max_pool_by1,              bc_pool_args, pool<Maximum<1>>) \
    X(pooling, max_pool_by4,              bc_pool_args, pool<Maximum<4>>) \
    X(pooling, average_pool_by1,          bc_pool_args, pool<Average<1>>) \
    X(pooling, average_pool_by4,          bc_pool_args, pool<Average<4>>) \
    X(pooling, max_pool_gradient_by1,     bc_pool_args, pool_gradient<Maximum<1>>) \
    X(pooling, max_pool_gradient_by4,     bc_pool_args, pool_gradient<Maximum<4>>) \
    X(pooling, average_pool_gradient_by1, bc_pool_args, pool_gradient<Average<1>>) \
    X(pooling, average_pool_gradient_by4, bc_pool_args, pool_gradient<Average<4>>)

#define BC_POINTWISE_KERNELS(X) \
    X(pointwise, activation, bc_activation_args, activation) \
    X(pointwise, rescale,    bc_rescale_args,    rescale) \
    X(pointwise, dropout,    bc_dropout_args,    dropout) \
    X(pointwise, transpose,  bc_transpose_args,  transpose) \
    X(pointwise, add_splits, bc_splits_args,     add_splits)

#define BC_TRAINING_KERNELS(X) \
    X(training, softmax,          bc_softmax_args, softmax) \
    X(training, softmax_gradient, bc_softmax_args, softmax_gradient) \
    X(training, categorical_loss, bc_loss_args,    categorical_loss) \
    X(training, element_loss,     bc_loss_args,    element_loss) \
    X(training, finish_loss,      bc_loss_args,    finish_loss) \
    X(training, squared_norm,     bc_norm_args,    squared_norm) \
    X(training, finish_norm,      bc_norm_args,    finish_norm) \
    X(training, update,           bc_update_args,  update) \
    X(training, advance,          bc_advance_args, advance)

#define BC_PLAIN_KERNELS(X) BC_POOLING_KERNELS(X) BC_POINTWISE_KERNELS(X) BC_TRAINING_KERNELS(X)

/* X(pass, math, tile rows, tile columns, warps down the tile, elements per copy, blocks that fit on an SM)
 * Rows are pixels and columns are filters (forward) or channels (data gradient). */
#define BC_PIXEL_TILES(X, pass, math) \
    X(pass, math, 128, 64, 2, 4, 2) \
    X(pass, math, 128, 32, 4, 4, 3) \
    X(pass, math, 128, 16, 4, 4, 3) \
    X(pass, math,  64, 64, 2, 4, 3) \
    X(pass, math,  32, 64, 1, 4, 4) \
    X(pass, math,  64, 64, 2, 1, 3) \
    X(pass, math, 128, 32, 4, 1, 3) \
    X(pass, math, 128, 16, 4, 1, 3) \
    X(pass, math,  32, 64, 1, 1, 4)

/* Rows are filters and columns are the weights of one filter. */
#define BC_FILTER_TILES(X, pass, math) \
    X(pass, math, 64, 128, 2, 4, 2) \
    X(pass, math, 64,  64, 2, 4, 3) \
    X(pass, math, 32,  64, 1, 4, 4) \
    X(pass, math, 16,  64, 1, 4, 4) \
    X(pass, math, 64,  64, 2, 1, 3) \
    X(pass, math, 32,  64, 1, 1, 4) \
    X(pass, math, 32,  32, 2, 1, 4) \
    X(pass, math, 16,  64, 1, 1, 4)

/* The same two in 16 bits, where a warp's part of the tile is at least 32 x 32. */
#define BC_PIXEL_TILES_16(X, pass, math) \
    X(pass, math, 128, 128, 2, 8, 2) \
    X(pass, math, 128,  64, 2, 8, 2) \
    X(pass, math, 128,  32, 4, 8, 3) \
    X(pass, math,  64,  64, 2, 8, 3) \
    X(pass, math,  64,  64, 2, 1, 3)

#define BC_FILTER_TILES_16(X, pass, math) \
    X(pass, math, 128, 128, 2, 8, 2) \
    X(pass, math,  64, 128, 2, 8, 2) \
    X(pass, math,  32, 128, 1, 8, 3) \
    X(pass, math,  64,  64, 2, 8, 3) \
    X(pass, math,  64,  64, 2, 1, 3)

/* Only tensor cores leave enough registers for the largest tile. */
#define BC_PASS_KERNELS(X, pass, TILES) \
    TILES(X, pass, fp32) X(pass, tf32, 128, 128, 2, 4, 2) TILES(X, pass, tf32) \
    TILES##_16(X, pass, fp16) TILES##_16(X, pass, bf16)

#define BC_FORWARD_KERNELS(X)         BC_PASS_KERNELS(X, forward,         BC_PIXEL_TILES)
#define BC_DATA_GRADIENT_KERNELS(X)   BC_PASS_KERNELS(X, data_gradient,   BC_PIXEL_TILES)
#define BC_WEIGHT_GRADIENT_KERNELS(X) BC_PASS_KERNELS(X, weight_gradient, BC_FILTER_TILES)

#define BC_GEMM_KERNELS(X) BC_FORWARD_KERNELS(X) BC_DATA_GRADIENT_KERNELS(X) BC_WEIGHT_GRADIENT_KERNELS(X)

/* clang-format on */

/* Such as bc_forward_tf32_128x64_by4. */
#define BC_GEMM_NAME(pass, math, rows, columns, width) bc_##pass##_##math##_##rows##x##columns##_by##width
