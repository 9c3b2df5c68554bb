/* The kernels of depthwise.cu. Compiles as C and as CUDA. */
#pragma once

#include "arguments.h"
#include "ops/formulas/depthwise.h"

enum { BC_SEGMENT_CHANNELS = 4 }; /* that a thread owns of a segment */

/* A piece is a segment of a row in the kernels for the usual windows, and one pixel in the others. A group is the
 * neighbouring channels that one thread owns. */
typedef struct {
    uint32_t count; /* in the whole batch */
    bc_divisor in_row, rows;
} bc_pieces;

typedef struct {
    uint64_t from, weights;
    uint64_t moments; /* partials, a part for each block along the pieces */
    bc_destination result;
    bc_conv conv;
    bc_pieces pieces;
    bc_divisor tiles;      /* across the channels, each of `tile_groups` groups */
    bc_divisor multiplier; /* filters per input channel */
    uint32_t tile_groups;  /* a power of two */
} bc_depthwise_args;

/* Each split leaves the weights' gradient in `partials`, and then the bias's if `with_bias`. */
typedef struct {
    uint64_t dy, x, partials;
    bc_conv conv;
    bc_pieces pieces;
    bc_divisor tile_groups, taps, splits; /* how threads are numbered, fastest first; then comes the tile */
    bc_divisor multiplier;
    uint32_t type, with_bias;
} bc_depthwise_weight_args;

/* clang-format off */
#define BC_DEPTHWISE_KERNELS(X) \
    X(depthwise, depthwise_size3_stride1,    bc_depthwise_args,        (convolve_segments<3, 1, false>)) \
    X(depthwise, depthwise_size3_stride2,    bc_depthwise_args,        (convolve_segments<3, 2, false>)) \
    X(depthwise, depthwise_size5_stride1,    bc_depthwise_args,        (convolve_segments<5, 1, false>)) \
    X(depthwise, depthwise_size5_stride2,    bc_depthwise_args,        (convolve_segments<5, 2, false>)) \
    X(depthwise, depthwise_by1,              bc_depthwise_args,        (convolve_pixels<1, false>)) \
    X(depthwise, depthwise_by4,              bc_depthwise_args,        (convolve_pixels<4, false>)) \
    X(depthwise, depthwise_dx_size3_stride1, bc_depthwise_args,        (convolve_segments<3, 1, true>)) \
    X(depthwise, depthwise_dx_size3_stride2, bc_depthwise_args,        (convolve_segments<3, 2, true>)) \
    X(depthwise, depthwise_dx_size5_stride1, bc_depthwise_args,        (convolve_segments<5, 1, true>)) \
    X(depthwise, depthwise_dx_size5_stride2, bc_depthwise_args,        (convolve_segments<5, 2, true>)) \
    X(depthwise, depthwise_dx_by1,           bc_depthwise_args,        (convolve_pixels<1, true>)) \
    X(depthwise, depthwise_dx_by4,           bc_depthwise_args,        (convolve_pixels<4, true>)) \
    X(depthwise, depthwise_dw_size3_stride1, bc_depthwise_weight_args, (correlate_segments<3, 1>)) \
    X(depthwise, depthwise_dw_size3_stride2, bc_depthwise_weight_args, (correlate_segments<3, 2>)) \
    X(depthwise, depthwise_dw_size5_stride1, bc_depthwise_weight_args, (correlate_segments<5, 1>)) \
    X(depthwise, depthwise_dw_size5_stride2, bc_depthwise_weight_args, (correlate_segments<5, 2>)) \
    X(depthwise, depthwise_dw_by1,           bc_depthwise_weight_args, correlate_pixels<1>) \
    X(depthwise, depthwise_dw_by4,           bc_depthwise_weight_args, correlate_pixels<4>)
/* clang-format on */

#define BC_DEPTHWISE_ARGUMENTS                                                                                         \
    bc_depthwise_args depthwise;                                                                                       \
    bc_depthwise_weight_args depthwise_weights;
