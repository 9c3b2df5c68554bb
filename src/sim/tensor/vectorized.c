/* Along k the work goes in steps of one register of B and two of A. A word of those is one tf32 or a pair of 16-bit
 * numbers, and their exponents stay in such pairs. */
#include "sim/tensor/vectorized.h"

#include "sim/isa/number.h"
#include "sim/tensor/vector.h"

#if defined(__SANITIZE_ADDRESS__)
#define UNROLLED /* it would take minutes to compile */
#elif defined(__clang__)
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Makes the compiler load an array's elements where they are used. It would rather shuffle or spill registers. */
#define KEEP_IN_MEMORY(array) __asm__ volatile("" : "+m"(array))

enum { ROWS = 16, MAX_STEPS = 2 };

/* All but `bits` are constants wherever this is inlined. */
typedef struct {
    bc_sim_element type;
    int steps;
    int steps_per_group; /* 0 for plain sums */
    int bits;
} method;

BC_SIM_INLINE int halves_of(method how) {
    return how.type == BC_SIM_ELEMENT_tf32 ? 1 : 2;
}

/* An exponent as the high half of an f32 holds it. */
#define FIELD(exponent) (((exponent) + 127) << 7)
enum { FIELD_BITS = 0x7F80, FIELD_OF_ZERO = -0x4000, F16_INFINITY = 0x7C00, F16_LEAST_NORMAL = 0x400 };

/* Within these powers of two, and at zero, no product, scale or sum of a group leaves f32's normal range. */
enum { LEAST_FACTOR = -50, FACTOR_LIMIT = 58, LEAST_SUM = 2 * LEAST_FACTOR, SUM_LIMIT = 120 };

/* The extremes of some magnitudes, of 16 or of 32 bits. `least` is kept as the largest distance up to the sign bit. For
 * a zero that distance overflows and turns negative, so zeros do not count. */
typedef struct {
    words largest, least;
} range;

BC_SIM_INLINE range with_words(range seen, words bits) {
    words magnitude = bits & 0x7FFFFFFF;
    return (range){(words)larger_integers((integers)seen.largest, (integers)magnitude),
                   (words)larger_integers((integers)seen.least, (integers)(0x80000000 - magnitude))};
}

BC_SIM_INLINE range with_pairs(range seen, words bits) {
    unsigned_pairs magnitude = (unsigned_pairs)bits & 0x7FFF;
    return (range){(words)larger_pairs((pairs)seen.largest, (pairs)magnitude),
                   (words)larger_pairs((pairs)seen.least, (pairs)(0x8000 - magnitude))};
}

BC_SIM_INLINE words words_outside(range seen, int least, int limit) {
    return (words)(((integers)seen.largest >= FIELD(limit) << 16) |
                   ((integers)seen.least > (0x8000 - FIELD(least)) << 16));
}

BC_SIM_INLINE words unusual_factors(bc_sim_element type, range seen) {
    if (type == BC_SIM_ELEMENT_f16)
        return (words)((pairs)seen.largest >= F16_INFINITY);
    if (type == BC_SIM_ELEMENT_tf32)
        return words_outside(seen, LEAST_FACTOR, FACTOR_LIMIT);
    return (words)(((pairs)seen.largest >= FIELD(FACTOR_LIMIT)) | ((pairs)seen.least > 0x8000 - FIELD(LEAST_FACTOR)));
}

/* Each carries half of the bias, so that two add up to a product's field. With a zero the sum is negative. */
BC_SIM_INLINE pairs exponents_of(bc_sim_element type, words bits) {
    pairs magnitude = (pairs)bits & 0x7FFF, field = magnitude & FIELD_BITS;
    if (type == BC_SIM_ELEMENT_f16)
        field = (larger_pairs(magnitude, (pairs){0} + F16_LEAST_NORMAL) >> 3 & FIELD_BITS) + FIELD(-15);
    unsigned_pairs above_zero = (unsigned_pairs)field + (uint16_t)(-FIELD(0) / 2 - FIELD_OF_ZERO);
    return (pairs)((above_zero & (unsigned_pairs)(magnitude > 0)) + (uint16_t)FIELD_OF_ZERO);
}

/* A register of factors, word by word. The values are those of the low halves and then of the high ones, except that
 * A's in f16 stay in their own order, in which they are the quickest to convert. */
typedef struct {
    floats values[2 * PER_REGISTER];
    pairs exponents[PER_REGISTER];
} factors;

typedef struct {
    factors a[2][MAX_STEPS]; /* rows 0 to 7, and 8 to 15 */
    factors b[MAX_STEPS];
} operands;

