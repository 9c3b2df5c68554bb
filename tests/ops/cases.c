#include "ops/cases.h"

#include "base/text.h"

int64_t bc_case_input_count(const bc_case *c) {
    return c->count ? c->count : (int64_t)c->shape.n * c->shape.h * c->shape.w * c->shape.c;
}

static int pair_value(const bc_pair pair, int axis) {
    return pair[axis] ? pair[axis] : pair[0] ? pair[0] : 1;
}

typedef struct {
    int outputs, padding;
} extent;

static extent extent_along(const bc_geometry *shape, int axis) {
    int inputs = axis == 0 ? shape->h : shape->w, stride = pair_value(shape->stride, axis);
    int span = (pair_value(shape->size, axis) - 1) * pair_value(shape->dilation, axis) + 1;
    if (!shape->same)
        return (extent){(inputs + 2 * shape->padding - span) / stride + 1, shape->padding};
    int outputs = (inputs + stride - 1) / stride;
    return (extent){outputs, (int)bc_max(0, (outputs - 1) * stride + span - inputs) / 2};
}

bc_window bc_case_window(const bc_geometry *shape) {
    extent down = extent_along(shape, 0), across = extent_along(shape, 1);
    return (bc_window){
        .n = shape->n,
        .h = shape->h,
        .w = shape->w,
        .c = shape->c,
        .out_h = down.outputs,
        .out_w = across.outputs,
        .size_h = pair_value(shape->size, 0),
        .size_w = pair_value(shape->size, 1),
        .stride_h = pair_value(shape->stride, 0),
        .stride_w = pair_value(shape->stride, 1),
        .dilation_h = pair_value(shape->dilation, 0),
        .dilation_w = pair_value(shape->dilation, 1),
        .pad_top = down.padding,
        .pad_left = across.padding,
    };
}

/* From 1 to `most`. */
static int draw(bc_random_key *key, int most) {
    *key = bc_random_split(*key, 0);
    return 1 + (int)(bc_random_bits(*key, 0) % (uint32_t)most);
}

/* Half of them suit loaders that move four floats at a time. */
static int draw_channels(bc_random_key *key) {
    return draw(key, 2) == 1 ? 4 * draw(key, 10) : draw(key, 20);
}

bc_case bc_random_window_case(bc_pool *pool, const char *title, bc_op_id op, uint32_t seed) {
    bool pools = op == BC_OP_MAX_POOL || op == BC_OP_AVERAGE_POOL;
    bc_random_key key = bc_random_seed(seed, BC_RANDOM_DATA);
    bc_case drawn = {.op = op};
    bc_geometry *shape = &drawn.shape;
    shape->n = draw(&key, 3);
    shape->c = draw_channels(&key);
    shape->filters = draw_channels(&key);
    shape->same = draw(&key, 2) == 1;
    shape->counts_padding = draw(&key, 2) == 1;
    shape->padding = !pools ? draw(&key, 3) - 1 : 0;
    for (int axis = 0; axis < 2; axis++) {
        shape->size[axis] = draw(&key, 4);
        shape->stride[axis] = draw(&key, 3);
        shape->dilation[axis] = !pools ? draw(&key, draw(&key, 3)) : 1;
        int smallest = shape->same ? 1 : (shape->size[axis] - 1) * shape->dilation[axis] + 1;
        *(axis == 0 ? &shape->h : &shape->w) = smallest + draw(&key, 10) - 1;
    }
    bc_window w = bc_case_window(shape);
    drawn.name = bc_pool_format(pool, "%s: random %dx%dx%dx%d to %dx%dx%d, size %dx%d stride %dx%d dilation %dx%d",
                                title, w.n, w.h, w.w, w.c, w.out_h, w.out_w, pools ? w.c : shape->filters, w.size_h,
                                w.size_w, w.stride_h, w.stride_w, w.dilation_h, w.dilation_w);
    return drawn;
}
