/* A row of D is held in vectors, its even columns before its odd ones. Along k the work goes in steps of one register
 * of B and two of A. A word of those is one tf32 or a pair of 16-bit numbers, and exponents stay in such pairs. */
#include "sim/tensor/vectorized.h"

#include "sim/isa/number.h"

#ifdef __AVX2__
enum { WIDTH = 8 };
#else
enum { WIDTH = 4 };
#endif
enum { PER_ROW = 8 / WIDTH, PER_REGISTER = BC_SIM_LANES / WIDTH, ROWS = 16, MAX_STEPS = 2 };

#define VECTOR __attribute__((vector_size(4 * WIDTH), may_alias))
typedef float floats VECTOR;
typedef uint32_t words VECTOR;
typedef int32_t integers VECTOR;
typedef int16_t pairs VECTOR;
typedef uint16_t unsigned_pairs VECTOR;

#ifdef __AVX2__

BC_SIM_INLINE pairs larger(pairs a, pairs b) {
    return (pairs)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

BC_SIM_INLINE integers with_sign_of(integers value, integers sign) {
    return (integers)_mm256_sign_epi32((__m256i)value, (__m256i)sign);
}

BC_SIM_INLINE floats multiply_add(float a, floats b, floats sum) {
    return _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum);
}

BC_SIM_INLINE floats load_row(const uint32_t *const *c, int group, int part) {
    (void)part;
    return _mm256_loadu2_m128((const float *)c[1] + 4 * group, (const float *)c[0] + 4 * group);
}

BC_SIM_INLINE void store_row(uint32_t *const *d, int group, int part, floats row) {
    (void)part;
    _mm256_storeu2_m128((float *)d[1] + 4 * group, (float *)d[0] + 4 * group, row);
}

/* From a column to a group of lanes, to a row for each t. */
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

BC_SIM_INLINE pairs larger(pairs a, pairs b) {
    return a ^ ((a ^ b) & (b > a));
}

BC_SIM_INLINE integers with_sign_of(integers value, integers sign) {
    return (integers)((words)(value ^ sign >> 31) - (words)(sign >> 31));
}

/* The product is exact, so fusing would change nothing. */
BC_SIM_INLINE floats multiply_add(float a, floats b, floats sum) {
    return a * b + sum;
}

BC_SIM_INLINE floats load_row(const uint32_t *const *c, int group, int part) {
    return ((const floats *)c[part])[group];
}

BC_SIM_INLINE void store_row(uint32_t *const *d, int group, int part, floats row) {
    ((floats *)d[part])[group] = row;
}

BC_SIM_INLINE void turn(const uint32_t *b, words *rows) {
    for (int t = 0; t < 4; t++)
        for (int odd = 0; odd < 2; odd++)
            rows[2 * t + odd] = (words){b[4 * odd + t], b[4 * odd + t + 8], b[4 * odd + t + 16], b[4 * odd + t + 24]};
}

#endif

/* Within these powers of two, and at zero, no product, scale or sum below leaves f32's normal range. */
enum { LEAST_FACTOR = -50, FACTOR_LIMIT = 58, LEAST_SUM = 2 * LEAST_FACTOR, SUM_LIMIT = 120 };

/* An exponent as the high half of an f32 holds it. */
#define FIELD(exponent) (((exponent) + 127) << 7)
enum { FIELD_BITS = 0x7F80, FIELD_OF_ZERO = -0x4000 };

BC_SIM_INLINE words is_outside(words bits, int least, int limit) {
    words magnitude = bits & 0x7FFFFFFF;
    return (words)((magnitude != 0) &
                   (((integers)magnitude < FIELD(least) << 16) | ((integers)magnitude >= FIELD(limit) << 16)));
}

BC_SIM_INLINE words is_unusual(bc_sim_element type, words bits) {
    pairs magnitude = (pairs)bits & 0x7FFF;
    if (type == BC_SIM_ELEMENT_f16)
        return (words)(magnitude >= 0x7C00);
    if (type == BC_SIM_ELEMENT_bf16)
        return (words)((magnitude != 0) & ((magnitude < FIELD(LEAST_FACTOR)) | (magnitude >= FIELD(FACTOR_LIMIT))));
    return is_outside(bits & BC_SIM_TF32_BITS, LEAST_FACTOR, FACTOR_LIMIT);
}

