/* What each kernel is given: one struct of fixed-width fields, so that C and CUDA lay it out alike. Addresses are
 * device pointers, and 0 stands for an operand that is absent. Compiles as C and as CUDA. */
#pragma once

#include "base/dtype.h"
#include "ops/formulas/loss.h"
#include "ops/formulas/optimizer.h"
#include "ops/formulas/window.h"

/* A card has no instruction that divides integers. Multiplying by a reciprocal that the host prepared, and shifting,
 * takes two, and is exact for every dividend below 2^31 (Granlund and Montgomery's method). */
typedef struct {
    uint32_t value, negated, multiplier, shift;
} bc_divisor;

/* `value` is from 1 to INT32_MAX. */
static inline bc_divisor bc_divisor_of(int64_t value) {
    uint32_t shift = 31;
    while (((int64_t)1 << (shift - 31)) < value)
        shift++;
    bc_divisor divisor = {(uint32_t)value, (uint32_t)-value, (uint32_t)bc_ceil_div((int64_t)1 << shift, value), shift};
    return divisor;
}

BC_INLINE uint32_t bc_quotient(uint32_t dividend, bc_divisor divisor) {
    return (uint32_t)((uint64_t)dividend * divisor.multiplier >> divisor.shift);
}

/* Where results go, and what happens to them on the way. */
typedef struct {
    uint64_t to;
    uint64_t bias;  /* a float per column */
    uint64_t saved; /* of BC_EPILOGUE_DERIVATIVE; laid out like `to` */
    uint32_t type;  /* the bc_dtype of `to` and `saved` */
    bc_epilogue epilogue;
} bc_destination;

/* One axis of a data gradient. The pixels whose positions are equal modulo the stride form a phase: they all meet the
 * same taps, every `tap_step`-th one, and from one such tap to the next the output pixel moves back by `pixel_step`. */
typedef struct {
    bc_divisor stride, phases, tap_step;
    uint32_t pixel_step;
} bc_phase_axis;

/* C[rows][columns] = A B, where the pass says what A and B are. */
typedef struct {
    uint64_t a, b;
    int32_t element_bytes; /* of both */
    bc_destination c;
    uint64_t bias_gradient;
    bc_conv conv;
    uint32_t rows, columns, depth; /* in a data gradient, of the largest phase */
    bc_divisor column_tiles;
    uint32_t steps_per_split;  /* block row y of the grid sums over the y-th run of this many steps, */
    uint32_t split_stride;     /* and stores this many floats after the one before it */
    bc_divisor grid_h, grid_w; /* the pixels of one image at which patches are taken */
    bc_divisor channels;       /* of the image that they are taken from */
    bc_divisor taps_w[2];      /* across one patch; and in the phases that have one less */
    bc_phase_axis down, across;
} bc_gemm_args;

/* Each split holds `count` floats for `sum`, then `tail_count` for `tail`. */
typedef struct {
    uint64_t splits, tail;
    bc_destination sum;
    uint32_t split_count, split_stride, count, tail_count;
    bc_divisor columns;
    uint32_t sharers; /* threads per element: a power of two */
} bc_splits_args;

typedef struct {
    uint64_t from, winners;
    bc_destination result;
    bc_pooling pooling;
    uint32_t wide_winners;   /* they are i32, not u8 */
    uint32_t count;          /* of channel groups in the result */
    bc_divisor groups, w, h; /* the result's shape */
    bc_divisor stride_h, stride_w;
    uint32_t sharers; /* threads per window: a power of two */
} bc_pool_args;

typedef struct {
    uint64_t from;
    bc_destination result;
    uint32_t count;
} bc_activation_args;

typedef struct {
    uint64_t from, to;
    uint32_t count, from_bytes;
    float scale, offset;
} bc_rescale_args;

typedef struct {
    uint64_t from, to, state;
    bc_dropout dropout;
    uint32_t count;
    bc_divisor sample_count;
} bc_dropout_args;

typedef struct {
    uint64_t from, to;
    uint32_t rows, columns;
    bc_divisor row_tiles, column_tiles;
} bc_transpose_args;

typedef struct {
    uint64_t from, to;
    uint64_t probabilities; /* the gradient's second input */
    uint32_t rows, columns;
    uint32_t team; /* threads per row: a power of two */
} bc_softmax_args;

typedef struct {
    double loss, correct;
} bc_loss_sums;

typedef struct {
    uint64_t outputs, targets, gradient, totals;
    uint64_t partials; /* a bc_loss_sums per block, unless there is only one block */
    bc_loss loss;
    uint32_t classes; /* targets are one i32 per row */
    bc_divisor columns;
    uint32_t team, blocks;
} bc_loss_args;

typedef struct {
    uint64_t from, to;
    uint64_t partials; /* a double per block, unless there is only one block */
    uint64_t count;
    uint32_t blocks;
} bc_norm_args;

typedef struct {
    uint64_t gradients, state, squared_norm, decays, weights, slots;
    uint64_t count;
    bc_optimizer optimizer;
} bc_update_args;

typedef struct {
    uint64_t state;
    uint32_t samples;
} bc_advance_args;
