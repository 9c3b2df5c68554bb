/* References for the losses and the optimizers. */
#include "ops/reference.h"

static double target_at(const bc_reference *r, int64_t row, int64_t column) {
    if (r->op->in[1]->type == BC_I32)
        return r->in[1][row] == (double)column;
    return r->in[1][row * r->op->as.loss.columns + column];
}

static double smoothed_target(const bc_reference *r, int64_t row, int64_t column, double classes) {
    double smoothing = r->op->as.loss.label_smoothing;
    return target_at(r, row, column) * (1 - smoothing) + smoothing / classes;
}

static void categorical_row(const bc_reference *r, int64_t row) {
    int64_t columns = r->op->as.loss.columns, guess = 0, answer = 0;
    const double *z = r->in[0] + row * columns;
    for (int64_t i = 0; i < columns; i++) {
        guess = z[i] > z[guess] ? i : guess;
        answer = target_at(r, row, i) > target_at(r, row, answer) ? i : answer;
    }
    double sum = 0, weight = 0, rows = r->op->as.loss.rows;
    for (int64_t i = 0; i < columns; i++) {
        sum += exp(z[i] - z[guess]);
        weight += smoothed_target(r, row, i, (double)columns);
    }
    /* A logarithm of a probability is known no better than the largest logit, and than the sum under it. */
    double error = EPSILON * (6 + sqrt((double)columns));
    for (int64_t i = 0; i < columns; i++) {
        double log_p = z[i] - z[guess] - log(sum), target = smoothed_target(r, row, i, (double)columns);
        r->out[1][TOTAL_LOSS].value -= target * log_p;
        r->out[1][TOTAL_LOSS].slack += target * (error * (1 - log_p) + EPSILON * fabs(z[guess]));
        if (r->out[0]) {
            double pull = weight * exp(log_p);
            double slack = error * (pull + target) + EPSILON * pull * (fabs(z[guess]) - log_p) + FLT_MIN;
            r->out[0][row * columns + i] = (bc_expected){(pull - target) / rows, slack / rows + FLT_MIN};
        }
    }
    r->out[1][TOTAL_CORRECT].value += guess == answer;
}

/* -log(sigmoid(z)) */
static double surprise(double z) {
    return z < -40 ? -z : log1p(exp(-z));
}

static void elementwise_row(const bc_reference *r, int64_t row) {
    const bc_loss *loss = &r->op->as.loss;
    double columns = loss->columns, elements = columns * loss->rows, error = EPSILON * (6 + sqrt(columns));
    for (int64_t i = 0; i < loss->columns; i++) {
        double z = r->in[0][row * loss->columns + i], target = target_at(r, row, i), miss = z - target;
        double value = miss * miss, slope = 2 * miss, value_scale = value, slope_scale = fabs(slope);
        if (loss->kind == BC_LOSS_ABSOLUTE) {
            value = value_scale = fabs(miss);
            slope = isnan(miss) ? miss : (miss > 0) - (miss < 0);
            slope_scale = fabs(slope);
        } else if (loss->kind == BC_LOSS_BINARY) {
            double t = smoothed_target(r, row, i, 2), p = exp(-surprise(z)), correct = (p > 0.5) == (target > 0.5);
            value = t * surprise(z) + (1 - t) * surprise(-z);
            value_scale = value + fabs(z);
            slope = p - t;
            slope_scale = 1;
            r->out[1][TOTAL_CORRECT].value += correct / columns;
            r->out[1][TOTAL_CORRECT].slack += 2 * EPSILON * correct / columns;
        }
        r->out[1][TOTAL_LOSS].value += value / columns;
        r->out[1][TOTAL_LOSS].slack += error * value_scale / columns;
        if (r->out[0])
            r->out[0][row * loss->columns + i] = (bc_expected){slope / elements, 4 * EPSILON * slope_scale / elements};
    }
}

static void reference_loss(const bc_reference *r) {
    for (int i = 0; i < TOTAL_FIELDS; i++)
        r->out[1][i].value = r->before[1][i];
    for (int64_t row = 0; row < r->op->as.loss.rows; row++) {
        if (r->op->as.loss.kind == BC_LOSS_CATEGORICAL)
            categorical_row(r, row);
        else
            elementwise_row(r, row);
    }
    r->out[1][TOTAL_ROWS].value += r->op->as.loss.rows;
}

typedef struct {
    double change, slot[BC_MAX_SLOTS];
} step;

