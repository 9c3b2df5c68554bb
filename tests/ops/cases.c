/* Cases are small enough for the simulator, yet cross the edges of every back end's tiles and blocks: up to 128 x 128
 * on a card, and 288 rows, 384 columns and 288 terms on the CPU. */
#include "ops/cases.h"

/* clang-format off */
#define CONV(...) .op = BC_OP_CONV, .shape = {__VA_ARGS__}
#define DENSE(rows, inputs, units) CONV(.n = (rows), .h = 1, .w = 1, .c = (inputs), .filters = (units))
#define MAX_POOL(...) .op = BC_OP_MAX_POOL, .shape = {__VA_ARGS__}
#define AVERAGE_POOL(...) .op = BC_OP_AVERAGE_POOL, .shape = {__VA_ARGS__}
#define ACTIVATION(...) .op = BC_OP_ACTIVATION, .count = 2051, .as.activation = {.kind = __VA_ARGS__}
#define SOFTMAX(rows, columns) .op = BC_OP_SOFTMAX, .as.matrices = {1, rows, columns}
#define TRANSPOSE(count, rows, columns) .op = BC_OP_TRANSPOSE, .as.matrices = {count, rows, columns}
#define DROPOUT(samples, elements, rate) .op = BC_OP_DROPOUT, .as.dropout = {{12345, 678}, samples, elements, rate}
#define LOSS(kind, rows, columns, smoothing) .op = BC_OP_LOSS, .as.loss = {kind, rows, columns, smoothing}
#define UPDATE(weights, ...) .op = BC_OP_UPDATE, .count = (weights), .as.optimizer = {__VA_ARGS__}
#define ADAM .kind = BC_ADAM, .mean_rate = 0.1f, .square_rate = 0.001f, .epsilon = 1e-7f
#define RMSPROP .kind = BC_RMSPROP, .square_rate = 0.1f, .epsilon = 1e-7f