BC_SIM_INLINE void unpack_register(method how, const words *bits, bool of_a, factors *to, range *seen) {
    UNROLLED
    for (int i = 0; i < PER_REGISTER; i++) {
        words word = bits[i] & (how.type == BC_SIM_ELEMENT_tf32 ? BC_SIM_TF32_BITS : UINT32_MAX);
        if (how.type == BC_SIM_ELEMENT_tf32) {
            to->values[i] = (floats)word;
        } else if (how.type == BC_SIM_ELEMENT_bf16) {
            to->values[i] = (floats)(word << 16);
            to->values[PER_REGISTER + i] = (floats)(word & 0xFFFF0000);
        } else if (of_a) {
            to->values[2 * i] = widen_f16(&bits[i]);
            to->values[2 * i + 1] = widen_f16((const uint16_t *)&bits[i] + WIDTH);
        } else {
            split_f16(word, &to->values[i], &to->values[PER_REGISTER + i]);
        }
        if (how.steps_per_group) {
            to->exponents[i] = exponents_of(how.type, word);
            *seen = halves_of(how) == 2 ? with_pairs(*seen, word) : with_words(*seen, word);
        }
    }
}

/* Gives the range of the factors, unless the sums are plain. */
BC_SIM_INLINE range unpack(method how, const bc_sim_mma_registers *registers, operands *to) {
    range seen = {{0}, {0}};
    UNROLLED
    for (int step = 0; step < how.steps; step++) {
        words turned[PER_REGISTER];
        turn(registers->b[step], turned);
        unpack_register(how, turned, false, &to->b[step], &seen);
        unpack_register(how, (const words *)registers->a[2 * step], true, &to->a[0][step], &seen);
        unpack_register(how, (const words *)registers->a[2 * step + 1], true, &to->a[1][step], &seen);
    }
    KEEP_IN_MEMORY(to->a);
    return seen;
}

/* Rows 0 to 7 of C and D are in their first two registers, and the rest in the other two. */
BC_SIM_INLINE floats load_sums(const uint32_t *const *c, int row, int part) {
    return load_row(c[row / 8 * 2] + row % 8 * 4, c[row / 8 * 2 + 1] + row % 8 * 4, part);
}

BC_SIM_INLINE void store_sums(const bc_sim_mma_registers *registers, floats sums[ROWS][PER_ROW]) {
    uint32_t *const d[] = {registers->d[0], registers->d[1], registers->d[2], registers->d[3]};
    UNROLLED
    for (int row = 0; row < ROWS; row++)
        for (int part = 0; part < PER_ROW; part++)
            store_row(d[row / 8 * 2] + row % 8 * 4, d[row / 8 * 2 + 1] + row % 8 * 4, part, sums[row][part]);
}

/* Factors by k, which is counted from the steps that `a` and `b` point at. */
BC_SIM_INLINE float a_value(method how, const factors *a, int row, int k) {
    int word = k / halves_of(how);
    int index =
        how.type == BC_SIM_ELEMENT_f16 ? 8 * row + k % 8 : k % halves_of(how) * BC_SIM_LANES + 4 * row + word % 4;
    return ((const float *)a[word / 4].values)[index];
}

BC_SIM_INLINE floats b_values(method how, const factors *b, int part, int k) {
    int word = k / halves_of(how);
    return b[word / 4].values[k % halves_of(how) * PER_REGISTER + word % 4 * PER_ROW + part];
}

BC_SIM_INLINE pairs product_exponents(const factors *a, const factors *b, int row, int part, int word) {
    typedef uint32_t __attribute__((may_alias)) pair;
    words of_a = (words){0} + ((const pair *)a[word / 4].exponents)[4 * row + word % 4];
    return (pairs)((unsigned_pairs)of_a + (unsigned_pairs)b[word / 4].exponents[word % 4 * PER_ROW + part]);
}

/* The conversion rounds to nearest. Clearing the highest of the bits that it drops makes that toward zero. */
BC_SIM_INLINE floats cut_to_float(integers value) {
    words magnitude = (words)magnitude_of(value);
    return __builtin_convertvector(with_sign_of((integers)(magnitude & ~(magnitude >> 24)), value), floats);
}

BC_SIM_INLINE words whole_part(floats value) {
    return (words) __builtin_convertvector(value, integers);
}

/* The value of the adder's last bit, in one group. */
BC_SIM_INLINE words unit_of_group(method how, const factors *a, const factors *b, int row, int part, floats sum) {
    pairs top = (pairs){0} + FIELD(LEAST_SUM);
    UNROLLED
    for (int i = 0; i < 4 * how.steps_per_group; i++)
        top = larger_pairs(top, product_exponents(a, b, row, part, i));
    if (halves_of(how) == 2)
        top = larger_pairs(top, (pairs)((words)top << 16));
    top = larger_pairs(top, (pairs)((words)sum & FIELD_BITS << 16));
    return ((words)top & FIELD_BITS << 16) - ((uint32_t)how.bits << 23);
}

