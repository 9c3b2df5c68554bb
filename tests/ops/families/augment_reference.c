/* Resizing and augmentation. Every device is held to the same draws, so all augment alike. */
#include <math.h>

#include "ops/reference.h"

#define TURN (2 * acos(-1))

typedef struct {
    int64_t n, y, x, c;
} place;

static place place_of(int64_t i, bc_images images) {
    return (place){i / images.c / images.w / images.h, i / images.c / images.w % images.h, i / images.c % images.w,
                   i % images.c};
}

static int64_t index_of(place p, bc_images images) {
    return ((p.n * images.h + p.y) * images.w + p.x) * images.c + p.c;
}

static double clamp(double x, double low, double high) {
    return isnan(x) ? x : fmin(fmax(x, low), high);
}

static bc_random_key key_of(bc_random_key layer, const double *state, int64_t sample) {
    return bc_random_split(bc_random_split(layer, (uint32_t)state[STATE_EPOCH]),
                           (uint32_t)state[STATE_FIRST_SAMPLE] + (uint32_t)sample);
}

/* A draw is a float. */
static double uniform(bc_interval from, bc_random_key key, uint32_t index) {
    return (float)(from.low + (double)bc_random_uniform(key, index) * (from.high - from.low));
}

/* The weight of input `pixel` in `output`, along one axis. */
static double resize_weight(int64_t output, int64_t pixel, int size, int extent, bool bilinear) {
    double centre = clamp(((double)output + 0.5) / size - 0.5, 0, extent - 1);
    return bilinear ? fmax(0, 1 - fabs(centre - (double)pixel)) : output / size == pixel;
}

/* Both directions scatter along the same weights. */
static void up_sample(const bc_reference *r, bool forward) {
    const bc_up_sampling up = r->op->as.augment.up_sampling;
    const bc_images large = {up.in.n, up.in.h * up.size_h, up.in.w * up.size_w, up.in.c};
    const double roundings = forward ? 4 : 4 + 4.0 * up.size_h * up.size_w;
    for (int64_t i = 0; i < bc_images_count(large); i++) {
        place out = place_of(i, large), in = out;
        for (in.y = 0; in.y < up.in.h; in.y++)
            for (in.x = 0; in.x < up.in.w; in.x++) {
                double weight = resize_weight(out.y, in.y, up.size_h, up.in.h, up.bilinear) *
                                resize_weight(out.x, in.x, up.size_w, up.in.w, up.bilinear);
                double value = r->in[0][forward ? index_of(in, up.in) : i];
                bc_expected *sum = &r->out[0][forward ? i : index_of(in, up.in)];
                sum->value += weight * value;
                sum->slack += weight > 0 && (up.bilinear || !forward) ? roundings * EPSILON * fabs(value) : 0;
            }
    }
}

static bc_expected padded(const bc_reference *r, int64_t i) {
    const bc_padding pad = r->op->as.augment.padding;
    place p = place_of(i, (bc_images){pad.in.n, pad.out_h, pad.out_w, pad.in.c});
    p.y -= pad.top;
    p.x -= pad.left;
    bool inside = p.y >= 0 && p.y < pad.in.h && p.x >= 0 && p.x < pad.in.w;
    return (bc_expected){inside ? r->in[0][index_of(p, pad.in)] : 0, 0};
}

static bc_expected dropped(const bc_reference *r, int64_t i) {
    const bc_spatial_dropout dropout = r->op->as.augment.spatial_dropout;
    place p = place_of(i, dropout.images);
    bool kept = bc_random_uniform(key_of(dropout.key, r->in[1], p.n), (uint32_t)p.c) >= dropout.rate;
    double y = r->in[0][i] * kept / (1.0 - dropout.rate);
    return (bc_expected){y, 2 * EPSILON * fabs(y)};
}

static bc_expected retouched(const bc_reference *r, int64_t i) {
    const bc_retouch retouch = r->op->as.augment.retouch;
    place p = place_of(i, retouch.images);
    bc_random_key key = key_of(retouch.key, r->in[1], p.n);
    double mean = r->in[2] ? r->in[2][p.n * retouch.images.c + p.c] : 0, delta = uniform(retouch.brightness, key, 1);
    double stretched = (r->in[0][i] - mean) * uniform(retouch.contrast, key, 0);
    return (bc_expected){clamp(stretched + mean + delta, retouch.range.low, retouch.range.high),
                         2 * EPSILON * (fabs(stretched) + fabs(mean) + fabs(delta))};
}

static bool side_holds(int64_t pixel, int extent, bc_interval area, bc_random_key key, uint32_t index) {
    double length = sqrt(uniform(area, key, index)) * extent;
    double start = bc_random_uniform(key, index + 1) * (extent - length);
    return (double)pixel >= start && (double)pixel < start + length;
}