static step sgd(const bc_optimizer *o, double rate, double g, step s) {
    s.slot[0] = o->momentum * s.slot[0] - rate * g;
    s.change = o->slots == 0 ? -rate * g : o->nesterov ? o->momentum * s.slot[0] - rate * g : s.slot[0];
    return s;
}

static step adam(const bc_optimizer *o, double rate, double iteration, double g, step s) {
    double beta_1 = 1.0 - o->mean_rate, beta_2 = 1.0 - o->square_rate;
    double alpha = rate * sqrt(1 - pow(beta_2, iteration)) / (1 - pow(beta_1, iteration));
    s.slot[0] = beta_1 * s.slot[0] + (1 - beta_1) * g;
    s.slot[1] = beta_2 * s.slot[1] + (1 - beta_2) * g * g;
    s.slot[2] = fmax(s.slot[2], s.slot[1]);
    s.change = -alpha * s.slot[0] / (sqrt(s.slot[o->slots == 3 ? 2 : 1]) + o->epsilon);
    return s;
}

static step rmsprop(const bc_optimizer *o, double rate, double g, step s) {
    double rho = 1.0 - o->square_rate;
    s.slot[0] = rho * s.slot[0] + (1 - rho) * g * g;
    s.slot[2] = o->slots == 3 ? rho * s.slot[2] + (1 - rho) * g : 0;
    s.slot[1] = o->momentum * s.slot[1] + rate * g / sqrt(s.slot[0] - s.slot[2] * s.slot[2] + o->epsilon);
    s.change = -s.slot[1];
    return s;
}

static step take_step(const bc_reference *r, double g, step s) {
    const bc_optimizer *o = &r->op->as.optimizer;
    double rate = r->in[1][STATE_LEARNING_RATE];
    if (o->kind == BC_ADAM)
        return adam(o, rate, r->in[1][STATE_UPDATES] + 1, g, s);
    return o->kind == BC_RMSPROP ? rmsprop(o, rate, g, s) : sgd(o, rate, g, s);
}

/* Sums here can cancel, so the slack is measured: it is how far the results move when the gradient and the first two
 * slots move by a few roundings. */
static void update_weight(const bc_reference *r, int64_t i, double clip_factor) {
    const bc_optimizer *o = &r->op->as.optimizer;
    const double few = 8 * EPSILON;
    int64_t count = r->op->out[0]->count;
    double decays = !r->in[3] || r->in[3][i / BC_WEIGHT_CHUNK] != 0, weight = r->before[0][i];
    double clipped = fmin(fmax(r->in[0][i] * clip_factor, -o->clip_value), o->clip_value);
    double penalty = decays * o->l2 * weight, g = clipped + penalty;
    step old = {0};
    for (int slot = 0; slot < o->slots; slot++)
        old.slot[slot] = r->before[1][slot * count + i];
    step new = take_step(r, g, old), nudged = take_step(r, g + few * (fabs(clipped) + fabs(penalty)), old);
    step shifted = old;
    shifted.slot[0] *= 1 + few;
    shifted.slot[1] *= 1 - few;
    shifted = take_step(r, g, shifted);

    double decayed = weight * (1 - decays * o->weight_decay * r->in[1][STATE_LEARNING_RATE]);
    r->out[0][i].value = decayed + new.change;
    r->out[0][i].slack = 2 * EPSILON * fabs(weight) + few * fabs(new.change) + fabs(nudged.change - new.change) +
                         fabs(shifted.change - new.change);
    for (int slot = 0; slot < o->slots; slot++) {
        double slack = few * (fabs(old.slot[slot]) + fabs(new.slot[slot])) + fabs(nudged.slot[slot] - new.slot[slot]);
        r->out[1][slot * count + i] = (bc_expected){new.slot[slot], slack};
    }
}

static void reference_update(const bc_reference *r) {
    double limit = r->op->as.optimizer.clip_norm;
    double clip_factor = r->in[2] ? limit / fmax(sqrt(r->in[2][0]), limit) : 1;
    for (int64_t i = 0; i < r->op->out[0]->count; i++)
        update_weight(r, i, clip_factor);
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

void bc_reference_training(const bc_reference *r) {
    switch (r->op->kind->id) {
    case BC_OP_LOSS:
        reference_loss(r);
        break;
    case BC_OP_SQUARED_NORM:
        squared_norm(r);
        break;
    case BC_OP_UPDATE:
        reference_update(r);
        break;
    case BC_OP_ADVANCE:
        advance(r);
        break;
    default:
        softmax(r);
    }
}
