/* The weight gradient of a 3x3 layer by Winograd's method.
 * Math:    for each of the 16 points, sums[filter][channel] = dy[patch][filter] inputs[patch][channel], mapped back to
 *          the 9 taps at the end.
 * Mapping: a worker takes a block of filters by channels and one split of the patches, which it maps and multiplies a
 *          run at a time. The splits depend on the shape alone, and are added in order.
 * Limit:   the multiply-add units; on few channels, the maps. */
#pragma once

#include "cpu/conv.h"
#include "cpu/vectorized/winograd_transforms.h"

enum { GRADIENT_RUN = 32, GRADIENT_BLOCK = 64 };

typedef struct {
    patched_images x, dy;
    patch_grid grid;
    int64_t filter_blocks, channel_blocks, splits;
    int64_t weights, scratch_floats;
    int64_t bias_at, scratch_at, floats; /* offsets into the workspace, which starts with the splits, and its size */
} winograd_gradient_plan;

static winograd_gradient_plan plan_winograd_gradient(const bc_op *op) {
    enum { ENOUGH_PIECES = 32, MIN_PATCHES_PER_SPLIT = 256 };
    const bc_window *w = &op->as.conv.window;
    int64_t filters = op->as.conv.filters;
    winograd_gradient_plan p = {
        .x = {bc_host_data(op->in[1]), w->h, w->w, w->c, w->pad_top, w->pad_left},
        .dy = {bc_host_data(op->in[0]), w->out_h, w->out_w, filters, 0, 0},
        .grid = patches_over(w->n, w->out_h, w->out_w),
        .filter_blocks = bc_ceil_div(filters, GRADIENT_BLOCK),
        .channel_blocks = bc_ceil_div(w->c, GRADIENT_BLOCK),
        .weights = filters * 9 * w->c,
    };
    int64_t blocks = p.filter_blocks * p.channel_blocks;
    p.splits = 1; /* a power of two, which the usual numbers of workers share evenly */
    while (p.splits * blocks < ENOUGH_PIECES && 2 * p.splits * MIN_PATCHES_PER_SPLIT <= p.grid.count)
        p.splits *= 2;
    p.scratch_floats =
        2 * matrices_floats(GRADIENT_RUN, GRADIENT_BLOCK) + matrices_floats(GRADIENT_BLOCK, GRADIENT_BLOCK);
    p.bias_at = p.splits > 1 ? p.splits * p.weights : 0;
    p.scratch_at = bc_round_up(p.bias_at + p.splits * filters, 16);
    p.floats = p.scratch_at + bc_min(blocks * p.splits, MAX_WINOGRAD_WORKERS) * p.scratch_floats;
    return p;
}

/* As map_inputs. Point 5 is the sum of a patch's four values, which is added to `totals`. */
static void map_gradients(patched_images dy, patch_grid grid, bc_range patches, bc_range filters, point_matrices to,
                          float *totals) {
    const int64_t count = filters.end - filters.begin;
    patch_corner at = corner_of(grid, patches.begin);
    for (int64_t patch = patches.begin; patch < patches.end; patch++, next_corner(grid, &at), to.data += to.pitch) {
        const float *pixels[4];
        find_pixels(&dy, at, 2, filters.begin, pixels);
        for (int64_t f = 0; f < count; f += LANES) {
            const int lanes = lanes_left(f, count);
            vec half[4 * 2], points[POINTS];
            UNROLLED for (int s = 0; s < 2; s++) output_to_points(vec_load_some(pixels[s] + f, lanes),
                                                                  vec_load_some(pixels[2 + s] + f, lanes), half + s, 2);
            UNROLLED for (int r = 0; r < 4; r++) output_to_points(half[2 * r], half[2 * r + 1], points + 4 * r, 1);
            UNROLLED for (int point = 0; point < POINTS; point++)
                vec_store(to.data + point * to.plane + f, points[point]);
            vec_store(totals + f, vec_load(totals + f) + points[5]);
        }
    }
}

