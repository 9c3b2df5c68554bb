/* Where training stands. It lives on the device, because a replayed step cannot take new arguments.
 * Compiles as C and as CUDA. */
#pragma once

#include "base/random.h"

typedef struct {
    uint32_t updates; /* made so far */
    uint32_t epoch;
    uint32_t first_sample; /* this batch's place in the epoch */
    float learning_rate;
} bc_step_state;

BC_INLINE void bc_step_advance(bc_step_state *state, uint32_t samples) {
    state->updates += 1;
    state->first_sample += samples;
}

typedef struct {
    bc_random_key key;             /* of the seed and the layer */
    int32_t samples, sample_count; /* rows, and the elements in each */
    float rate;
} bc_dropout;

/* Keyed by the sample's place in the epoch, so that the batch size does not change what is dropped. */
BC_INLINE bc_random_key bc_dropout_key(const bc_dropout *dropout, const bc_step_state *state, uint32_t sample) {
    return bc_random_split(bc_random_split(dropout->key, state->epoch), state->first_sample + sample);
}

/* What the element is multiplied by, forwards and backwards. */
BC_INLINE float bc_dropout_factor(float rate, bc_random_key sample_key, uint32_t element) {
    return bc_random_uniform(sample_key, element) < rate ? 0.0f : 1.0f / (1.0f - rate);
}
