/* A window sliding over channels-last images: the geometry of convolution and pooling. Compiles as C and as CUDA. */
#pragma once

#include "base/portable.h"

/* Tap (r, s) of output pixel (y, x) reads input row y * stride_h + r * dilation_h - pad_top, and likewise the column.
 * Whatever falls outside the image, on any side, is padding. */
typedef struct {
    int32_t n, h, w, c; /* the input */
    int32_t out_h, out_w;
    int32_t size_h, size_w;
    int32_t stride_h, stride_w;
    int32_t dilation_h, dilation_w; /* always 1 in pooling */
    int32_t pad_top, pad_left;
} bc_window;

/* Weights are [filters][size_h][size_w][c / groups] and the output is [n][out_h][out_w][filters]. Channels and filters
 * are cut into `groups` equal runs, and a filter reads only its own group's. A dense layer is a 1x1 convolution of
 * n 1x1 images. */
typedef struct {
    bc_window window;
    int32_t filters, groups;
} bc_conv;

/* Every window holds at least one real pixel. Padding never wins a maximum. */
typedef struct {
    bc_window window;
    int32_t counts_padding; /* an average divides by the whole window, and not only by its real pixels */
} bc_pooling;

/* The first of equal values wins, and NaN beats everything so that pooling cannot hide it. */
BC_INLINE bool bc_beats(float value, float best) {
    return value > best || value != value;
}

/* How many of the `size` positions from `start` on lie inside [0, extent). */
BC_INLINE int32_t bc_overlap(int32_t start, int32_t size, int32_t extent) {
    return (start + size < extent ? start + size : extent) - (start > 0 ? start : 0);
}

BC_INLINE float bc_average_divisor(const bc_pooling *pooling, int32_t y, int32_t x) {
    const bc_window *w = &pooling->window;
    if (pooling->counts_padding)
        return (float)(w->size_h * w->size_w);
    return (float)(bc_overlap(y * w->stride_h - w->pad_top, w->size_h, w->h) *
                   bc_overlap(x * w->stride_w - w->pad_left, w->size_w, w->w));
}
