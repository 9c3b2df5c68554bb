/* References for the activations, and for what can be fused into any op. */
#include "ops/reference.h"

#include "ops/numbers.h"
#include "ops/trials.h"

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

bc_expected bc_activated(bc_activation f, bc_expected x) {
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

bc_expected bc_times_slope(const bc_reference *r, bc_activation f, bc_expected dy, int64_t i) {
    double x = r->activation_input[i], factor = slope(f, x);
    double factor_error = activation_error(f) * fmax(1, fabs(x)) + saved_output_error(f, r->op->out[0]->type);
    double slack = fabs(factor) * dy.slack + factor_error * (fabs(dy.value) + dy.slack);
    return (bc_expected){dy.value * factor, slack};
}

/* Whole numbers add exactly. */
static bc_expected plus(bc_expected a, double b) {
    double sum = a.value + b;
    bool exact = a.slack == 0 && a.value == floor(a.value) && b == floor(b);
    return (bc_expected){sum, exact ? 0 : a.slack + EPSILON * (fabs(a.value) + fabs(b))};
}

void bc_compute_reference(const bc_reference *r) {
    const bc_op *op = r->op;
    bc_families[op->kind->family]->reference(r);
    for (int64_t i = 0; r->in[BC_ADDEND_INPUT] && i < op->out[0]->count; i++)
        r->out[0][i] = plus(r->out[0][i], r->in[BC_ADDEND_INPUT][i]);
    for (int64_t i = 0; op->epilogue.kind != BC_EPILOGUE_NONE && i < op->out[0]->count; i++)
        r->out[0][i] = op->epilogue.kind == BC_EPILOGUE_ACTIVATE
                           ? bc_activated(op->epilogue.activation, r->out[0][i])
                           : bc_times_slope(r, op->epilogue.activation, r->out[0][i], i);
}

void bc_derive_reference(const bc_reference *r, const double *stored) {
    const bc_op *op = r->op;
    int64_t count = op->out[0]->count, channels = op->out[BC_MEAN_OUTPUT] ? op->out[BC_MEAN_OUTPUT]->count : 0;
    if (channels > 0)
        bc_reference_moments(stored, count / channels, channels, r->out[BC_MEAN_OUTPUT], r->out[BC_VARIANCE_OUTPUT]);
    for (int64_t i = 0; op->out[BC_MASK_OUTPUT] && i < count; i++)
        r->out[BC_MASK_OUTPUT][i / 8].value += (stored[i] > 0) << i % 8;
}
