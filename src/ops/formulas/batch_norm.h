/* Batch normalization, as Keras defines it, and the moments that it rests on. Compiles as C and as CUDA. */
#pragma once

#include <math.h>

#include "base/portable.h"

typedef struct {
    int32_t rows, channels;
    float epsilon;         /* added to the variance */
    float least_deviation; /* a floor under its root, which Keras's Normalization has instead */
    float momentum;        /* the share of a running statistic that a step keeps */
    int32_t inverts;       /* x * deviation + mean, which undoes the normalization */
} bc_batch_norm;

BC_INLINE float bc_deviation(const bc_batch_norm *norm, float variance) {
    float root = sqrtf(variance + norm->epsilon);
    return root < norm->least_deviation ? norm->least_deviation : root;
}

/* y = (x - centre) * scale + shift. Merging the centre into the shift would cancel badly under a large mean. */
typedef struct {
    float centre, scale, shift;
} bc_channel_map;

BC_INLINE bc_channel_map bc_map_channel(const bc_batch_norm *norm, float mean, float variance, float gamma,
                                        float beta) {
    float deviation = bc_deviation(norm, variance);
    bc_channel_map forwards = {mean, gamma / deviation, beta}, backwards = {0.0f, deviation, mean};
    return norm->inverts ? backwards : forwards;
}

BC_INLINE float bc_running_average(const bc_batch_norm *norm, float running, float batch) {
    return running * norm->momentum + batch * (1.0f - norm->momentum);
}

/* The rows of terms[BC_TERM_COUNT][channels], in dx = dy * DY + (x - mean) * X + CONSTANT. */
enum { BC_TERM_DY, BC_TERM_X, BC_TERM_CONSTANT, BC_TERM_COUNT };

typedef struct {
    float dgamma, dbeta, terms[BC_TERM_COUNT];
} bc_channel_gradient;

/* From a channel's sums of dy and of dy * (x - mean). */
BC_INLINE bc_channel_gradient bc_differentiate_channel(const bc_batch_norm *norm, float variance, float gamma,
                                                       float sum, float products) {
    float deviation = bc_deviation(norm, variance), scale = gamma / deviation, dgamma = products / deviation;
    float rows = (float)norm->rows;
    bc_channel_gradient gradient = {dgamma, sum, {scale, -scale * (dgamma / deviation) / rows, -scale * sum / rows}};
    return gradient;
}

/* Of some of one channel's values: their number, their mean, and the sum of their squared distances from it. */
typedef struct {
    float count, mean, squares;
} bc_moments;

/* In memory, the moments of each part of the rows lie as partials[part][BC_PART_FIELDS][channels]. A part may be empty,
 * unless it is the first. */
enum { BC_PART_COUNT, BC_PART_MEAN, BC_PART_SQUARES, BC_PART_FIELDS };

BC_INLINE int64_t bc_partial_moments_bytes(int64_t parts, int64_t channels) {
    return parts * BC_PART_FIELDS * channels * (int64_t)sizeof(float);
}

/* From the sums of d and of d^2, where d = x - centre. Little cancels as long as the centre lies among the values. */
BC_INLINE bc_moments bc_moments_about(float centre, float count, float sum, float squares) {
    float offset = sum / (count > 0.0f ? count : 1.0f), centred = squares - sum * offset;
    bc_moments moments = {count, centre + offset, centred < 0.0f ? 0.0f : centred};
    return moments;
}

/* Chan, Golub and LeVeque's rule. */
BC_INLINE void bc_absorb_moments(bc_moments *into, bc_moments other) {
    float count = into->count + other.count, distance = other.mean - into->mean;
    float step = distance * (other.count / (count > 0.0f ? count : 1.0f));
    into->squares += other.squares + into->count * step * distance;
    into->mean += step;
    into->count = count;
}