static bc_expected erased(const bc_reference *r, int64_t i) {
    const bc_erasing e = r->op->as.augment.erasing;
    place p = place_of(i, e.images);
    bc_random_key key = key_of(e.key, r->in[1], p.n), noise = bc_random_split(key, 0);
    if (bc_random_uniform(key, 1) >= uniform(e.probability, key, 0) || !side_holds(p.y, e.images.h, e.area, key, 2) ||
        !side_holds(p.x, e.images.w, e.area, key, 4))
        return (bc_expected){r->in[0][i], 0};
    if (!e.noisy)
        return (bc_expected){e.colour[p.c % BC_MAX_COLOURS], 0};
    uint32_t element = (uint32_t)index_of((place){0, p.y, p.x, p.c}, e.images);
    double radius = e.range.high * sqrt(-2 * log(1.0 - bc_random_uniform(noise, 2 * element)));
    return (bc_expected){
        clamp(radius * sin(TURN * bc_random_uniform(noise, 2 * element + 1)), e.range.low, e.range.high),
        8 * EPSILON * radius};
}

static double whole_number(bc_interval from, bc_random_key key, uint32_t index) {
    return from.low + floor(ldexp(bc_random_bits(key, index), -32) * (from.high - from.low + 1));
}

/* Keras's matrices: rows x and y, columns x, y and 1. */
static void draw_matrix(const bc_move *move, bc_random_key key, double m[2][3]) {
    const double middle[2] = {(move->w - 1) / 2.0, (move->h - 1) / 2.0};
    const double first = uniform(move->rows, key, 0);
    for (int axis = 0; axis < 2; axis++) {
        bc_interval from = axis == 0 ? move->columns : move->rows;
        uint32_t index = axis == 0;
        double drawn = move->kind == BC_ZOOM_EVENLY ? first : uniform(from, key, index), *row = m[axis];
        row[axis] = 1;
        row[!axis] = row[2] = 0;
        if (move->kind == BC_FLIP && bc_random_uniform(key, index) < from.high) {
            row[axis] = -1;
            row[2] = 2 * middle[axis];
        } else if (move->kind == BC_CROP) {
            row[2] = whole_number(from, key, index);
        } else if (move->kind == BC_SHIFT || move->kind == BC_SHIFT_WHOLE) {
            row[2] = move->kind == BC_SHIFT ? -drawn : round(-drawn);
        } else if (move->kind == BC_ROTATE) {
            row[axis] = cos(TURN * first);
            row[!axis] = axis == 0 ? -sin(TURN * first) : sin(TURN * first);
            row[2] = middle[axis] - row[0] * middle[0] - row[1] * middle[1];
        } else if (move->kind == BC_ZOOM || move->kind == BC_ZOOM_EVENLY) {
            row[axis] = drawn;
            row[2] = middle[axis] * (1 - drawn);
        }
    }
}

/* Pixel t of a grid with scale s has its centre at (t + 1/2) / s - 1/2 in the image. */
static bc_expected map_entry(const bc_reference *r, int64_t i) {
    const bc_moves *moves = &r->op->as.augment.moves;
    const bc_move *move = &moves->moves[i / 6 % moves->count];
    const double scale[2] = {moves->scale_w, moves->scale_h};
    double m[2][3];
    draw_matrix(move, key_of(move->key, r->in[0], i / 6 / moves->count), m);
    const double *row = m[i % 6 / 3], own = scale[i % 6 / 3], error = 8 * EPSILON * own;
    if (i % 3 < 2)
        return (bc_expected){row[i % 3] * own / scale[i % 3], error / scale[i % 3]};
    double corner = row[0] * (0.5 / scale[0] - 0.5) + row[1] * (0.5 / scale[1] - 0.5) + row[2];
    return (bc_expected){(corner + 0.5) * own - 0.5, error * (move->h + move->w)};
}

/* One output value on its way through a warp. */
typedef struct {
    const bc_reference *r;
    place at;
    double error;   /* that float arithmetic may have put into the coordinates */
    double largest; /* of the values met */
    bool near_a_tie;
} journey;

static double nearest_pixel(journey *j, double x) {
    double from_tie = fabs(x - floor(x) - 0.5);
    j->near_a_tie |= from_tie > 0 && from_tie <= j->error;
    return floor(x + 0.5);
}

/* Where the image that is extended by `fill` shows what it does at x. */
static double unfolded(double x, int extent, bc_fill fill) {
    while (fill == BC_FILL_WRAP && (x < 0 || x >= extent))
        x += x < 0 ? extent : -extent;
    while (fill == BC_FILL_REFLECT && (x < -0.5 || x > extent - 0.5))
        x = x < 0 ? -1 - x : 2 * extent - 1 - x;
    return clamp(x, 0, extent - 1);
}