BC_SIM_INLINE bool any_sign(words bits) {
    uint32_t all = 0;
    for (int i = 0; i < WIDTH; i++)
        all |= bits[i];
    return all & 0x80008000;
}

/* The number in the high bits of each word. */
BC_SIM_INLINE floats widen(bc_sim_element type, words bits) {
    if (type == BC_SIM_ELEMENT_f16)
        return (floats)((words)((integers)bits >> 3) & 0x8FFFE000) * 0x1p112f;
    return (floats)(bits & (type == BC_SIM_ELEMENT_tf32 ? BC_SIM_TF32_BITS : 0xFFFF0000));
}

/* Each carries half of the bias, so that two add up to a product's field. With a zero the sum is negative. */
BC_SIM_INLINE pairs exponents_of(bc_sim_element type, words bits) {
    pairs magnitude = (pairs)bits & 0x7FFF, field = magnitude & FIELD_BITS;
    if (type == BC_SIM_ELEMENT_f16)
        field = (larger(magnitude, (pairs){0} + 0x400) >> 3 & FIELD_BITS) + FIELD(-15);
    return ((field - (FIELD(0) / 2 + FIELD_OF_ZERO)) & (magnitude != 0)) + FIELD_OF_ZERO;
}

/* A register of factors, word by word. */
typedef struct {
    floats values[2][PER_REGISTER]; /* from the high halves, and from the low ones */
    pairs exponents[PER_REGISTER];
} factors;

/* What does not vary within an instruction. All but `bits` are constants wherever this is inlined. */
typedef struct {
    bc_sim_element type;
    int steps;
    int steps_per_group; /* 0 for plain sums */
    int bits;
} method;

BC_SIM_INLINE int halves_of(method how) {
    return how.type == BC_SIM_ELEMENT_tf32 ? 1 : 2;
}

BC_SIM_INLINE words unpack(method how, const words *bits, factors *to) {
    words unusual = {0};
    for (int i = 0; i < PER_REGISTER; i++) {
        unusual |= is_unusual(how.type, bits[i]);
        for (int half = 0; half < halves_of(how); half++)
            to->values[half][i] = widen(how.type, bits[i] << 16 * half);
        if (how.steps_per_group)
            to->exponents[i] = exponents_of(how.type, bits[i]);
    }
    return unusual;
}

/* The conversion rounds to nearest. Clearing the highest of the bits that it drops makes that toward zero. */
BC_SIM_INLINE floats cut_to_float(integers value) {
    words magnitude = (words)with_sign_of(value, value);
    return __builtin_convertvector(with_sign_of((integers)(magnitude & ~(magnitude >> 24)), value), floats);
}

BC_SIM_INLINE words whole_part(floats value) {
    return (words) __builtin_convertvector(value, integers);
}

/* `a` and `b` are the group's first step. Sixteen large products can overflow the adder here, which spoils the result.
 */
BC_SIM_INLINE floats add_group(method how, floats sum, const factors *a, const factors *b, int group, int part,
                               words *spoilt) {
    pairs top = (pairs)((words)sum & FIELD_BITS << 16);
#pragma GCC unroll 8
    for (int i = 0; i < 4 * how.steps_per_group; i++) {
        typedef uint32_t __attribute__((may_alias)) word;
        words left = (words){0} + ((const word *)a[i / 4].exponents)[4 * group + i % 4];
        top = larger(top, (pairs)left + b[i / 4].exponents[i % 4 * PER_ROW + part]);
    }
    if (halves_of(how) == 2)
        top = larger(top, (pairs)((words)top << 16));
    top = larger(top, (pairs){0} + FIELD(LEAST_SUM));
    words unit = ((words)top & FIELD_BITS << 16) - ((uint32_t)how.bits << 23);
    floats scale = (floats)(((uint32_t)FIELD(127) << 16) - unit);

    words units[2] = {whole_part(sum * scale)};
#pragma GCC unroll 8
    for (int i = 0; i < 4 * how.steps_per_group; i++)
#pragma GCC unroll 2
        for (int half = 0; half < halves_of(how); half++)
            units[half] += whole_part(((const float *)a[i / 4].values[half])[4 * group + i % 4] *
                                      b[i / 4].values[half][i % 4 * PER_ROW + part] * scale);
    words total = units[0] + units[1];
    if (how.steps_per_group * halves_of(how) == 4)
        *spoilt |= (units[0] ^ total) & (units[1] ^ total) & 0x80000000;
    return cut_to_float((integers)total) * (floats)unit;
}

