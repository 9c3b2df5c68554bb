/* Pointwise activations and their derivatives, as Keras defines them. Compiles as C and as CUDA.
 * Each is written so that a NaN input gives a NaN output. */
#pragma once

#include <math.h>

#include "base/portable.h"

typedef enum {
    BC_LINEAR,
    BC_RELU,
    BC_RECTIFIER, /* ReLU with a slope, a threshold and a ceiling: leaky_relu, relu6 and Keras's ReLU layer */
    BC_ELU,
    BC_GELU,
    BC_SILU,
    BC_HARD_SWISH,
    BC_HARD_SIGMOID,
    BC_SIGMOID,
    BC_TANH,
} bc_activation_kind;

typedef struct {
    int32_t kind;                    /* a bc_activation_kind */
    float slope, threshold, ceiling; /* of BC_RECTIFIER only: none is negative, and the ceiling may be infinite */
} bc_activation;

BC_INLINE float bc_sigmoid(float x) {
    return 1.0f / (1.0f + expf(-x));
}

BC_INLINE float bc_hard_sigmoid(float x) {
    return x <= -3.0f ? 0.0f : x >= 3.0f ? 1.0f : (x + 3.0f) * (1.0f / 6.0f);
}

BC_INLINE float bc_normal_cdf(float x) {
    return 0.5f + 0.5f * erff(x * 0.70710678f);
}

BC_INLINE float bc_activate(bc_activation f, float x) {
    switch (f.kind) {
    case BC_RELU:
        return x < 0.0f ? 0.0f : x;
    case BC_RECTIFIER:
        return x <= f.threshold ? f.slope * (x - f.threshold) : x > f.ceiling ? f.ceiling : x;
    case BC_ELU:
        return x > 0.0f ? x : expm1f(x);
    case BC_GELU:
        return x * bc_normal_cdf(x);
    case BC_SILU:
        return x * bc_sigmoid(x);
    case BC_HARD_SWISH:
        return x * bc_hard_sigmoid(x);
    case BC_HARD_SIGMOID:
        return bc_hard_sigmoid(x);
    case BC_SIGMOID:
        return bc_sigmoid(x);
    case BC_TANH:
        return tanhf(x);
    default:
        return x;
    }
}

/* Most derivatives follow from the output, which the next layer keeps anyway. These three are not monotonic. */
BC_INLINE bool bc_derivative_needs_input(bc_activation f) {
    return f.kind == BC_GELU || f.kind == BC_SILU || f.kind == BC_HARD_SWISH;
}

/* `saved` is the activation's input where bc_derivative_needs_input, and its output otherwise. */
BC_INLINE float bc_derivative(bc_activation f, float saved) {
    switch (f.kind) {
    case BC_RELU:
        return saved > 0.0f ? 1.0f : 0.0f;
    case BC_RECTIFIER:
        return saved <= 0.0f ? f.slope : saved < f.ceiling ? 1.0f : 0.0f;
    case BC_ELU:
        return saved > 0.0f ? 1.0f : saved + 1.0f;
    case BC_GELU:
        return bc_normal_cdf(saved) + saved * 0.39894228f * expf(-0.5f * saved * saved);
    case BC_SILU: {
        float gate = bc_sigmoid(saved);
        return gate * (1.0f + saved * (1.0f - gate));
    }
    case BC_HARD_SWISH:
        return saved <= -3.0f ? 0.0f : saved >= 3.0f ? 1.0f : saved * (1.0f / 3.0f) + 0.5f;
    case BC_HARD_SIGMOID:
        return saved > 0.0f && saved < 1.0f ? 1.0f / 6.0f : 0.0f;
    case BC_SIGMOID:
        return saved * (1.0f - saved);
    case BC_TANH:
        return 1.0f - saved * saved;
    default:
        return 1.0f;
    }
}

typedef enum { BC_EPILOGUE_NONE, BC_EPILOGUE_ACTIVATE, BC_EPILOGUE_DERIVATIVE } bc_epilogue_kind;

/* What a fused op does to each element of its first output before storing it: apply the activation, or multiply by
 * the activation's derivative at the same element of a saved tensor. */
typedef struct {
    int32_t kind; /* a bc_epilogue_kind */
    bc_activation activation;
} bc_epilogue;
