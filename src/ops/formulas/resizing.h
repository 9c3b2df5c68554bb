/* Up-sampling along one axis. Pixels are squares, and values lie at their centres. Compiles as C and as CUDA. */
#pragma once

#include "ops/formulas/augment.h"

typedef struct {
    int32_t neighbour;
    float share; /* of the neighbour; the rest is the pixel's own */
} bc_blend;

/* Output number `phase` of the `size` that lie on input `pixel` leans towards the neighbour on its side, if any. */
BC_INLINE bc_blend bc_up_sampling_blend(int32_t pixel, int32_t phase, int32_t size, int32_t extent) {
    int32_t lean = 2 * phase + 1 - size, neighbour = pixel + (lean > 0) - (lean < 0);
    bool inside = neighbour >= 0 && neighbour < extent;
    bc_blend blend = {inside ? neighbour : pixel, inside ? (float)(lean < 0 ? -lean : lean) / (float)(2 * size) : 0.0f};
    return blend;
}

/* The outputs that read an input pixel, counted from the first of its own. */
typedef struct {
    int32_t first, end;
    bool first_pixel, last_pixel;
    int32_t size;
    float slope; /* of the weights, per half an output pixel */
} bc_readers;

BC_INLINE bc_readers bc_up_sampling_readers(int32_t pixel, int32_t size, int32_t extent, bool bilinear) {
    bool first = pixel == 0, last = pixel == extent - 1;
    int32_t reach = bilinear ? size / 2 : 0;
    bc_readers readers = {
        first ? 0 : -reach, last ? size : size + reach, first, last, size, bilinear ? 0.5f / (float)size : 0.0f};
    return readers;
}

BC_INLINE float bc_reader_weight(const bc_readers *readers, int32_t reader) {
    int32_t lean = 2 * reader + 1 - readers->size;
    bool alone = lean < 0 ? readers->first_pixel : readers->last_pixel;
    return alone ? 1.0f : 1.0f - (float)(lean < 0 ? -lean : lean) * readers->slope;
}

BC_INLINE float bc_mix(float own, float other, float share) {
    return own * (1.0f - share) + other * share;
}
