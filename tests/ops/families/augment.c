#include "ops/numbers.h"
#include "ops/trials.h"

/* Marks a warp whose maps only flip, crop and pad, and which therefore has a gradient. */
static const bool whole_pixels = true;

/* clang-format off */
#define KEY {12345, 678}
#define UP(n, h, w, c, ...) .op = BC_OP_UP_SAMPLE, .count = (n) * (h) * (w) * (c), .as.augment.up_sampling = {{n, h, w, c}, __VA_ARGS__}
#define PAD(n, h, w, c, ...) .op = BC_OP_PAD, .count = (n) * (h) * (w) * (c), .as.augment.padding = {{n, h, w, c}, __VA_ARGS__}, .exact = true
#define DROP(n, h, w, c, rate) .op = BC_OP_SPATIAL_DROPOUT, .count = (n) * (h) * (w) * (c), .as.augment.spatial_dropout = {{n, h, w, c}, KEY, rate}
#define RETOUCH(n, h, w, c, ...) .op = BC_OP_RETOUCH, .count = (n) * (h) * (w) * (c), .as.augment.retouch = {{n, h, w, c}, KEY, __VA_ARGS__}
#define ERASE(n, h, w, c, ...) .op = BC_OP_ERASE, .count = (n) * (h) * (w) * (c), .as.augment.erasing = {{n, h, w, c}, KEY, __VA_ARGS__}
#define MAPS(...) .op = BC_OP_DRAW_MAPS, .as.augment.moves = {__VA_ARGS__}
#define WARP(n, h, w, c, ...) .op = BC_OP_WARP, .as.augment.warp = {.out = {n, h, w, c}, __VA_ARGS__}
#define STAGE(rows, columns, mode, ...) {.h = (rows), .w = (columns), .fill = BC_FILL_##mode, __VA_ARGS__}
#define ONE_STAGE(n, h, w, c, ...) WARP(n, h, w, c, .count = 1, .stages = {STAGE(h, w, __VA_ARGS__)})
#define FLIP_CROP_SHIFT {{1, 2}, BC_FLIP, 36, 40, 36, 40, {0, 0.5f}, {0, 0.5f}}, \
                        {{3, 4}, BC_CROP, 36, 40, 32, 28, {0, 4}, {0, 12}}, \
                        {{5, 6}, BC_SHIFT_WHOLE, 32, 28, 32, 28, {-3.2f, 3.2f}, {-1, 7.5f}}
#define SHIFT_ROTATE_ZOOM {{7, 8}, BC_SHIFT, 30, 42, 30, 42, {-3, 3}, {1, 9}}, \
                          {{9, 1}, BC_ROTATE, 30, 42, 30, 42, {-1, 1}, {0, 0}}, \
                          {{2, 3}, BC_ZOOM, 30, 42, 30, 42, {0.5f, 2}, {0.9f, 1}}, \
                          {{4, 5}, BC_ZOOM_EVENLY, 30, 42, 30, 42, {0.7f, 1.3f}, {1, 1}}

