/* References for the ops without windows or training state, and for the epilogues. */
#include "ops/reference.h"

#include "ops/numbers.h"

static double logistic(double x) {
    return x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x));
}

static double relu6(double x) {
    return fmin(fmax(x, 0), 6);
}

static double activation(bc_activation f, double x) {
    if (isnan(x))
        return x;
    switch ((bc_activation_kind)f.kind) {
    case BC_LINEAR:
        return x;
    case BC_RELU:
        return fmax(x, 0);
    case BC_RECTIFIER:
        return (x > f.threshold ? fmin(x, f.ceiling) : 0) - f.slope * fmax(f.threshold - x, 0);
    case BC_ELU:
        return x > 0 ? x : exp(x) - 1;
    case BC_GELU:
        return x * erfc(-x / sqrt(2)) / 2;
    case BC_SILU:
        return x * logistic(x);
    case BC_HARD_SWISH:
        return x * relu6(x + 3) / 6;
    case BC_HARD_SIGMOID:
        return relu6(x + 3) / 6;
    case BC_SIGMOID:
        return logistic(x);
    case BC_TANH:
        return tanh(x);
    }
    return NAN;
}

/* At a corner, the slope of the flatter or outer side. */
static double slope(bc_activation f, double x) {
    switch ((bc_activation_kind)f.kind) {
    case BC_LINEAR:
        return 1;
    case BC_RELU:
        return x > 0;
    case BC_RECTIFIER:
        return x > f.threshold ? (double)(x < f.ceiling) : f.slope;
    case BC_ELU:
        return exp(fmin(x, 0));
    case BC_GELU:
        return erfc(-x / sqrt(2)) / 2 + x * exp(-x * x / 2) / sqrt(2 * acos(-1));
    case BC_SILU:
        return logistic(x) + x * logistic(x) * logistic(-x);
    case BC_HARD_SWISH:
        return fabs(x) < 3 ? (2 * x + 3) / 6 : x > 0;
    case BC_HARD_SIGMOID:
        return (fabs(x) < 3) / 6.0;
    case BC_SIGMOID:
        return logistic(x) * logistic(-x);
    case BC_TANH:
        return 1 / (cosh(x) * cosh(x));
    }
    return NAN;
}

/* ReLU only selects. The others take a handful of roundings and a library function good to two units. */
static double activation_error(bc_activation f) {
    return f.kind == BC_RELU || f.kind == BC_LINEAR ? 0 : 6 * EPSILON;
}

static bc_expected activated(bc_activation f, bc_expected x) {
    const double steepest = 1.5; /* hard swish */
    double y = activation(f, x.value);
    return (bc_expected){y, steepest * x.slack + activation_error(f) * fmax(fabs(x.value), fabs(y))};
}

/* Some slopes are taken from the activation's output, which is at most 1 where it matters and has been rounded to the
 * tensor's type: by up to a quarter of the last place of 1, which tanh's 1 - y^2 doubles. */
static double saved_output_error(bc_activation f, bc_dtype type) {
    bool from_output = f.kind == BC_TANH || f.kind == BC_SIGMOID || f.kind == BC_ELU;
    return from_output && bc_dtype_is_16_bit(type) ? bc_format_last_place(bc_format_of(type), 1) / 2 : 0;
}

static bc_expected times_slope(const bc_reference *r, bc_activation f, bc_expected dy, int64_t i) {
    double x = r->activation_input[i], factor = slope(f, x);
    double factor_error = activation_error(f) * fmax(1, fabs(x)) + saved_output_error(f, r->op->out[0]->type);
    double slack = fabs(factor) * dy.slack + factor_error * (fabs(dy.value) + dy.slack);
    return (bc_expected){dy.value * factor, slack};
}

/* exp magnifies the rounding of its argument, and the sum adds an error that grows as the root of its length. */
static void softmax_row(const double *x, int64_t columns, bc_expected *y) {
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < columns; i++)
        largest = fmax(largest, x[i]);
    for (int64_t i = 0; i < columns; i++)
        sum += exp(x[i] - largest);
    for (int64_t i = 0; i < columns; i++) {
        double p = exp(x[i] - largest) / sum;
        y[i] = (bc_expected){p, p * EPSILON * (6 + largest - x[i] + sqrt((double)columns)) + FLT_MIN};
    }
}

/* By the whole Jacobian: dy_j/dx_i = y_j ([i = j] - y_i). */
static void softmax_gradient_row(const double *dy, const double *y, int64_t columns, bc_expected *dx) {
    for (int64_t i = 0; i < columns; i++) {
        double magnitude = fabs(dy[i]) * y[i];
        for (int64_t j = 0; j < columns; j++) {
            dx[i].value += dy[j] * y[j] * ((i == j) - y[i]);
            magnitude += fabs(dy[j]) * y[j] * y[i];
        }
        dx[i].slack = EPSILON * (3 + sqrt((double)columns)) * magnitude + FLT_MIN;
    }
}

