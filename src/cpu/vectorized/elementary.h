/* exp and its relatives without branches or calls, so that loops over the shared formulas vectorize.
 * Include this before the formulas: it stands in for the C library's functions. All keep a NaN. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/portable.h"

/* Taylor's series, which is exact to a float's precision for |x| <= ln(2) / 2. */
BC_INLINE float small_expm1(float x) {
    float tail = 1.0f / 24 + x * (1.0f / 120 + x * (1.0f / 720 + x * (1.0f / 5040)));
    return x + x * x * (1.0f / 2 + x * (1.0f / 6 + x * tail));
}

BC_INLINE float power_of_two(int32_t exponent) {
    uint32_t bits = (uint32_t)(exponent + 127) << 23;
    float power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* e^x = 2^n e^(x - n ln 2), within two units in the last place. */
BC_INLINE float inline_exp(float x) {
    const float ln2_high = 0.693359375f, ln2_low = -2.12194440e-4f; /* n times the first is exact */
    const float limit = 105.0f;                                     /* beyond it the result is 0 or infinite anyway */
    float bounded = fabsf(x) < limit ? x : copysignf(limit, x);
    int32_t n = (int32_t)(bounded * 1.44269504f + copysignf(0.5f, x));
    float rest = bounded - (float)n * ln2_high - (float)n * ln2_low;
    /* In two factors, because 2^n alone may be out of range. */
    float result = (1.0f + small_expm1(rest)) * power_of_two(n / 2) * power_of_two(n - n / 2);
    return isnan(x) ? x : result;
}

BC_INLINE float inline_expm1(float x) {
    float near_zero = small_expm1(x), elsewhere = inline_exp(x) - 1.0f;
    return fabsf(x) < 0.34f ? near_zero : elsewhere;
}

/* For finite x >= -1. With 1 + x = 2^n (1 + f) and f near zero, ln(1 + f) = 2 atanh(f / (2 + f)). */
BC_INLINE float inline_log1p(float x) {
    float scaled = (1.0f + x) * 1.41421356f;
    int32_t bits;
    memcpy(&bits, &scaled, sizeof bits);
    int32_t n = ((bits >> 23) & 0xff) - 127;
    float f = n == 0 ? x : (1.0f + x) * power_of_two(-n) - 1.0f;
    float s = f / (2.0f + f), z = s * s;
    float result =
        (float)n * 0.693147181f + s * (2.0f + z * (2.0f / 3 + z * (2.0f / 5 + z * (2.0f / 7 + z * (2.0f / 9)))));
    return x == -1.0f ? -INFINITY : result;
}

BC_INLINE float inline_tanh(float x) {
    float t = inline_expm1(-2.0f * fabsf(x));
    return copysignf(t / (t + 2.0f), x);
}

/* Abramowitz and Stegun's formula 7.1.26. Its error is absolute, a few times 1e-7, which suits 1 + erf(x). */
BC_INLINE float inline_erf(float x) {
    float t = 1.0f / (1.0f + 0.3275911f * fabsf(x));
    float series = 0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f)));
    return copysignf(1.0f - t * series * inline_exp(-x * x), x);
}

#define expf inline_exp
#define expm1f inline_expm1
#define log1pf inline_log1p
#define tanhf inline_tanh
#define erff inline_erf