const bc_case bc_cases[] = {
    {"conv: one of everything", DENSE(1, 1, 1)},
    {"conv: grey first layer", CONV(.n = 3, .h = 28, .w = 28, .c = 1, .filters = 16, .size = {3}, .same = true)},
    {"conv: colour first layer", CONV(.n = 1, .h = 32, .w = 32, .c = 3, .filters = 32, .size = {3})},
    {"conv: strided 7x7 stem", CONV(.n = 2, .h = 18, .w = 17, .c = 3, .filters = 64, .size = {7}, .stride = {2}, .padding = 3)},
    {"conv: four channels", CONV(.n = 2, .h = 9, .w = 8, .c = 4, .filters = 12, .size = {5}, .same = true)},
    {"conv: two filters on one channel", CONV(.n = 2, .h = 12, .w = 12, .c = 1, .filters = 2, .size = {3})},
    {"conv: two filters on many channels", CONV(.n = 2, .h = 7, .w = 9, .c = 21, .filters = 2, .size = {3}, .same = true)},
    {"conv: 16 to 32 channels", CONV(.n = 3, .h = 14, .w = 14, .c = 16, .filters = 32, .size = {3}, .same = true)},
    {"conv: 32 to 64 channels", CONV(.n = 4, .h = 7, .w = 7, .c = 32, .filters = 64, .size = {3}, .same = true)},
    {"conv: exactly one large tile", CONV(.n = 2, .h = 8, .w = 8, .c = 128, .filters = 128)},
    {"conv: four past a large tile", CONV(.n = 1, .h = 11, .w = 12, .c = 132, .filters = 132, .size = {1, 2}, .same = true)},
    {"conv: one past a large tile", CONV(.n = 1, .h = 3, .w = 43, .c = 129, .filters = 129)},
    {"conv: odd channels, whole filters", CONV(.n = 1, .h = 5, .w = 7, .c = 33, .filters = 48, .size = {3}, .same = true)},
    {"conv: whole channels, odd filters", CONV(.n = 2, .h = 6, .w = 5, .c = 48, .filters = 35, .size = {3})},
    {"conv: many pixels split the weight gradient", CONV(.n = 9, .h = 33, .w = 31, .c = 4, .filters = 8, .size = {2})},
    {"conv: split gradient with wide taps", CONV(.n = 5, .h = 13, .w = 13, .c = 64, .filters = 20, .size = {1, 3}, .same = true)},
    {"conv: stride skips the last column", CONV(.n = 2, .h = 7, .w = 6, .c = 1, .filters = 2, .size = {3}, .stride = {2})},
    {"conv: stride 2, padded at the end only", CONV(.n = 2, .h = 12, .w = 10, .c = 32, .filters = 40, .size = {3}, .stride = {2}, .same = true)},
    {"conv: strided 1x1 leaves phases empty", CONV(.n = 2, .h = 9, .w = 8, .c = 16, .filters = 24, .stride = {2})},
    {"conv: stride longer than the window", CONV(.n = 1, .h = 11, .w = 13, .c = 5, .filters = 7, .size = {2}, .stride = {3, 4})},
    {"conv: stride longer than the image", CONV(.n = 3, .h = 3, .w = 2, .c = 8, .filters = 4, .size = {2}, .stride = {5}, .same = true)},
    {"conv: patches that do not overlap", CONV(.n = 2, .h = 16, .w = 16, .c = 3, .filters = 20, .size = {4}, .stride = {4})},
    {"conv: dilated", CONV(.n = 2, .h = 10, .w = 11, .c = 20, .filters = 12, .size = {3}, .dilation = {2, 3}, .same = true)},
    {"conv: stride and dilation share a factor", CONV(.n = 1, .h = 15, .w = 17, .c = 8, .filters = 8, .size = {3, 4}, .stride = {2, 4}, .dilation = {2})},
    {"conv: stride and dilation are coprime", CONV(.n = 1, .h = 16, .w = 15, .c = 6, .filters = 5, .size = {4}, .stride = {2, 3}, .dilation = {3, 2}, .padding = 2)},
    {"conv: window larger than the image", CONV(.n = 2, .h = 2, .w = 3, .c = 12, .filters = 9, .size = {5}, .same = true)},
    {"conv: windows wholly in the padding", CONV(.n = 1, .h = 4, .w = 4, .c = 4, .filters = 4, .size = {2}, .padding = 3)},
    {"conv: window as large as the image", CONV(.n = 3, .h = 6, .w = 6, .c = 8, .filters = 10, .size = {6})},
    {"conv: more than 64 taps", CONV(.n = 1, .h = 12, .w = 12, .c = 4, .filters = 8, .size = {9}, .same = true)},
    {"conv: the most taps that fit a mask", CONV(.n = 1, .h = 5, .w = 9, .c = 8, .filters = 8, .size = {15, 16}, .same = true)},
    {"conv: one tap more than fits a mask", CONV(.n = 2, .h = 1, .w = 37, .c = 8, .filters = 8, .size = {1, 31}, .same = true)},
    {"conv: one long row", CONV(.n = 2, .h = 1, .w = 301, .c = 7, .filters = 17, .size = {1, 5}, .same = true)},
    {"conv: dense, one row", DENSE(1, 1801, 64)},
    {"conv: dense, one row of whole vectors", DENSE(1, 1024, 48)},
    {"conv: dense, a few rows", DENSE(7, 700, 30)},
    {"conv: dense, a batch", DENSE(32, 576, 128)},
    {"conv: dense, ten classes", DENSE(32, 128, 10)},
    {"conv: dense, one unit", DENSE(70, 65, 1)},
    {"conv: dense, more units than a block", DENSE(37, 24, 420)},
    {"conv: dense, many rows and units", DENSE(610, 8, 392)},
    {"conv: dense, long sum and few results", DENSE(40, 2052, 12)},

    /* Just large enough for a card to choose its larger tiles; tests/gpu checks that no kernel is left out. */
    {"conv: tile 128x32, a float at a time", CONV(.n = 2, .h = 29, .w = 31, .c = 21, .filters = 20, .size = {3}, .same = true)},
    {"conv: tile 64x64", CONV(.n = 2, .h = 11, .w = 19, .c = 52, .filters = 88, .size = {3}, .same = true)},
    {"conv: tile 64x64, a float at a time", CONV(.n = 1, .h = 13, .w = 21, .c = 54, .filters = 34, .size = {3}, .same = true)},
    {"conv: tile 128x64", CONV(.n = 3, .h = 24, .w = 27, .c = 44, .filters = 44, .size = {3}, .same = true)},
    {"conv: tile 128x128", CONV(.n = 1, .h = 41, .w = 69, .c = 8, .filters = 200, .size = {3}, .same = true)},
    {"conv: tile 64x128 of the weight gradient", CONV(.n = 2, .h = 16, .w = 21, .c = 108, .filters = 36, .size = {3}, .same = true)},
    {"conv: tile 128x128 of the data gradient", CONV(.n = 3, .h = 12, .w = 17, .c = 100, .filters = 60, .size = {3}, .same = true)},
    {"conv: tile 128x32", CONV(.n = 2, .h = 7, .w = 17, .c = 20, .filters = 20, .size = {3}, .same = true)},
    {"conv: tile 64x64 of the data gradient, a float at a time", CONV(.n = 2, .h = 3, .w = 6, .c = 40, .filters = 41, .size = {3}, .same = true)},
    {"conv: 16-bit tile 128x32", CONV(.n = 1, .h = 22, .w = 3, .c = 88, .filters = 8, .size = {3}, .same = true)},
    {"conv: 16-bit tile 128x64", CONV(.n = 2, .h = 43, .w = 36, .c = 40, .filters = 40, .size = {3}, .same = true), .exact = true},
    {"conv: 16-bit tile 128x128 of the data gradient", CONV(.n = 1, .h = 40, .w = 62, .c = 200, .filters = 8, .size = {3}, .same = true), .exact = true},
    {"conv: 16-bit tile 64x128 of the weight gradient", CONV(.n = 1, .h = 25, .w = 72, .c = 80, .filters = 40, .size = {3}, .same = true), .exact = true},
    {"conv: 16-bit tile 128x128 of the weight gradient", CONV(.n = 3, .h = 27, .w = 27, .c = 8, .filters = 232, .size = {3}, .same = true), .exact = true},

    /* Enough tiles, or a short enough sum, that the product is not split and so applies its own epilogue. */
    {"conv: unsplit 128x16, a float at a time", CONV(.n = 1, .h = 25, .w = 63, .c = 1, .filters = 1), .exact = true},
    {"conv: unsplit 128x32", CONV(.n = 2, .h = 24, .w = 68, .c = 8, .filters = 24), .exact = true},
    {"conv: unsplit 128x32, a float at a time", CONV(.n = 3, .h = 23, .w = 44, .c = 1, .filters = 25), .exact = true},
    {"conv: unsplit 128x32 of the data gradient, a float at a time", CONV(.n = 1, .h = 46, .w = 70, .c = 18, .filters = 2, .size = {1, 3}, .same = true), .exact = true},
    {"conv: unsplit 64x64", CONV(.n = 2, .h = 46, .w = 53, .c = 40, .filters = 40), .exact = true},
    {"conv: unsplit 64x64, a float at a time", CONV(.n = 1, .h = 37, .w = 55, .c = 1, .filters = 38, .size = {1, 3}, .same = true), .exact = true},
    {"conv: unsplit 64x64 of the data gradient, a float at a time", CONV(.n = 2, .h = 13, .w = 70, .c = 51, .filters = 2), .exact = true},
    {"conv: unsplit 128x64", CONV(.n = 2, .h = 42, .w = 42, .c = 8, .filters = 176), .exact = true},
    {"conv: unsplit 128x64 of the data gradient", CONV(.n = 3, .h = 38, .w = 28, .c = 184, .filters = 8), .exact = true},

    {"max pool: 2x2", MAX_POOL(.n = 3, .h = 14, .w = 14, .c = 32, .size = {2}, .stride = {2})},
    {"max pool: drops the odd row and column", MAX_POOL(.n = 2, .h = 7, .w = 7, .c = 20, .size = {2}, .stride = {2})},
    {"max pool: padded, without overlap", MAX_POOL(.n = 2, .h = 7, .w = 8, .c = 17, .size = {3}, .stride = {3}, .padding = 1)},
    {"max pool: overlapping and padded", MAX_POOL(.n = 2, .h = 9, .w = 10, .c = 17, .size = {3}, .stride = {2}, .same = true)},
    {"max pool: stride 1, one channel", MAX_POOL(.n = 2, .h = 6, .w = 9, .c = 1, .size = {3, 2}, .same = true)},
    {"max pool: gaps between windows", MAX_POOL(.n = 1, .h = 10, .w = 11, .c = 4, .size = {2}, .stride = {3, 4})},
    {"max pool: the most winners in a byte", MAX_POOL(.n = 2, .h = 16, .w = 16, .c = 40, .size = {16})},
    {"max pool: winners past a byte", MAX_POOL(.n = 2, .h = 20, .w = 21, .c = 19, .size = {20, 21})},
    {"average pool: 2x2", AVERAGE_POOL(.n = 3, .h = 9, .w = 8, .c = 32, .size = {2}, .stride = {2})},
    {"average pool: padding left out", AVERAGE_POOL(.n = 2, .h = 8, .w = 7, .c = 5, .size = {3}, .stride = {2}, .same = true)},
    {"average pool: padding counted", AVERAGE_POOL(.n = 2, .h = 6, .w = 7, .c = 18, .size = {3}, .padding = 1, .counts_padding = true)},
    {"average pool: gaps between windows", AVERAGE_POOL(.n = 1, .h = 10, .w = 11, .c = 3, .size = {2}, .stride = {4, 3})},
    {"average pool: global", AVERAGE_POOL(.n = 3, .h = 7, .w = 7, .c = 132, .size = {7})},

    {"activation: linear", ACTIVATION(BC_LINEAR)},
    {"activation: relu", ACTIVATION(BC_RELU)},
    {"activation: leaky relu", ACTIVATION(BC_RECTIFIER, .slope = 0.2f, .ceiling = INFINITY)},
    {"activation: relu6", ACTIVATION(BC_RECTIFIER, .ceiling = 6), .spread = 9},
    {"activation: slope, threshold and ceiling", ACTIVATION(BC_RECTIFIER, .slope = 0.1f, .threshold = 1, .ceiling = 3)},
    {"activation: elu", ACTIVATION(BC_ELU)},
    {"activation: elu near zero", ACTIVATION(BC_ELU), .spread = 1e-3},
    {"activation: gelu", ACTIVATION(BC_GELU)},
    {"activation: gelu far out", ACTIVATION(BC_GELU), .spread = 200},
    {"activation: silu", ACTIVATION(BC_SILU)},
    {"activation: silu far out", ACTIVATION(BC_SILU), .spread = 200},
    {"activation: hard swish", ACTIVATION(BC_HARD_SWISH)},
    {"activation: hard sigmoid", ACTIVATION(BC_HARD_SIGMOID)},
    {"activation: sigmoid", ACTIVATION(BC_SIGMOID)},
    {"activation: sigmoid far out", ACTIVATION(BC_SIGMOID), .spread = 200},
    {"activation: tanh", ACTIVATION(BC_TANH)},
    {"activation: tanh near zero", ACTIVATION(BC_TANH), .spread = 1e-3},
    {"activation: tanh far out", ACTIVATION(BC_TANH), .spread = 200},
    {"activation: one element", .op = BC_OP_ACTIVATION, .count = 1, .as.activation = {.kind = BC_TANH}},

    {"softmax: ten classes", SOFTMAX(37, 10)},
    {"softmax: one class", SOFTMAX(5, 1)},
    {"softmax: a thousand classes", SOFTMAX(3, 1001)},
    {"softmax: logits whose exp overflows", SOFTMAX(40, 33), .spread = 150},

    {"rescale: to [0, 1]", .op = BC_OP_RESCALE, .count = 3072, .as.rescale = {1.0f / 255, 0}},
    {"rescale: with an offset, ragged", .op = BC_OP_RESCALE, .count = 1027, .as.rescale = {1.0f / 127.5f, -1}},

    {"dropout: ragged samples", DROPOUT(7, 1501, 0.3f)},
    {"dropout: whole vectors", DROPOUT(32, 128, 0.5f)},
    {"dropout: one element per sample", DROPOUT(700, 1, 0.8f)},
    {"dropout: nothing dropped", DROPOUT(2, 50, 0)},

    {"transpose: ragged", TRANSPOSE(3, 37, 70)},
    {"transpose: whole squares", TRANSPOSE(2, 64, 32)},
    {"transpose: three channels", TRANSPOSE(2, 3, 100)},
    {"transpose: one column", TRANSPOSE(4, 9, 1)},

    {"loss: categorical", LOSS(BC_LOSS_CATEGORICAL, 32, 10, 0)},
    {"loss: categorical, one row", LOSS(BC_LOSS_CATEGORICAL, 1, 10, 0)},
    {"loss: categorical, smoothed", LOSS(BC_LOSS_CATEGORICAL, 9, 33, 0.1f)},
    {"loss: categorical, many rows", LOSS(BC_LOSS_CATEGORICAL, 1100, 3, 0)},
    {"loss: categorical, many classes", LOSS(BC_LOSS_CATEGORICAL, 3, 1001, 0.05f)},
    {"loss: categorical, huge logits", LOSS(BC_LOSS_CATEGORICAL, 20, 7, 0), .spread = 300},
    {"loss: binary", LOSS(BC_LOSS_BINARY, 70, 1, 0)},
    {"loss: binary, smoothed, many labels", LOSS(BC_LOSS_BINARY, 6, 45, 0.2f)},
    {"loss: binary, huge logits", LOSS(BC_LOSS_BINARY, 20, 3, 0), .spread = 300},
    {"loss: squared", LOSS(BC_LOSS_SQUARED, 33, 5, 0)},
    {"loss: squared, long rows", LOSS(BC_LOSS_SQUARED, 2, 2500, 0)},
    {"loss: absolute", LOSS(BC_LOSS_ABSOLUTE, 17, 40, 0)},

    /* Convolution, max pooling and transposition are exact on any whole numbers. The other ops need some care. */
    {"average pool: exact", AVERAGE_POOL(.n = 3, .h = 9, .w = 11, .c = 12, .size = {2}, .padding = 1), .exact = true},
    {"average pool: exact, odd channels", AVERAGE_POOL(.n = 3, .h = 9, .w = 11, .c = 7, .size = {4, 2}, .stride = {2}), .exact = true},
    {"activation: exact", ACTIVATION(BC_RECTIFIER, .slope = 0.25f, .ceiling = 3), .exact = true},
    {"softmax: exact", SOFTMAX(75, 13), .exact = true},
    {"rescale: exact", .op = BC_OP_RESCALE, .count = 2051, .as.rescale = {0.25f, -1}, .exact = true},
    {"dropout: exact", DROPOUT(7, 301, 0.5f), .exact = true},
    {"loss: categorical, exact", LOSS(BC_LOSS_CATEGORICAL, 301, 13, 0), .exact = true},
    {"loss: absolute, exact", LOSS(BC_LOSS_ABSOLUTE, 1301, 4, 0), .exact = true},
    {"update: exact", UPDATE(17088, .kind = BC_SGD, .slots = 1, .momentum = 0.5f, .clip_norm = 1024), .exact = true},

    /* Limits left at 0 are off. */
    {"update: sgd", UPDATE(64, .kind = BC_SGD)},
    {"update: sgd with momentum", UPDATE(1216, .kind = BC_SGD, .slots = 1, .momentum = 0.9f)},
    {"update: nesterov with l2", UPDATE(448, .kind = BC_SGD, .slots = 1, .momentum = 0.9f, .nesterov = 1, .l2 = 0.1f)},
    {"update: adam", UPDATE(4160, ADAM, .slots = 2)},
    {"update: adam with tiny gradients", UPDATE(192, ADAM, .slots = 2), .spread = 1e-6},
    {"update: adamw", UPDATE(448, ADAM, .slots = 2, .weight_decay = 0.3f)},
    {"update: amsgrad", UPDATE(448, ADAM, .slots = 3)},
    {"update: rmsprop", UPDATE(448, RMSPROP, .slots = 1)},
    {"update: rmsprop with tiny gradients", UPDATE(192, RMSPROP, .slots = 1), .spread = 1e-3},
    {"update: rmsprop with momentum", UPDATE(448, RMSPROP, .slots = 2, .momentum = 0.8f)},
    {"update: centered rmsprop", UPDATE(448, RMSPROP, .slots = 3)},
    {"update: centered rmsprop with momentum", UPDATE(448, RMSPROP, .slots = 3, .momentum = 0.8f, .weight_decay = 0.1f)},
    {"update: clipped by value", UPDATE(448, .kind = BC_SGD, .clip_value = 0.5f)},
    {"update: clipped by a norm over many blocks", UPDATE(41024, .kind = BC_SGD, .clip_norm = 10)},
    {"update: norm under its limit", UPDATE(128, .kind = BC_SGD, .clip_norm = 1000)},
    {"update: everything at once", UPDATE(704, ADAM, .slots = 3, .weight_decay = 0.2f, .l2 = 0.05f, .clip_norm = 20, .clip_value = 0.7f)},
};

