/* The learning rate's course from step to step, as in Keras's schedules. Compiles as C and as CUDA. */
#pragma once

#include <math.h>

#include "base/portable.h"

typedef enum { BC_DECAY_NONE, BC_DECAY_COSINE, BC_DECAY_LINEAR, BC_DECAY_EXPONENTIAL, BC_DECAY_STAIRCASE } bc_decay;

/* A zeroed one keeps the rate constant. The decay starts where the warm-up ends. */
typedef struct {
    int32_t decay; /* a bc_decay */
    uint32_t warmup_steps, decay_steps;
    float alpha;    /* the fraction at which the cosine and the line end */
    float log_rate; /* the others multiply by its exponential in every decay_steps */
} bc_schedule;

/* Taylor's series, exact to a float's precision up to pi / 2. A card's own sinf brings a table and a stack with it. */
BC_INLINE float bc_small_sine(float x) {
    float square = x * x, series = 1.0f;
    for (int n = 12; n > 0; n -= 2)
        series = 1.0f - square * series * (1.0f / (float)(n * (n + 1)));
    return x * series;
}

/* What the learning rate is multiplied by in this step, counted from 0. */
BC_INLINE float bc_schedule_factor(const bc_schedule *schedule, uint32_t step) {
    if (step < schedule->warmup_steps)
        return (float)step / (float)schedule->warmup_steps;
    uint32_t done = step - schedule->warmup_steps, length = schedule->decay_steps;
    if (schedule->decay == BC_DECAY_NONE)
        return 1.0f;
    if (schedule->decay == BC_DECAY_STAIRCASE)
        done -= done % length;
    if (schedule->decay == BC_DECAY_STAIRCASE || schedule->decay == BC_DECAY_EXPONENTIAL)
        return expf(schedule->log_rate * ((float)done / (float)length));
    float left = done < length ? (float)(length - done) / (float)length : 0.0f;
    if (schedule->decay == BC_DECAY_COSINE) { /* (1 + cos(pi done / length)) / 2, without the cancellation */
        float sine = bc_small_sine(1.57079633f * left);
        left = sine * sine;
    }
    return schedule->alpha + (1.0f - schedule->alpha) * left;
}