/* Eight rows at once, since each row's additions wait for one another. */
BC_SIM_INLINE void add_plainly(method how, floats sums[8][PER_ROW], const factors *a, const factors *b) {
    for (int part = 0; part < PER_ROW; part++)
#pragma GCC unroll 8
        for (int k = 0; k < 4 * halves_of(how); k++)
#pragma GCC unroll 8
            for (int group = 0; group < 8; group++) {
                int t = k / halves_of(how), half = halves_of(how) - 1 - k % halves_of(how);
                sums[group][part] = multiply_add(((const float *)a->values[half])[4 * group + t],
                                                 b->values[half][t * PER_ROW + part], sums[group][part]);
            }
}

BC_SIM_INLINE bool multiply(method how, const bc_sim_mma_registers *registers) {
    factors a[2][MAX_STEPS], b[MAX_STEPS];
    floats sums[ROWS][PER_ROW];
    words spoilt = {0};
    for (int step = 0; step < how.steps; step++) {
        words turned[PER_REGISTER];
        turn(registers->b[step], turned);
        spoilt |= unpack(how, turned, &b[step]);
        for (int lower = 0; lower < 2; lower++)
            spoilt |= unpack(how, (const words *)registers->a[2 * step + lower], &a[lower][step]);
    }
    for (int row = 0; row < ROWS; row++) {
        for (int part = 0; part < PER_ROW; part++) {
            sums[row][part] = load_row(&registers->c[row / 8 * 2], row % 8, part);
            spoilt |= is_outside((words)sums[row][part], LEAST_SUM, SUM_LIMIT);
        }
    }
    for (int step = 0; step < how.steps; step += how.steps_per_group ? how.steps_per_group : 1) {
        for (int lower = 0; lower < 2; lower++) {
            floats(*rows)[PER_ROW] = &sums[8 * lower];
            if (!how.steps_per_group)
                add_plainly(how, rows, &a[lower][step], &b[step]);
            for (int group = 0; group < 8 && how.steps_per_group; group++)
                for (int part = 0; part < PER_ROW; part++)
                    rows[group][part] =
                        add_group(how, rows[group][part], &a[lower][step], &b[step], group, part, &spoilt);
        }
    }
    if (any_sign(spoilt))
        return false;
    for (int row = 0; row < ROWS; row++)
        for (int part = 0; part < PER_ROW; part++)
            store_row(&registers->d[row / 8 * 2], row % 8, part, sums[row][part]);
    return true;
}

BC_SIM_INLINE bool multiply_as(bc_sim_element type, int k, int arch, bool plain_sums,
                               const bc_sim_mma_registers *registers) {
    bc_sim_adder adder = bc_sim_adder_of(arch, type);
    int step = 4 * bc_sim_per_register(type);
    if (plain_sums)
        return k == step ? multiply((method){type, 1, 0, 0}, registers) : multiply((method){type, 2, 0, 0}, registers);
    if (adder.group > step && k > step)
        return multiply((method){type, 2, 2, adder.bits}, registers);
    return multiply((method){type, k == step ? 1 : 2, 1, adder.bits}, registers);
}

bool BC_SIM_VARIANT(bc_sim_multiply_vectors)(const bc_sim_mma *mma, int arch, bool plain_sums,
                                             const bc_sim_mma_registers *registers) {
    if (mma->m != ROWS || mma->c != BC_SIM_ELEMENT_f32 || mma->d != BC_SIM_ELEMENT_f32)
        return false;
    switch (mma->a) {
    case BC_SIM_ELEMENT_tf32:
        return multiply_as(BC_SIM_ELEMENT_tf32, mma->k, arch, plain_sums, registers);
    case BC_SIM_ELEMENT_f16:
        return multiply_as(BC_SIM_ELEMENT_f16, mma->k, arch, plain_sums, registers);
    case BC_SIM_ELEMENT_bf16:
        return multiply_as(BC_SIM_ELEMENT_bf16, mma->k, arch, plain_sums, registers);
    default:
        return false;
    }
}