static const bc_case cases[] = {
    {"up-sample: nearest", UP(2, 5, 7, 20, 2, 2, false)},
    {"up-sample: nearest, odd sizes and channels", UP(3, 6, 5, 3, 3, 1, false)},
    {"up-sample: bilinear", UP(2, 5, 4, 12, 2, 2, true)},
    {"up-sample: bilinear, 3 by 5", UP(2, 3, 4, 5, 3, 5, true)},
    {"up-sample: bilinear, from one row", UP(2, 1, 9, 17, 4, 1, true)},
    {"pad: on every side", PAD(3, 5, 6, 12, 9, 9, 1, 2)},
    {"pad: one channel, below and to the right", PAD(3, 11, 9, 1, 12, 12, 0, 0)},

    {"spatial dropout: three channels, long rows", DROP(3, 3, 97, 3, 0.3f)},
    {"spatial dropout: whole vectors", DROP(5, 3, 2, 48, 0.5f)},
    {"spatial dropout: very many channels", DROP(2, 2, 1, 781, 0.5f)},

    {"retouch: brightness", RETOUCH(5, 7, 9, 1, {1, 1}, {-2, 2}, {-3, 3})},
    {"retouch: contrast", RETOUCH(3, 3, 97, 3, {0.5f, 1.5f}, {0, 0}, {-3, 200})},
    {"retouch: very many channels", RETOUCH(2, 2, 1, 772, {2, 2}, {1, 1}, {-5, 100})},
    {"erase: a colour", ERASE(7, 9, 11, 3, {0.5f, 1}, {0.02f, 0.6f}, {0, 255}, false, {7, 8, 9, 0}), .exact = true},
    {"erase: everything", ERASE(2, 3, 5, 8, {1, 1}, {1, 1}, {0, 255}, false, {2, 2, 2, 2}), .exact = true},
    {"erase: noise", ERASE(5, 8, 9, 5, {1, 1}, {0.2f, 0.6f}, {-3, 2}, true, {0})},

    {"maps: whole pixels", MAPS(261, 3, 1, 1, {FLIP_CROP_SHIFT}), .exact = true},
    {"maps: whole pixels, for other targets", MAPS(20, 3, 0.5f, 2, {FLIP_CROP_SHIFT}), .exact = true},
    {"maps: between pixels", MAPS(70, 4, 1, 1, {SHIFT_ROTATE_ZOOM})},
    {"maps: between pixels, for other targets", MAPS(20, 4, 2, 1.0f / 3, {SHIFT_ROTATE_ZOOM})},

    {"warp: reflect", ONE_STAGE(2, 17, 19, 1, REFLECT, .rounds = false)},
    {"warp: wrap", ONE_STAGE(3, 7, 6, 3, WRAP, .rounds = false)},
    {"warp: constant", ONE_STAGE(3, 6, 7, 8, CONSTANT, .fill_value = 5)},
    {"warp: nearest edge, one row", ONE_STAGE(4, 1, 15, 5, NEAREST, .rounds = false)},
    {"warp: a mask that wraps", WARP(3, 9, 11, 1, .count = 2, .nearest = true, .stages = {STAGE(9, 11, WRAP, .rounds = false), STAGE(9, 11, CONSTANT, .fill_value = 2)})},
    {"warp: a one-hot mask", WARP(3, 6, 5, 6, .count = 1, .nearest = true, .one_hot = true, .stages = {STAGE(6, 5, CONSTANT, .fill_value = 1)})},
    {"warp: two constants, a reflection and a rounding", WARP(4, 6, 7, 3, .count = 4, .stages = {
        STAGE(9, 8, CONSTANT, .fill_value = -3), STAGE(9, 8, REFLECT, .rounds = false), STAGE(6, 7, CONSTANT, .fill_value = 6), STAGE(6, 7, REFLECT, .rounds = true)})},
    {"warp: flips, crops and a padding", .more = &whole_pixels, WARP(5, 6, 5, 3, .count = 6, .nearest = true, .stages = {
        STAGE(7, 6, NEAREST, .rounds = false), STAGE(7, 6, CONSTANT, .rounds = false), STAGE(10, 9, NEAREST, .rounds = false),
        STAGE(8, 9, NEAREST, .rounds = false), STAGE(8, 6, NEAREST, .rounds = false), STAGE(6, 5, NEAREST, .rounds = false)})},
};
/* clang-format on */

static bool takes(const bc_case *op_case, bc_dtype type) {
    return type == BC_F32 || op_case->op != BC_OP_DRAW_MAPS;
}

/* Within +-spread. Halves leave nothing to round. */
static float coefficient(bc_rig *rig, bc_numbers numbers, double spread) {
    double value = spread * (2 * bc_rig_uniform(rig) - 1);
    return (float)(numbers == BC_WHOLE ? round(2 * value) / 2 : value);
}

static void flip_and_crop(bc_rig *rig, int in, int out, float *slope, float *start) {
    float corner = (float)round((in - out) * bc_rig_uniform(rig));
    *slope = bc_rig_uniform(rig) < 0.5 ? -1 : 1;
    *start = *slope < 0 ? corner + (float)(out - 1) : corner;
}

/* Maps of any slant that keep the middle in sight, and take the corners well outside. */
static bc_tensor *random_maps(const bc_subject *s, bc_numbers numbers) {
    const bc_warp *warp = &s->op_case->as.augment.warp;
    bc_rig *rig = s->rig;
    bc_tensor *tensor = bc_rig_input(rig, BC_F32, (int64_t)6 * warp->out.n * warp->count);
    bc_pixel_map *map = bc_rig_bytes(rig, tensor);
    for (int i = 0; i < warp->out.n * warp->count; i++, map++) {
        const bc_warp_stage *stage = &warp->stages[i % warp->count];
        bool last = (i + 1) % warp->count == 0;
        int out_h = last ? warp->out.h : stage[1].h, out_w = last ? warp->out.w : stage[1].w;
        if (s->op_case->more == &whole_pixels) {
            flip_and_crop(rig, stage->w, out_w, &map->xx, &map->x0);
            flip_and_crop(rig, stage->h, out_h, &map->yy, &map->y0);
            continue;
        }
        float *slopes[] = {&map->xx, &map->xy, &map->yx, &map->yy};
        for (int k = 0; k < BC_COUNT(slopes); k++)
            *slopes[k] = coefficient(rig, numbers, stage->fill == BC_FILL_CONSTANT ? 1.2 : 3);
        float x = floorf((float)out_w / 2), y = floorf((float)out_h / 2);
        map->x0 = (float)stage->w / 2 - map->xx * x - map->xy * y + coefficient(rig, numbers, 2);
        map->y0 = (float)stage->h / 2 - map->yx * x - map->yy * y + coefficient(rig, numbers, 2);
    }
    return tensor;
}