/* `to` is the block's first weight, in a gradient with `pitch` channels. */
static void map_to_taps(point_matrices sums, int64_t filters, int64_t channels, float *to, int64_t pitch) {
    for (int64_t f = 0; f < filters; f++)
        for (int64_t c = 0; c < channels; c += LANES) {
            const float *m = sums.data + f * sums.pitch + c;
            vec half[3 * 4], row[3];
            UNROLLED for (int s = 0; s < 4; s++)
                points_to_filter(vec_load(m + s * sums.plane), vec_load(m + (4 + s) * sums.plane),
                                 vec_load(m + (8 + s) * sums.plane), vec_load(m + (12 + s) * sums.plane), half + s, 4);
            UNROLLED for (int r = 0; r < 3; r++) {
                points_to_filter(half[4 * r], half[4 * r + 1], half[4 * r + 2], half[4 * r + 3], row, 1);
                UNROLLED for (int s = 0; s < 3; s++)
                    vec_store_some(to + (f * 9 + r * 3 + s) * pitch + c, row[s], lanes_left(c, channels));
            }
        }
}

static void sum_gradient_block(const bc_cpu_task *task, const winograd_gradient_plan *p, int64_t split,
                               bc_range filters, bc_range channels) {
    float *workspace = bc_host_data(task->op->workspace);
    int64_t rows = filters.end - filters.begin, columns = channels.end - channels.begin;
    point_matrices sums =
        matrices_at(workspace + p->scratch_at + task->worker.index * p->scratch_floats, rows, columns);
    point_matrices dy = matrices_at(sums.data + POINTS * sums.plane, GRADIENT_RUN, rows);
    point_matrices inputs = matrices_at(dy.data + POINTS * dy.plane, GRADIENT_RUN, columns);
    float totals[GRADIENT_BLOCK] = {0};

    bc_range all = part_of((bc_range){0, p->grid.count}, split, p->splits, GRADIENT_RUN);
    for (int64_t first = all.begin; first < all.end; first += GRADIENT_RUN) {
        bc_range patches = {first, bc_min(first + GRADIENT_RUN, all.end)};
        map_inputs(p->x, p->grid, patches, channels, inputs);
        map_gradients(p->dy, p->grid, patches, filters, dy, totals);
        bc_range next = {patches.end, patches.end + GRADIENT_RUN};
        lookahead x_ahead = look_ahead(&p->x, p->grid, next, 3, POINTS),
                  dy_ahead = look_ahead(&p->dy, p->grid, next, 2, POINTS);
        for (int point = 0; point < POINTS; point++) {
            if (p->channel_blocks == 1)
                fetch_ahead(&x_ahead);
            if (p->filter_blocks == 1)
                fetch_ahead(&dy_ahead);
            for (int64_t column = 0; column < columns; column += MAX_TILE_COLUMNS)
                multiply_dense(&(dense_strip){
                    .rows = rows,
                    .depth = patches.end - patches.begin,
                    .vectors = (int)bc_ceil_div(bc_min(MAX_TILE_COLUMNS, columns - column), LANES),
                    .a = dy.data + point * dy.plane,
                    .a_row = 1,
                    .a_term = dy.pitch,
                    .b = inputs.data + point * inputs.plane + column,
                    .b_term = inputs.pitch,
                    .c = sums.data + point * sums.plane + column,
                    .c_row = sums.pitch,
                    .accumulates = first > all.begin,
                });
        }
    }
    float *gradient = p->splits > 1 ? workspace + split * p->weights : bc_host_data(task->op->out[0]);
    map_to_taps(sums, rows, columns, gradient + filters.begin * 9 * p->x.c + channels.begin, p->x.c);
    if (channels.begin == 0)
        memcpy(workspace + p->bias_at + split * p->dy.c + filters.begin, totals, (size_t)rows * sizeof(float));
}

static void weight_gradient_by_winograd(const bc_cpu_task *task) {
    const bc_op *op = task->op;
    const winograd_gradient_plan p = plan_winograd_gradient(op);
    float *workspace = bc_host_data(op->workspace);
    int64_t blocks = p.filter_blocks * p.channel_blocks;
    bc_range share = share_among_few(task->worker, p.splits * blocks);
    for (int64_t i = share.begin; i < share.end; i++)
        sum_gradient_block(task, &p, i / blocks,
                           part_of((bc_range){0, p.dy.c}, i % blocks / p.channel_blocks, p.filter_blocks, LANES),
                           part_of((bc_range){0, p.x.c}, i % p.channel_blocks, p.channel_blocks, MAX_TILE_COLUMNS));
    bc_barrier(); /* every split is complete */
    if (p.splits > 1)
        bc_store_sum_of_parts(bc_host_data(op->out[0]), workspace, p.splits, p.weights, task->worker);
    if (op->out[1])
        bc_store_sum_of_parts(bc_host_data(op->out[1]), workspace + p.bias_at, p.splits, p.dy.c, task->worker);
}