/* Sixteen large products can overflow 32 bits, which sets a bit of `spoilt`. */
BC_SIM_INLINE floats add_group(method how, const factors *a, const factors *b, int row, int part, floats sum,
                               floats unit, words *spoilt) {
    floats scale = (floats)(((uint32_t)FIELD(127) << 16) - (words)unit);
    words units[2] = {whole_part(sum * scale)};
    UNROLLED
    for (int k = 0; k < 4 * how.steps_per_group * halves_of(how); k++)
        units[k % 2] += whole_part(a_value(how, a, row, k) * b_values(how, b, part, k) * scale);
    words total = units[0] + units[1];
    if (how.steps_per_group * halves_of(how) == 4)
        *spoilt |= (units[0] ^ total) & (units[1] ^ total) & 0x80000000;
    return cut_to_float((integers)total) * unit;
}

BC_SIM_INLINE bool add_in_groups(method how, const bc_sim_mma_registers *registers) {
    operands in;
    if (any_bit(unusual_factors(how.type, unpack(how, registers, &in))))
        return false;
    floats sums[ROWS][PER_ROW];
    range seen = {{0}, {0}};
    UNROLLED
    for (int row = 0; row < ROWS; row++) {
        for (int part = 0; part < PER_ROW; part++) {
            sums[row][part] = load_sums(registers->c, row, part);
            seen = with_words(seen, (words)sums[row][part]);
        }
    }
    words spoilt = words_outside(seen, LEAST_SUM, SUM_LIMIT);
#pragma GCC unroll 1
    for (int step = 0; step < how.steps; step += how.steps_per_group) {
        for (int part = 0; part < PER_ROW; part++) {
#pragma GCC unroll 1
            for (int first = 0; first < ROWS; first += 8) {
                const factors *a = &in.a[first / 8][step], *b = &in.b[step];
                floats units[8];
#pragma GCC unroll 2
                for (int row = 0; row < 8; row++)
                    units[row] = (floats)unit_of_group(how, a, b, row, part, sums[first + row][part]);
#pragma GCC unroll 2
                for (int row = 0; row < 8; row++)
                    sums[first + row][part] =
                        add_group(how, a, b, row, part, sums[first + row][part], units[row], &spoilt);
            }
        }
    }
    if (any_bit(spoilt))
        return false;
    store_sums(registers, sums);
    return true;
}

/* Eight rows at once, since each row's additions wait for one another. */
BC_SIM_INLINE void add_to_rows(method how, const factors *a, const factors *b, int part, floats rows[8]) {
    UNROLLED
    for (int k = 0; k < 4 * how.steps * halves_of(how); k++) {
        UNROLLED
        for (int row = 0; row < 8; row++)
            rows[row] = multiply_add(a_value(how, a, row, k), b_values(how, b, part, k), rows[row]);
    }
}

static void use_the_cards_nan(const bc_sim_mma_registers *registers) {
    for (int i = 0; i < 4; i++)
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            registers->d[i][lane] = bc_sim_f32_bits(bc_sim_f32(registers->d[i][lane]));
}

BC_SIM_INLINE bool add_plainly(method how, const bc_sim_mma_registers *registers) {
    operands in;
    unpack(how, registers, &in);
    floats sums[ROWS][PER_ROW];
    words nans = {0};
#pragma GCC unroll 1
    for (int first = 0; first < ROWS; first += 8) {
        for (int part = 0; part < PER_ROW; part++) {
            floats rows[8];
            UNROLLED
            for (int row = 0; row < 8; row++)
                rows[row] = load_sums(registers->c + first / 4, row, part);
            KEEP_IN_MEMORY(in.b);
            add_to_rows(how, in.a[first / 8], in.b, part, rows);
            UNROLLED
            for (int row = 0; row < 8; row++) {
                sums[first + row][part] = rows[row];
                nans |= either_is_nan(rows[row & ~1], rows[row | 1]);
            }
        }
    }
    store_sums(registers, sums);
    if (any_bit(nans))
        use_the_cards_nan(registers);
    return true;
}

BC_SIM_INLINE bool multiply_as(bc_sim_element type, int k, int arch, bool plain_sums,
                               const bc_sim_mma_registers *registers) {
    bc_sim_adder adder = bc_sim_adder_of(arch, type);
    int step = 4 * bc_sim_per_register(type);
    if (plain_sums)
        return k == step ? add_plainly((method){type, 1, 0, 0}, registers)
                         : add_plainly((method){type, 2, 0, 0}, registers);
    if (k == step)
        return add_in_groups((method){type, 1, 1, adder.bits}, registers);
    return adder.group == step ? add_in_groups((method){type, 2, 1, adder.bits}, registers)
                               : add_in_groups((method){type, 2, 2, adder.bits}, registers);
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