static bc_tensor *emit(const bc_subject *s, bc_trial t, bc_tensor *x) {
    bc_rig *rig = s->rig;
    bc_program *program = &rig->program;
    const bc_augment *as = &s->op_case->as.augment;
    switch (s->op_case->op) {
    case BC_OP_UP_SAMPLE:
        return bc_emit_up_sampling(program, as->up_sampling, x);
    case BC_OP_PAD:
        return bc_emit_padding(program, as->padding, x);
    case BC_OP_SPATIAL_DROPOUT:
        return bc_emit_spatial_dropout(program, as->spatial_dropout, x, rig->state);
    case BC_OP_WARP:
        return bc_emit_warp(program, &as->warp, x, random_maps(s, t.numbers));
    case BC_OP_ERASE:
        return bc_emit_erasing(program, as->erasing, x, rig->state);
    default:
        assert_int_equal(s->op_case->op, BC_OP_RETOUCH);
        bc_tensor *means = NULL;
        if (as->retouch.contrast.high != 1)
            means = bc_rig_fill(rig, bc_rig_input(rig, BC_F32, (int64_t)as->retouch.images.n * as->retouch.images.c),
                                t.numbers, 3);
        return bc_emit_retouch(program, as->retouch, x, rig->state, means);
    }
}

static bool is_power_of_two(int32_t size) {
    return (size & (size - 1)) == 0;
}

static bool leaves_nothing_to_round(const bc_case *c) {
    const bc_augment *as = &c->as.augment;
    switch (c->op) {
    case BC_OP_UP_SAMPLE:
        return !as->up_sampling.bilinear ||
               (is_power_of_two(as->up_sampling.size_h) && is_power_of_two(as->up_sampling.size_w));
    case BC_OP_SPATIAL_DROPOUT:
        return as->spatial_dropout.rate == 0.5f;
    case BC_OP_RETOUCH:
        return as->retouch.contrast.low == 2;
    default:
        return c->exact || c->op == BC_OP_WARP;
    }
}

static bool has_gradient(const bc_case *c) {
    return c->op == BC_OP_WARP ? c->more == &whole_pixels : c->op != BC_OP_RETOUCH;
}

/* A warp's input follows from its first stage. */
static bc_case with_count(const bc_case *op_case) {
    bc_case c = *op_case;
    const bc_warp *warp = &c.as.augment.warp;
    if (c.op == BC_OP_WARP)
        c.count = warp->out.n * warp->stages[0].h * warp->stages[0].w * warp->out.c;
    return c;
}

static void try_integers(const bc_subject *s, bc_dtype type, const char *name) {
    bc_rig_open(s->rig, s->target, name, s->seed);
    s->rig->exact = leaves_nothing_to_round(s->op_case);
    bc_tensor *x = bc_rig_input(s->rig, type, s->op_case->count);
    for (int64_t i = 0; i < x->count; i++)
        bc_element_set(type, bc_rig_bytes(s->rig, x), i, floor(256 * bc_rig_uniform(s->rig)));
    emit(s, (bc_trial){.numbers = BC_WHOLE}, x);
    bc_rig_check(s->rig);
}

static void try_exactly(const bc_subject *given) {
    const bc_case c = with_count(given->op_case);
    const bc_subject s = {given->rig, given->target, &c, given->seed};
    if (c.op == BC_OP_DRAW_MAPS) {
        bc_rig_open(s.rig, s.target, "draws", s.seed);
        s.rig->exact = c.exact;
        bc_emit_maps(&s.rig->program, &c.as.augment.moves, s.rig->state);
        bc_rig_check(s.rig);
        return;
    }
    bc_run_layer(
        &bc_augment_tests, &s,
        (bc_trial){"whole numbers", BC_WHOLE, .exact = leaves_nothing_to_round(&c), .backward = has_gradient(&c)});
    if (s.target->type == BC_F32 && (c.op == BC_OP_WARP || c.op == BC_OP_RETOUCH || c.op == BC_OP_ERASE))
        try_integers(&s, BC_U8, "bytes");
    if (s.target->type == BC_F32 && c.op == BC_OP_WARP && c.as.augment.warp.nearest && c.as.augment.warp.out.c == 1)
        try_integers(&s, BC_I32, "class numbers");
}

static void try_rounded(const bc_subject *given) {
    const bc_case c = with_count(given->op_case);
    const bc_subject s = {given->rig, given->target, &c, given->seed};
    if (c.op == BC_OP_DRAW_MAPS)
        return;
    if (has_gradient(&c))
        bc_try_real_numbers(&bc_augment_tests, &s);
    else
        bc_run_layer(&bc_augment_tests, &s, (bc_trial){"real numbers", BC_REAL, .with_nan = c.op == BC_OP_RETOUCH});
}

const bc_family_tests bc_augment_tests = {
    .cases = cases,
    .case_count = BC_COUNT(cases),
    .takes = takes,
    .try_exactly = try_exactly,
    .try_rounded = try_rounded,
    .emit = emit,
    .reference = bc_reference_augment,
};
