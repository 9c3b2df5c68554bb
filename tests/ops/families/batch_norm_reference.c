#include "ops/reference.h"

void bc_reference_moments(const double *x, int64_t rows, int64_t channels, bc_expected *mean, bc_expected *variance) {
    for (int64_t c = 0; c < channels; c++) {
        double sum = 0, squares = 0;
        for (int64_t row = 0; row < rows; row++)
            sum += x[row * channels + c];
        double centre = sum / (double)rows;
        for (int64_t row = 0; row < rows; row++)
            squares += (x[row * channels + c] - centre) * (x[row * channels + c] - centre);
        /* Sums of centred values err with the spread; partial means are known to the last place of the mean. */
        double spread = sqrt(squares / (double)rows), error = EPSILON * (4 + sqrt((double)rows));
        mean[c] = (bc_expected){centre, error * spread + 4 * EPSILON * fabs(centre)};
        variance[c] = (bc_expected){spread * spread, (2 * spread + mean[c].slack) * mean[c].slack};
    }
}

static double value_or(const double *values, int64_t channel, double absent) {
    return values ? values[channel] : absent;
}

static double deviation(const bc_reference *r, double variance) {
    return fmax(sqrt(variance + r->op->as.batch_norm.epsilon), r->op->as.batch_norm.least_deviation);
}

/* The factor takes an addition, a root and a division, and the value three roundings more. */
static bc_expected normalized(const bc_reference *r, double x, int64_t c, bool shifted) {
    double mean = shifted ? value_or(r->in[1], c, 0) : 0, root = deviation(r, r->in[2][c]);
    bool inverts = r->op->as.batch_norm.inverts;
    double scaled = inverts ? x * root : (x - mean) / root * value_or(r->in[3], c, 1);
    double shift = inverts ? mean : shifted ? value_or(r->in[4], c, 0) : 0;
    return (bc_expected){scaled + shift, 3 * EPSILON * fabs(scaled) + EPSILON * fabs(shift)};
}

static void reference_normalize(const bc_reference *r) {
    const bc_batch_norm *norm = &r->op->as.batch_norm;
    for (int64_t i = 0; i < r->op->out[0]->count; i++)
        r->out[0][i] = normalized(r, r->in[0][i], i % norm->channels, true);
    for (int k = 1; k <= 2 && r->out[k]; k++)
        for (int64_t c = 0; c < norm->channels; c++) {
            double kept = r->before[k][c] * norm->momentum, added = r->in[k][c] * (1.0 - norm->momentum);
            r->out[k][c] = (bc_expected){kept + added, 2 * EPSILON * (fabs(kept) + fabs(added))};
        }
}

static bc_expected times(bc_expected x, double factor) {
    return (bc_expected){x.value * factor, fabs(factor) * (x.slack + 4 * EPSILON * fabs(x.value))};
}

/* The errors of a sum's additions add up like a random walk, and each is relative to the sum so far. */
static bc_expected summed(double sum, double squares, int64_t terms) {
    return (bc_expected){sum, EPSILON * (4 + sqrt((double)terms)) * (sqrt(squares) + fabs(sum))};
}

static void reference_sums(const bc_reference *r) {
    int64_t rows = r->op->as.batch_norm.rows, channels = r->op->as.batch_norm.channels;
    for (int64_t c = 0; c < channels; c++) {
        double sums[2] = {0}, squares[2] = {0};
        for (int64_t i = c; i < rows * channels; i += channels) {
            const double terms[2] = {r->in[0][i], r->in[0][i] * (r->in[1][i] - r->in[2][c])};
            for (int k = 0; k < 2; k++) {
                sums[k] += terms[k];
                squares[k] += terms[k] * terms[k];
            }
        }
        double root = deviation(r, r->in[3][c]), scale = value_or(r->in[4], c, 1) / root;
        bc_expected dbeta = summed(sums[0], squares[0], rows),
                    dgamma = times(summed(sums[1], squares[1], rows), 1 / root);
        if (r->out[0])
            r->out[0][c] = dgamma;
        if (r->out[1])
            r->out[1][c] = dbeta;
        if (r->out[2]) {
            r->out[2][BC_TERM_DY * channels + c] = times((bc_expected){1, 0}, scale);
            r->out[2][BC_TERM_X * channels + c] = times(dgamma, -scale / root / (double)rows);
            r->out[2][BC_TERM_CONSTANT * channels + c] = times(dbeta, -scale / (double)rows);
        }
    }
}

static void reference_gradient(const bc_reference *r) {
    int64_t channels = r->op->as.batch_norm.channels;
    for (int64_t i = 0; i < r->op->out[0]->count; i++) {
        const double *terms = r->in[3] + i % channels;
        double direct = r->in[0][i] * terms[BC_TERM_DY * channels], by_mean = terms[BC_TERM_CONSTANT * channels];
        double by_variance = (r->in[1][i] - r->in[2][i % channels]) * terms[BC_TERM_X * channels];
        r->out[0][i] = (bc_expected){direct + by_mean + by_variance,
                                     2 * EPSILON * (fabs(direct) + fabs(by_mean) + fabs(by_variance))};
    }
}

static void reference_fold(const bc_reference *r) {
    const bc_batch_norm *norm = &r->op->as.batch_norm;
    for (int64_t i = 0; i < r->op->out[0]->count; i++)
        r->out[0][i] = normalized(r, r->in[0][i], i / norm->rows % norm->channels, false);
    for (int64_t c = 0; c < norm->channels; c++)
        r->out[1][c] = normalized(r, value_or(r->in[5], c, 0), c, true);
}

void bc_reference_batch_norm(const bc_reference *r) {
    switch (r->op->kind->id) {
    case BC_OP_MOMENTS:
        bc_reference_moments(r->in[0], r->op->as.batch_norm.rows, r->op->as.batch_norm.channels, r->out[0], r->out[1]);
        break;
    case BC_OP_BATCH_NORM:
        reference_normalize(r);
        break;
    case BC_OP_BATCH_NORM_SUMS:
        reference_sums(r);
        break;
    case BC_OP_BATCH_NORM_GRADIENT:
        reference_gradient(r);
        break;
    default:
        reference_fold(r);
        break;
    }
}
