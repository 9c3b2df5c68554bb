/* Geometric augmentation: drawing a sample's maps, and tracing a pixel back through them. Whole coordinates are the
 * centres of pixels. Compiles as C and as CUDA. */
#pragma once

#include "ops/formulas/draws.h"

BC_INLINE float bc_round_to_pixel(float x) {
    return (float)bc_floor(x + 0.5f);
}

/* Each whole number of the interval is as likely as any other. */
BC_INLINE float bc_draw_whole(bc_interval from, bc_random_key key, uint32_t index) {
    uint32_t choices = (uint32_t)(from.high - from.low) + 1;
    return from.low + (float)(uint32_t)((uint64_t)bc_random_bits(key, index) * choices >> 32);
}

/* A move in the image's pixels, counted from the middles of its input and of its output. */
BC_INLINE bc_pixel_map bc_draw_move(const bc_move *move, bc_random_key key) {
    bc_pixel_map map = {1, 0, 0, 0, 1, 0};
    float of_rows = bc_draw(move->rows, key, 0), of_columns = bc_draw(move->columns, key, 1);
    if (move->kind == BC_FLIP) {
        map.yy = bc_random_uniform(key, 0) < move->rows.high ? -1.0f : 1.0f;
        map.xx = bc_random_uniform(key, 1) < move->columns.high ? -1.0f : 1.0f;
    } else if (move->kind == BC_CROP) {
        map.y0 = bc_draw_whole(move->rows, key, 0) - 0.5f * (float)(move->h - move->out_h);
        map.x0 = bc_draw_whole(move->columns, key, 1) - 0.5f * (float)(move->w - move->out_w);
    } else if (move->kind == BC_SHIFT || move->kind == BC_SHIFT_WHOLE) {
        map.y0 = move->kind == BC_SHIFT ? -of_rows : bc_round_to_pixel(-of_rows);
        map.x0 = move->kind == BC_SHIFT ? -of_columns : bc_round_to_pixel(-of_columns);
    } else if (move->kind == BC_ROTATE) {
        map.xx = map.yy = bc_sine_of_turns(0.25f - of_rows);
        map.yx = bc_sine_of_turns(of_rows);
        map.xy = -map.yx;
    } else {
        map.yy = of_rows;
        map.xx = move->kind == BC_ZOOM ? of_columns : of_rows;
    }
    return map;
}

BC_INLINE float bc_middle(int32_t extent, float scale) {
    return 0.5f * (bc_round_to_pixel((float)extent * scale) - 1.0f);
}

/* The same in the pixels of the grid, counted from its corner. */
BC_INLINE bc_pixel_map bc_draw_map(const bc_move *move, float scale_h, float scale_w, const bc_step_state *state,
                                   uint32_t sample) {
    bc_pixel_map map = bc_draw_move(move, bc_sample_key(move->key, state, sample));
    float out_x = bc_middle(move->out_w, scale_w), out_y = bc_middle(move->out_h, scale_h);
    map.xy *= scale_w / scale_h;
    map.yx *= scale_h / scale_w;
    map.x0 = map.x0 * scale_w + (bc_middle(move->w, scale_w) - map.xx * out_x - map.xy * out_y);
    map.y0 = map.y0 * scale_h + (bc_middle(move->h, scale_h) - map.yx * out_x - map.yy * out_y);
    return map;
}

/* The map of stage `k`, among those of one sample. */
BC_INLINE bc_pixel_map bc_stage_map(const bc_warp *warp, const bc_pixel_map *maps, int k) {
    bc_pixel_map map = maps[warp->reversed ? warp->count - 1 - k : k];
    if (warp->reversed) {
        map.x0 *= -map.xx;
        map.y0 *= -map.yy;
    }
    return map;
}

/* Brings a coordinate into [0, extent - 1], or for a wrap into [0, extent). */
BC_INLINE float bc_fold(bc_fill fill, float x, float extent) {
    if (fill == BC_FILL_WRAP) {
        x -= extent * (float)bc_floor(x / extent);
        return x > 0.0f && x < extent ? x : 0.0f;
    }
    if (fill == BC_FILL_REFLECT) {
        x -= 2.0f * extent * (float)bc_floor((x + 0.5f + extent) / (2.0f * extent));
        x = x < -0.5f ? -1.0f - x : x;
    }
    return bc_clip(x, 0.0f, extent - 1.0f);
}

/* How much of what is seen at a coordinate is the image, and not the constant round it. */
BC_INLINE float bc_coverage(float x, float extent, bool nearest) {
    float from_start = x + 1.0f, from_end = extent - x;
    float inside = from_start >= 0.5f && from_end > 0.5f ? 1.0f : 0.0f;
    return nearest ? inside : bc_clip(from_start < from_end ? from_start : from_end, 0.0f, 1.0f);
}

/* A pixel on its way back: its value is `filled` plus `weight` times the image at (x, y). */
typedef struct {
    float x, y, weight, filled;
} bc_trace;

BC_INLINE void bc_trace_back(bc_trace *trace, const bc_pixel_map *map, const bc_warp_stage *stage, bool nearest) {
    float x = map->xx * trace->x + (map->xy * trace->y + map->x0), w = (float)stage->w;
    float y = map->yx * trace->x + (map->yy * trace->y + map->y0), h = (float)stage->h;
    x = stage->rounds ? bc_round_to_pixel(x) : x;
    y = stage->rounds ? bc_round_to_pixel(y) : y;
    if (stage->fill == BC_FILL_CONSTANT) {
        float coverage = bc_coverage(x, w, nearest) * bc_coverage(y, h, nearest);
        trace->filled += trace->weight * (1.0f - coverage) * stage->fill_value;
        trace->weight *= coverage;
    }
    trace->x = bc_fold((bc_fill)stage->fill, x, w);
    trace->y = bc_fold((bc_fill)stage->fill, y, h);
}

/* The pixels on either side of a folded coordinate. Only a wrap gets past the last one. */
typedef struct {
    int32_t first, second;
    float share; /* of the second */
} bc_taps;

BC_INLINE bc_taps bc_taps_at(float x, int32_t extent, bool nearest) {
    int32_t first = (int32_t)(nearest ? x + 0.5f : x);
    float share = nearest ? 0.0f : x - (float)first;
    int32_t second = first + (share > 0.0f);
    bc_taps taps = {first < extent ? first : 0, second < extent ? second : 0, share};
    return taps;
}

/* Where only the constant is seen, not even a NaN at the image's edge counts. */
BC_INLINE float bc_traced_value(float weight, float filled, float image) {
    return weight > 0.0f ? weight * image + filled : filled;
}
