/* Which pixels meet in a depthwise convolution. Compiles as C and as CUDA.
 *
 * Forwards, a kernel owns pixels of y and its sources are pixels of x. Backwards, it owns dx and its sources are dy. */
#pragma once

#include "ops/formulas/window.h"

/* Along one axis: the source that tap `tap` pairs with the owned position `own`, or -1 if there is none. */
BC_INLINE int32_t bc_source_along(bool backward, int32_t own, int32_t tap, int32_t stride, int32_t dilation,
                                  int32_t pad, int32_t sources) {
    int32_t source = backward ? own + pad - tap * dilation : own * stride + tap * dilation - pad;
    if (backward && stride > 1)
        source = source >= 0 && source % stride == 0 ? source / stride : -1;
    return source >= 0 && source < sources ? source : -1;
}

BC_INLINE int32_t bc_source_height(const bc_window *w, bool backward) {
    return backward ? w->out_h : w->h;
}

BC_INLINE int32_t bc_source_width(const bc_window *w, bool backward) {
    return backward ? w->out_w : w->w;
}

BC_INLINE int32_t bc_own_height(const bc_window *w, bool backward) {
    return bc_source_height(w, !backward);
}

BC_INLINE int32_t bc_own_width(const bc_window *w, bool backward) {
    return bc_source_width(w, !backward);
}

BC_INLINE int32_t bc_source_row(const bc_window *w, bool backward, int32_t y, int32_t r) {
    return bc_source_along(backward, y, r, w->stride_h, w->dilation_h, w->pad_top, bc_source_height(w, backward));
}

BC_INLINE int32_t bc_source_column(const bc_window *w, bool backward, int32_t x, int32_t s) {
    return bc_source_along(backward, x, s, w->stride_w, w->dilation_w, w->pad_left, bc_source_width(w, backward));
}

/* The usual windows are worked on a segment of a row at a time: eight columns of the input, and the outputs that go
 * with them. Each source is then loaded once for all the taps of a row that use it. Kernels make a bc_segment a
 * constant, so that what follows is worked out by the compiler and the sums stay in registers. */
typedef struct {
    int32_t size, stride; /* the window's width, and both its strides */
    bool backward;
} bc_segment;

enum { BC_SEGMENT_COLUMNS = 8, BC_WIDEST_SEGMENT_WINDOW = 5 };

BC_INLINE bool bc_suits_segments(const bc_conv *conv) {
    const bc_window *w = &conv->window;
    return conv->filters == w->c && (w->size_w == 3 || w->size_w == 5) && w->dilation_w == 1 &&
           w->stride_h == w->stride_w && w->stride_w <= 2;
}

BC_INLINE int32_t bc_segment_length(bc_segment g) {
    return g.backward ? BC_SEGMENT_COLUMNS : BC_SEGMENT_COLUMNS / g.stride;
}

/* Backwards, the windows that begin to the left of a segment and reach into it. */
BC_INLINE int32_t bc_segment_reach(bc_segment g) {
    return (g.size - 1) / g.stride;
}

BC_INLINE int32_t bc_segment_sources(bc_segment g) {
    return g.backward ? bc_segment_reach(g) + BC_SEGMENT_COLUMNS / g.stride : BC_SEGMENT_COLUMNS - g.stride + g.size;
}

/* The place in a segment that its source number `source` serves through tap `s`, or -1. */
BC_INLINE int32_t bc_segment_place(bc_segment g, int32_t source, int32_t s) {
    int32_t place = g.backward                     ? (source - bc_segment_reach(g)) * g.stride + s
                    : (source - s) % g.stride == 0 ? (source - s) / g.stride
                                                   : -1;
    return place >= 0 && place < bc_segment_length(g) ? place : -1;
}

/* The first owned column of a row's segment number `k`. Backwards it is where a window begins, perhaps in the padding.
 */
BC_INLINE int32_t bc_segment_start(bc_segment g, const bc_window *w, int32_t k) {
    return k * bc_segment_length(g) - (g.backward ? w->pad_left % g.stride : 0);
}

BC_INLINE int32_t bc_segment_first_source(bc_segment g, const bc_window *w, int32_t start) {
    return g.backward ? (start + w->pad_left) / g.stride - bc_segment_reach(g) : start * g.stride - w->pad_left;
}

/* bc_source_row, with a stride that the compiler knows. */
BC_INLINE int32_t bc_segment_source_row(bc_segment g, const bc_window *w, int32_t y, int32_t r) {
    return bc_source_along(g.backward, y, r, g.stride, w->dilation_h, w->pad_top, bc_source_height(w, g.backward));
}

BC_INLINE int32_t bc_segments_in_row(bc_segment g, const bc_window *w) {
    return (int32_t)bc_ceil_div(bc_own_width(w, g.backward) - bc_segment_start(g, w, 0), bc_segment_length(g));
}
