/* The vectors that vectorized.c works with, and the few operations that each instruction set spells its own way.
 * A row of D is held in vectors, its even columns before its odd ones, as two registers hold it. */
#pragma once

#include "sim/simd/lanes.h"

#ifdef __AVX2__
enum { WIDTH = 8 };
#else
enum { WIDTH = 4 };
#endif
enum { PER_ROW = 8 / WIDTH, PER_REGISTER = BC_SIM_LANES / WIDTH };

#define VECTOR __attribute__((vector_size(4 * WIDTH), may_alias))
typedef float floats VECTOR;
typedef uint32_t words VECTOR;
typedef int32_t integers VECTOR;
typedef int16_t pairs VECTOR;
typedef uint16_t unsigned_pairs VECTOR;

#ifdef __AVX2__

BC_SIM_INLINE pairs larger_pairs(pairs a, pairs b) {
    return (pairs)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

BC_SIM_INLINE integers larger_integers(integers a, integers b) {
    return (integers)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

BC_SIM_INLINE integers magnitude_of(integers value) {
    return (integers)_mm256_abs_epi32((__m256i)value);
}

BC_SIM_INLINE integers with_sign_of(integers magnitude, integers sign) {
    return (integers)_mm256_sign_epi32((__m256i)magnitude, (__m256i)sign);
}

BC_SIM_INLINE bool any_bit(words bits) {
    return !_mm256_testz_si256((__m256i)bits, (__m256i)bits);
}

BC_SIM_INLINE floats multiply_add(float a, floats b, floats sum) {
    return _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum);
}

BC_SIM_INLINE floats widen_f16(const void *numbers) {
    return _mm256_cvtph_ps(_mm_load_si128(numbers));
}

/* Widens the low and the high halves of the words. */
BC_SIM_INLINE void split_f16(words bits, floats *low, floats *high) {
    __m256i order = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    __m256i apart = _mm256_permute4x64_epi64(_mm256_shuffle_epi8((__m256i)bits, order), _MM_SHUFFLE(3, 1, 2, 0));
    *low = _mm256_cvtph_ps(_mm256_castsi256_si128(apart));
    *high = _mm256_cvtph_ps(_mm256_extracti128_si256(apart, 1));
}

BC_SIM_INLINE words either_is_nan(floats a, floats b) {
    return (words)_mm256_cmp_ps(a, b, _CMP_UNORD_Q);
}

BC_SIM_INLINE floats load_row(const uint32_t *even, const uint32_t *odd, int part) {
    (void)part;
    return _mm256_loadu2_m128((const float *)odd, (const float *)even);
}

BC_SIM_INLINE void store_row(uint32_t *even, uint32_t *odd, int part, floats row) {
    (void)part;
    _mm256_storeu2_m128((float *)odd, (float *)even, row);
}

/* Turns a register of B, in which each group of lanes is a column, into a row for each t. */
BC_SIM_INLINE void turn(const uint32_t *b, words *rows) {
    const __m256i *in = (const __m256i *)b;
    __m256i low[] = {_mm256_unpacklo_epi32(in[0], in[1]), _mm256_unpacklo_epi32(in[2], in[3])};
    __m256i high[] = {_mm256_unpackhi_epi32(in[0], in[1]), _mm256_unpackhi_epi32(in[2], in[3])};
    rows[0] = (words)_mm256_unpacklo_epi64(low[0], low[1]);
    rows[1] = (words)_mm256_unpackhi_epi64(low[0], low[1]);
    rows[2] = (words)_mm256_unpacklo_epi64(high[0], high[1]);
    rows[3] = (words)_mm256_unpackhi_epi64(high[0], high[1]);
}

#else

BC_SIM_INLINE pairs larger_pairs(pairs a, pairs b) {
    return a ^ ((a ^ b) & (b > a));
}

BC_SIM_INLINE integers larger_integers(integers a, integers b) {
    return a ^ ((a ^ b) & (b > a));
}

BC_SIM_INLINE integers with_sign_of(integers magnitude, integers sign) {
    return (integers)((words)(magnitude ^ sign >> 31) - (words)(sign >> 31));
}

BC_SIM_INLINE integers magnitude_of(integers value) {
    return with_sign_of(value, value);
}

BC_SIM_INLINE bool any_bit(words bits) {
    return bits[0] | bits[1] | bits[2] | bits[3];
}

/* The product is exact and no wider than a float, so rounding first to a double changes nothing. */
BC_SIM_INLINE floats multiply_add(float a, floats b, floats sum) {
    typedef double doubles __attribute__((vector_size(8 * WIDTH)));
    return __builtin_convertvector(
        (double)a * __builtin_convertvector(b, doubles) + __builtin_convertvector(sum, doubles), floats);
}

BC_SIM_INLINE floats widen_high_f16(words bits) {
    words moved = (words)((integers)bits >> 3) & 0x8FFFE000;
    return (floats)(moved | ((words)((bits & 0x7C000000) == 0x7C000000) & 0x7F800000)) * 0x1p112f;
}

BC_SIM_INLINE floats widen_f16(const void *numbers) {
    uint16_t __attribute__((vector_size(2 * WIDTH))) halves;
    memcpy(&halves, numbers, sizeof halves);
    return widen_high_f16(__builtin_convertvector(halves, words) << 16);
}

BC_SIM_INLINE void split_f16(words bits, floats *low, floats *high) {
    *low = widen_high_f16(bits << 16);
    *high = widen_high_f16(bits);
}

BC_SIM_INLINE words either_is_nan(floats a, floats b) {
    return (words)((a != a) | (b != b));
}

BC_SIM_INLINE floats load_row(const uint32_t *even, const uint32_t *odd, int part) {
    return *(const floats *)(part ? odd : even);
}

BC_SIM_INLINE void store_row(uint32_t *even, uint32_t *odd, int part, floats row) {
    *(floats *)(part ? odd : even) = row;
}

BC_SIM_INLINE void turn(const uint32_t *b, words *rows) {
    for (int t = 0; t < 4; t++)
        for (int odd = 0; odd < 2; odd++)
            rows[2 * t + odd] = (words){b[4 * odd + t], b[4 * odd + t + 8], b[4 * odd + t + 16], b[4 * odd + t + 24]};
}

#endif