static void softmax(const bc_reference *r) {
    int64_t columns = r->op->as.matrices.columns;
    for (int64_t at = 0; at < r->op->out[0]->count; at += columns) {
        if (r->op->kind->id == BC_OP_SOFTMAX)
            softmax_row(r->in[0] + at, columns, r->out[0] + at);
        else
            softmax_gradient_row(r->in[0] + at, r->in[1] + at, columns, r->out[0] + at);
    }
}

/* Every device is held to this one mask, so all drop the same elements. */
static bc_expected dropped(const bc_reference *r, int64_t i) {
    const bc_dropout *dropout = &r->op->as.dropout;
    bc_random_key epoch = bc_random_split(dropout->key, (uint32_t)r->in[1][STATE_EPOCH]);
    uint32_t sample = (uint32_t)r->in[1][STATE_FIRST_SAMPLE] + (uint32_t)(i / dropout->sample_count);
    bool kept =
        bc_random_uniform(bc_random_split(epoch, sample), (uint32_t)(i % dropout->sample_count)) >= dropout->rate;
    double y = r->in[0][i] * kept / (1.0 - dropout->rate);
    return (bc_expected){y, 2 * EPSILON * fabs(y)};
}

static bc_expected rescaled(bc_rescale rescale, double x) {
    double scaled = x * rescale.scale;
    return (bc_expected){scaled + rescale.offset, EPSILON * (fabs(scaled) + fabsf(rescale.offset))};
}

static bc_expected transposed(const bc_reference *r, int64_t i) {
    int64_t rows = r->op->as.matrices.rows, columns = r->op->as.matrices.columns;
    int64_t row = i % rows, column = i / rows % columns, matrix = i / rows / columns;
    return (bc_expected){r->in[0][(matrix * rows + row) * columns + column], 0};
}

static bc_expected element(const bc_reference *r, int64_t i) {
    const bc_op *op = r->op;
    switch (op->kind->id) {
    case BC_OP_ACTIVATION:
        return activated(op->as.activation, (bc_expected){r->in[0][i], 0});
    case BC_OP_ACTIVATION_GRADIENT:
        return times_slope(r, op->as.activation, (bc_expected){r->in[0][i], 0}, i);
    case BC_OP_RESCALE:
        return rescaled(op->as.rescale, r->in[0][i]);
    case BC_OP_DROPOUT:
        return dropped(r, i);
    case BC_OP_TRANSPOSE:
        return transposed(r, i);
    default:
        return (bc_expected){0, -1}; /* an op without a reference cannot pass */
    }
}

/* Whole numbers keep this exact while the sum stays under 2^24. */
static void squared_norm(const bc_reference *r) {
    double sum = 0;
    bool whole = true;
    for (int64_t i = 0; i < r->op->in[0]->count; i++) {
        sum += r->in[0][i] * r->in[0][i];
        whole = whole && r->in[0][i] == floor(r->in[0][i]);
    }
    r->out[0][0] = (bc_expected){sum, whole && sum < 0x1p24 ? 0 : EPSILON * sqrt((double)r->op->in[0]->count) * sum};
}

static void advance(const bc_reference *r) {
    for (int i = 0; i < STATE_FIELDS; i++)
        r->out[0][i].value = r->before[0][i];
    r->out[0][STATE_UPDATES].value += 1;
    r->out[0][STATE_FIRST_SAMPLE].value += r->op->as.samples;
}

void bc_compute_reference(const bc_reference *r) {
    const bc_op *op = r->op;
    switch (op->kind->id) {
    case BC_OP_CONV:
    case BC_OP_CONV_DATA_GRADIENT:
    case BC_OP_CONV_WEIGHT_GRADIENT:
        bc_reference_conv(r);
        break;
    case BC_OP_MAX_POOL:
    case BC_OP_MAX_POOL_GRADIENT:
    case BC_OP_AVERAGE_POOL:
    case BC_OP_AVERAGE_POOL_GRADIENT:
        bc_reference_pool(r);
        break;
    case BC_OP_SOFTMAX:
    case BC_OP_SOFTMAX_GRADIENT:
        softmax(r);
        break;
    case BC_OP_LOSS:
        bc_reference_loss(r);
        break;
    case BC_OP_SQUARED_NORM:
        squared_norm(r);
        break;
    case BC_OP_UPDATE:
        bc_reference_update(r);
        break;
    case BC_OP_ADVANCE:
        advance(r);
        break;
    default:
        for (int64_t i = 0; i < op->out[0]->count; i++)
            r->out[0][i] = element(r, i);
    }
    for (int64_t i = 0; op->epilogue.kind != BC_EPILOGUE_NONE && i < op->out[0]->count; i++)
        r->out[0][i] = op->epilogue.kind == BC_EPILOGUE_ACTIVATE
                           ? activated(op->epilogue.activation, r->out[0][i])
                           : times_slope(r, op->epilogue.activation, r->out[0][i], i);
}