const bc_case bc_far_taps_case =
    {"conv: taps far outside the tensor", CONV(.n = 1, .h = 3, .w = 16, .c = 64, .filters = 64, .size = {3}, .dilation = {1 << 18, 1}, .same = true)};
/* clang-format on */

const int bc_case_count = BC_COUNT(bc_cases);

bool bc_case_is_exact(const bc_case *op_case) {
    return op_case->exact || op_case->op == BC_OP_CONV || op_case->op == BC_OP_MAX_POOL ||
           op_case->op == BC_OP_TRANSPOSE;
}

bool bc_case_takes(const bc_case *op_case, bc_dtype type) {
    return type == BC_F32 || op_case->op == BC_OP_CONV || op_case->op == BC_OP_ACTIVATION;
}

int64_t bc_case_input_count(const bc_case *c) {
    switch (c->op) {
    case BC_OP_SOFTMAX:
    case BC_OP_TRANSPOSE:
        return (int64_t)c->as.matrices.count * c->as.matrices.rows * c->as.matrices.columns;
    case BC_OP_DROPOUT:
        return (int64_t)c->as.dropout.samples * c->as.dropout.sample_count;
    case BC_OP_LOSS:
        return (int64_t)c->as.loss.rows * c->as.loss.columns;
    default:
        return c->count ? c->count : (int64_t)c->shape.n * c->shape.h * c->shape.w * c->shape.c;
    }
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

bc_case bc_random_case(uint32_t seed) {
    static const bc_op_id ops[] = {BC_OP_CONV, BC_OP_MAX_POOL, BC_OP_CONV, BC_OP_AVERAGE_POOL, BC_OP_CONV};
    bc_random_key key = bc_random_seed(seed, BC_RANDOM_DATA);
    bc_case drawn = {.op = ops[seed % BC_COUNT(ops)]};
    bc_geometry *shape = &drawn.shape;
    shape->n = draw(&key, 3);
    shape->c = draw_channels(&key);
    shape->filters = draw_channels(&key);
    shape->same = draw(&key, 2) == 1;
    shape->counts_padding = draw(&key, 2) == 1;
    shape->padding = drawn.op == BC_OP_CONV ? draw(&key, 3) - 1 : 0;
    for (int axis = 0; axis < 2; axis++) {
        shape->size[axis] = draw(&key, 4);
        shape->stride[axis] = draw(&key, 3);
        shape->dilation[axis] = drawn.op == BC_OP_CONV ? draw(&key, draw(&key, 3)) : 1;
        int smallest = shape->same ? 1 : (shape->size[axis] - 1) * shape->dilation[axis] + 1;
        *(axis == 0 ? &shape->h : &shape->w) = smallest + draw(&key, 10) - 1;
    }
    return drawn;
}
