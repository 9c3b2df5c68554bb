/* Augmentation that changes values and moves nothing. Compiles as C and as CUDA. */
#pragma once

#include "ops/formulas/draws.h"

typedef struct {
    float contrast, brightness;
} bc_tone;

BC_INLINE bc_tone bc_draw_tone(const bc_retouch *retouch, bc_random_key key) {
    bc_tone tone = {bc_draw(retouch->contrast, key, 0), bc_draw(retouch->brightness, key, 1)};
    return tone;
}

BC_INLINE float bc_retouched(float x, float mean, bc_tone tone, bc_interval range) {
    return bc_clip((x - mean) * tone.contrast + (mean + tone.brightness), range.low, range.high);
}

/* The pixels from `first` up to `end`. */
typedef struct {
    int32_t first, end;
} bc_side;

/* Each side of the rectangle is the root of a share of the area, drawn on its own, and lies anywhere that it fits. */
BC_INLINE bc_side bc_draw_side(bc_interval area, int32_t extent, bc_random_key key, uint32_t index) {
    float share = sqrtf(bc_draw(area, key, index)), pixels = (float)extent;
    float start = bc_random_uniform(key, index + 1) * fmaf(-share, pixels, pixels);
    int32_t end = -bc_floor(-fmaf(share, pixels, start));
    bc_side side = {-bc_floor(-start), end < extent ? end : extent};
    return side;
}

typedef struct {
    bc_side rows, columns; /* no rows where the sample is spared */
} bc_rectangle;

BC_INLINE bc_rectangle bc_draw_rectangle(const bc_erasing *erasing, bc_random_key key) {
    bc_rectangle rectangle = {bc_draw_side(erasing->area, erasing->images.h, key, 2),
                              bc_draw_side(erasing->area, erasing->images.w, key, 4)};
    if (bc_random_uniform(key, 1) >= bc_draw(erasing->probability, key, 0))
        rectangle.rows.end = 0;
    return rectangle;
}

BC_INLINE bc_random_key bc_noise_key(bc_random_key sample_key) {
    return bc_random_split(sample_key, 0);
}

/* Box and Muller's normal number. */
BC_INLINE float bc_erasing_noise(bc_interval range, bc_random_key noise_key, uint32_t element) {
    float radius = sqrtf(-2.0f * log1pf(-bc_random_uniform(noise_key, 2 * element)));
    float normal = radius * bc_sine_of_turns(bc_random_uniform(noise_key, 2 * element + 1));
    return bc_clip(normal * range.high, range.low, range.high);
}