static double constant_of(journey *j, const bc_warp_stage *stage) {
    return j->r->op->as.augment.warp.one_hot && j->at.c > 0 ? 0 : stage->fill_value;
}

static double input_pixel(journey *j, double x, double y) {
    const bc_warp *warp = &j->r->op->as.augment.warp;
    const bc_warp_stage *stage = warp->stages;
    if (stage->fill == BC_FILL_CONSTANT && (x < 0 || x >= stage->w || y < 0 || y >= stage->h))
        return constant_of(j, stage);
    place p = {j->at.n, (int64_t)unfolded(y, stage->h, (bc_fill)stage->fill),
               (int64_t)unfolded(x, stage->w, (bc_fill)stage->fill), j->at.c};
    return j->r->in[0][index_of(p, (bc_images){warp->out.n, stage->h, stage->w, warp->out.c})];
}

static double share_inside(journey *j, double x, int extent) {
    if (j->r->op->as.augment.warp.nearest)
        x = nearest_pixel(j, x);
    return fmax(0, 1 - fabs(x - clamp(x, 0, extent - 1)));
}

/* The output of stage k, which has a value at every point and not only at its pixels. Stage 0 is Keras's. */
static double stage_output(journey *j, int k, double x, double y) {
    const bc_warp *warp = &j->r->op->as.augment.warp;
    const bc_warp_stage *stage = &warp->stages[k];
    const double *m = j->r->in[1] + 6 * (j->at.n * warp->count + (warp->reversed ? warp->count - 1 - k : k));
    double u = warp->reversed ? (x - m[2]) / m[0] : m[0] * x + m[1] * y + m[2];
    double v = warp->reversed ? (y - m[5]) / m[4] : m[3] * x + m[4] * y + m[5];
    double stretch = fmax(fabs(m[0]) + fabs(m[1]), fabs(m[3]) + fabs(m[4]));
    j->error = stretch * j->error + 2 * EPSILON * (stretch * fmax(x, y) + fabs(m[2]) + fabs(m[5]));
    if (stage->rounds || (k == 0 && warp->nearest)) {
        u = nearest_pixel(j, u);
        v = nearest_pixel(j, v);
    }
    if (k > 0) {
        double inside =
            stage->fill == BC_FILL_CONSTANT ? share_inside(j, u, stage->w) * share_inside(j, v, stage->h) : 1;
        double seen = stage_output(j, k - 1, unfolded(u, stage->w, (bc_fill)stage->fill),
                                   unfolded(v, stage->h, (bc_fill)stage->fill));
        j->largest = fmax(j->largest, fabs(constant_of(j, stage)));
        return inside * seen + (1 - inside) * constant_of(j, stage);
    }
    double sum = 0;
    for (int tap = 0; tap < 4; tap++) {
        double column = floor(u) + (tap & 1), row = floor(v) + (tap >> 1), value = input_pixel(j, column, row);
        sum += (1 - fabs(u - column)) * (1 - fabs(v - row)) * value;
        j->largest = fmax(j->largest, fabs(value));
    }
    return sum;
}

/* A blend changes by at most twice its largest value per pixel, along each axis and in each stage. */
static bc_expected warped(const bc_reference *r, int64_t i) {
    const bc_warp *warp = &r->op->as.augment.warp;
    journey j = {.r = r, .at = place_of(i, warp->out)};
    double value = stage_output(&j, warp->count - 1, (double)j.at.x, (double)j.at.y);
    double slack = warp->nearest ? 0 : 4 * warp->count * j.largest * (j.error + EPSILON);
    return (bc_expected){value, j.near_a_tie ? INFINITY : slack};
}

void bc_reference_augment(const bc_reference *r) {
    static bc_expected (*const elements[BC_OP_COUNT])(const bc_reference *, int64_t) = {
        [BC_OP_PAD] = padded,  [BC_OP_SPATIAL_DROPOUT] = dropped, [BC_OP_DRAW_MAPS] = map_entry,
        [BC_OP_WARP] = warped, [BC_OP_RETOUCH] = retouched,       [BC_OP_ERASE] = erased};
    bc_op_id id = r->op->kind->id;
    if (id == BC_OP_UP_SAMPLE || id == BC_OP_UP_SAMPLE_GRADIENT)
        up_sample(r, id == BC_OP_UP_SAMPLE);
    for (int64_t i = 0; elements[id] && i < r->op->out[0]->count; i++)
        r->out[0][i] = elements[id](r, i);
}
