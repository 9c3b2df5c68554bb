/* Fast handlers for the commonest arithmetic. Each gives exactly what the general formula in isa/ gives, only for all
 * lanes at once; BARECUDA_SIM_SIMD=off leaves them out, and the tests compare the two. */
#include "sim/isa/number.h"
#include "sim/simd/lanes.h"

#include <math.h>

/* One lane's inputs. An instruction with fewer of them has slot 0 for the rest, and the compiler drops the loads. */
typedef struct {
    uint32_t a, b, c;
    int32_t signed_a, signed_b;
    float x, y, z;
    uint64_t wide_a, wide_b, wide_c;
} inputs;

BC_SIM_INLINE uint64_t join(const uint32_t *slot, int lane) {
    return (uint64_t)slot[BC_SIM_LANES + lane] << 32 | slot[lane];
}

BC_SIM_INLINE inputs inputs_of(const uint32_t *a, const uint32_t *b, const uint32_t *c, int lane) {
    return (inputs){a[lane],
                    b[lane],
                    c[lane],
                    (int32_t)a[lane],
                    (int32_t)b[lane],
                    bc_sim_f32(a[lane]),
                    bc_sim_f32(b[lane]),
                    bc_sim_f32(c[lane]),
                    join(a, lane),
                    join(b, lane),
                    join(c, lane)};
}

typedef uint32_t lane_word(inputs in);

BC_SIM_INLINE void map(const bc_sim_warp *warp, const bc_sim_instruction *op, lane_word *word, uint32_t *result) {
    const uint32_t *a = bc_sim_input(warp, op, 1), *b = bc_sim_input(warp, op, 2), *c = bc_sim_input(warp, op, 3);
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        result[lane] = word(inputs_of(a, b, c, lane));
}

BC_SIM_INLINE bool run_narrow(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, lane_word *word) {
    bc_sim_slot result;
    map(warp, op, word, result);
    bc_sim_commit(bc_sim_output(warp, op, 0), result, lanes);
    return true;
}

BC_SIM_INLINE bool run_wide(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, lane_word *low,
                            lane_word *high) {
    bc_sim_slot lows, highs;
    map(warp, op, low, lows);
    map(warp, op, high, highs);
    bc_sim_commit(bc_sim_output(warp, op, 0), lows, lanes);
    bc_sim_commit(bc_sim_output(warp, op, 0) + BC_SIM_LANES, highs, lanes);
    return true;
}

BC_SIM_INLINE bool run_comparison(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, lane_word *less,
                                  lane_word *equal, lane_word *greater) {
    bc_sim_slot words[3];
    map(warp, op, less, words[0]);
    map(warp, op, equal, words[1]);
    map(warp, op, greater, words[2]);
    uint32_t below = bc_sim_collect(words[0]), same = bc_sim_collect(words[1]), above = bc_sim_collect(words[2]);
    uint32_t holds = (op->compare & BC_SIM_LESS ? below : 0) | (op->compare & BC_SIM_EQUAL ? same : 0) |
                     (op->compare & BC_SIM_GREATER ? above : 0) |
                     (op->compare & BC_SIM_UNORDERED ? ~(below | same | above) : 0);
    bc_sim_set_predicate(warp, op, 0, lanes, holds);
    return true;
}

/* C has no lambdas, so these name an expression of `in` and hand it to one of the loops above. */
#define WORD(name, expression)                                                                                         \
    BC_SIM_INLINE uint32_t name(inputs in) {                                                                           \
        (void)in;                                                                                                      \
        return (uint32_t)(expression);                                                                                 \
    }
#define HANDLER(name, loop, ...)                                                                                       \
    static bool name(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {                                \
        return loop(warp, op, lanes, __VA_ARGS__);                                                                     \
    }
#define NARROW(name, expression) WORD(name##_word, expression) HANDLER(name, run_narrow, name##_word)
#define FLOAT(name, expression) NARROW(name, bc_sim_f32_bits(expression))
#define HALVES(name, low, high)                                                                                        \
    WORD(name##_low, low) WORD(name##_high, high) HANDLER(name, run_wide, name##_low, name##_high)
#define WIDE(name, expression) HALVES(name, expression, (uint64_t)(expression) >> 32)
#define COMPARISON(name, a, b)                                                                                         \
    WORD(name##_less, -((a) < (b)))                                                                                    \
    WORD(name##_equal, -((a) == (b)))                                                                                  \
    WORD(name##_greater, -((a) > (b))) HANDLER(name, run_comparison, name##_less, name##_equal, name##_greater)

BC_SIM_INLINE uint32_t high(uint64_t value) {
    return (uint32_t)(value >> 32);
}

/* Unlike C's shifts, these give zero for a count of 32 or more. */
BC_SIM_INLINE uint32_t shifted_left(uint32_t value, uint32_t count) {
    return value << (count & 31) & -(uint32_t)(count < 32);
}

BC_SIM_INLINE uint32_t shifted_right(uint32_t value, uint32_t count) {
    return value >> (count & 31) & -(uint32_t)(count < 32);
}

/* Doubles hold 32-bit quotients exactly enough to cut, and unlike integers they divide in vectors. */
BC_SIM_INLINE uint32_t quotient(uint32_t a, uint32_t b) {
    return (uint32_t)((double)a / (double)(b + (b == 0))) | -(uint32_t)(b == 0);
}

BC_SIM_INLINE uint32_t magnitude(int32_t value) {
    return value < 0 ? -(uint32_t)value : (uint32_t)value;
}

BC_SIM_INLINE uint32_t signed_quotient(int32_t a, int32_t b) {
    uint32_t size = quotient(magnitude(a), magnitude(b));
    return ((a ^ b) < 0 ? -size : size) | -(uint32_t)(b == 0);
}

/* Equal floats differ at most in the sign of zero, which `tie` settles. */
BC_SIM_INLINE uint32_t extreme(inputs in, bool first_wins, uint32_t tie) {
    uint32_t winner = (first_wins | (in.y != in.y)) ? in.a : in.b;
    return bc_sim_f32_bits(bc_sim_f32(in.x == in.y ? tie : winner));
}

/* clang-format off */
NARROW(move, in.a)
NARROW(add, in.a + in.b)
NARROW(subtract, in.a - in.b)
NARROW(multiply, in.a * in.b)
NARROW(multiply_add, in.a * in.b + in.c)
NARROW(multiply_high, (uint64_t)in.a * in.b >> 32)
NARROW(multiply_high_signed, (int64_t)in.signed_a * in.signed_b >> 32)
NARROW(divide, quotient(in.a, in.b))
NARROW(divide_signed, signed_quotient(in.signed_a, in.signed_b))
NARROW(modulo, (in.a - quotient(in.a, in.b) * in.b) | -(uint32_t)(in.b == 0))
NARROW(modulo_signed, (in.a - signed_quotient(in.signed_a, in.signed_b) * in.b) | -(uint32_t)(in.b == 0))
NARROW(negate, -in.a)
NARROW(minimum, in.a < in.b ? in.a : in.b)
NARROW(maximum, in.a > in.b ? in.a : in.b)
NARROW(minimum_signed, in.signed_a < in.signed_b ? in.signed_a : in.signed_b)
NARROW(maximum_signed, in.signed_a > in.signed_b ? in.signed_a : in.signed_b)
NARROW(bit_and, in.a & in.b)
NARROW(bit_or, in.a | in.b)
NARROW(bit_xor, in.a ^ in.b)
NARROW(bit_not, ~in.a)
NARROW(shift_left, shifted_left(in.a, in.b))
NARROW(shift_right, shifted_right(in.a, in.b))
NARROW(shift_right_signed, in.signed_a >> (in.b < 31 ? in.b : 31))
NARROW(count_leading_zeros, in.a ? __builtin_clz(in.a) : 32)
NARROW(to_tf32, bc_sim_round_tf32(in.a))

HALVES(move_wide, in.a, high(in.wide_a))
HALVES(zero_extend, in.a, 0)
HALVES(sign_extend, in.a, in.signed_a >> 31)
HALVES(add_wide, in.a + in.b, high(in.wide_a) + high(in.wide_b) + (in.a + in.b < in.a))
HALVES(subtract_wide, in.a - in.b, high(in.wide_a) - high(in.wide_b) - (in.a < in.b))
HALVES(and_wide, in.a & in.b, high(in.wide_a) & high(in.wide_b))
HALVES(or_wide, in.a | in.b, high(in.wide_a) | high(in.wide_b))
HALVES(xor_wide, in.a ^ in.b, high(in.wide_a) ^ high(in.wide_b))
WIDE(multiply_wide, in.wide_a * in.wide_b)
WIDE(multiply_add_wide, in.wide_a * in.wide_b + in.wide_c)
WIDE(widening_multiply, (uint64_t)in.a * in.b)
WIDE(widening_multiply_signed, (int64_t)in.signed_a * in.signed_b)
HALVES(shift_left_wide, shifted_left(in.a, in.b),
       shifted_left(high(in.wide_a), in.b) | shifted_right(in.a, 32 - in.b) | shifted_left(in.a, in.b - 32))
WIDE(shift_right_wide, in.wide_a >> (in.b & 63) & -(uint64_t)(in.b < 64))

FLOAT(add_float, in.x + in.y)
FLOAT(subtract_float, in.x - in.y)
FLOAT(multiply_float, in.x * in.y)
FLOAT(multiply_add_float, fmaf(in.x, in.y, in.z))
FLOAT(divide_float, in.x / in.y)
FLOAT(reciprocal, 1 / in.x)
FLOAT(square_root, sqrtf(in.x))
FLOAT(negate_float, -in.x)
FLOAT(absolute_float, fabsf(in.x))
FLOAT(signed_to_float, (float)in.signed_a)
FLOAT(unsigned_to_float, (float)in.a)
NARROW(minimum_float, extreme(in, in.x < in.y, in.a | in.b))
NARROW(maximum_float, extreme(in, in.x > in.y, in.a & in.b))

COMPARISON(compare, in.a, in.b)
COMPARISON(compare_signed, in.signed_a, in.signed_b)
COMPARISON(compare_float, in.x, in.y)
COMPARISON(compare_wide, in.wide_a, in.wide_b)
COMPARISON(compare_wide_signed, (int64_t)in.wide_a, (int64_t)in.wide_b)
/* clang-format on */

static bool choose(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    uint32_t first = bc_sim_predicate(warp, op, 3);
    for (int half = 0; half <= bc_sim_is_wide(op, 0) * BC_SIM_LANES; half += BC_SIM_LANES) {
        const uint32_t *a = bc_sim_input(warp, op, 1) + half, *b = bc_sim_input(warp, op, 2) + half;
        bc_sim_slot result;
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            result[lane] = b[lane] ^ ((a[lane] ^ b[lane]) & bc_sim_spread(first, lane));
        bc_sim_commit(bc_sim_output(warp, op, 0) + half, result, lanes);
    }
    return true;
}

static bool predicate_move(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    bc_sim_set_predicate(warp, op, 0, lanes, bc_sim_predicate(warp, op, 1));
    return true;
}

static bool predicate_not(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    bc_sim_set_predicate(warp, op, 0, lanes, ~bc_sim_predicate(warp, op, 1));
    return true;
}

static bool predicate_and(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    bc_sim_set_predicate(warp, op, 0, lanes, bc_sim_predicate(warp, op, 1) & bc_sim_predicate(warp, op, 2));
    return true;
}

static bool predicate_or(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    bc_sim_set_predicate(warp, op, 0, lanes, bc_sim_predicate(warp, op, 1) | bc_sim_predicate(warp, op, 2));
    return true;
}

static bool predicate_xor(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    bc_sim_set_predicate(warp, op, 0, lanes, bc_sim_predicate(warp, op, 1) ^ bc_sim_predicate(warp, op, 2));
    return true;
}

enum {
    PRED = BC_SIM_SET(PRED),
    U32 = BC_SIM_SET(U32),
    S32 = BC_SIM_SET(S32),
    U64 = BC_SIM_SET(U64),
    S64 = BC_SIM_SET(S64),
    F32 = BC_SIM_SET(F32),
    F64 = BC_SIM_SET(F64),
    I32 = U32 | S32,
    I64 = U64 | S64,
};

#define ROUNDING "rn rz rm rp"
#define RUN(handler) .run = (handler), .exact_widths = true

const bc_sim_opcode BC_SIM_VARIANT(bc_sim_shortcut_opcodes)[] = {
    {"mov", I32 | F32, 0, "Tt", RUN(move)},
    {"add", I32, 0, "Ttt", RUN(add)},
    {"sub", I32, 0, "Ttt", RUN(subtract)},
    {"mul.lo", I32, 0, "Ttt", RUN(multiply)},
    {"mad.lo", I32, 0, "Tttt", RUN(multiply_add)},
    {"mul.hi", U32, 0, "Ttt", RUN(multiply_high)},
    {"mul.hi", S32, 0, "Ttt", RUN(multiply_high_signed)},
    {"div", U32, 0, "Ttt", RUN(divide)},
    {"div", S32, 0, "Ttt", RUN(divide_signed)},
    {"rem", U32, 0, "Ttt", RUN(modulo)},
    {"rem", S32, 0, "Ttt", RUN(modulo_signed)},
    {"neg", S32, 0, "Tt", RUN(negate)},
    {"min", U32, 0, "Ttt", RUN(minimum)},
    {"max", U32, 0, "Ttt", RUN(maximum)},
    {"min", S32, 0, "Ttt", RUN(minimum_signed)},
    {"max", S32, 0, "Ttt", RUN(maximum_signed)},
    {"and", I32, 0, "Ttt", RUN(bit_and)},
    {"or", I32, 0, "Ttt", RUN(bit_or)},
    {"xor", I32, 0, "Ttt", RUN(bit_xor)},
    {"not", I32, 0, "Tt", RUN(bit_not)},
    {"shl", I32, 0, "Ttu", RUN(shift_left)},
    {"shr", U32, 0, "Ttu", RUN(shift_right)},
    {"shr", S32, 0, "Ttu", RUN(shift_right_signed)},
    {"clz", U32, 0, "Ut", RUN(count_leading_zeros)},

    {"mov", I64 | F64, 0, "Tt", RUN(move_wide)},
    {"cvta.global", U64, 0, "Tt", "to", RUN(move_wide)},
    {"add", I64, 0, "Ttt", RUN(add_wide)},
    {"sub", I64, 0, "Ttt", RUN(subtract_wide)},
    {"and", I64, 0, "Ttt", RUN(and_wide)},
    {"or", I64, 0, "Ttt", RUN(or_wide)},
    {"xor", I64, 0, "Ttt", RUN(xor_wide)},
    {"mul.lo", I64, 0, "Ttt", RUN(multiply_wide)},
    {"mad.lo", I64, 0, "Tttt", RUN(multiply_add_wide)},
    {"mul.wide", U32, 0, "Wtt", RUN(widening_multiply)},
    {"mul.wide", S32, 0, "Wtt", RUN(widening_multiply_signed)},
    {"shl", I64, 0, "Ttu", RUN(shift_left_wide)},
    {"shr", U64, 0, "Ttu", RUN(shift_right_wide)},

    {"add", F32, 0, "Ttt", ROUNDING, RUN(add_float)},
    {"sub", F32, 0, "Ttt", ROUNDING, RUN(subtract_float)},
    {"mul", F32, 0, "Ttt", ROUNDING, RUN(multiply_float)},
    {"fma", F32, 0, "Tttt", ROUNDING, RUN(multiply_add_float)},
    {"div", F32, 0, "Ttt", ROUNDING, RUN(divide_float)},
    {"rcp", F32, 0, "Tt", ROUNDING, RUN(reciprocal)},
    {"sqrt", F32, 0, "Tt", ROUNDING, RUN(square_root)},
    {"neg", F32, 0, "Tt", RUN(negate_float)},
    {"abs", F32, 0, "Tt", RUN(absolute_float)},
    {"min", F32, 0, "Ttt", RUN(minimum_float)},
    {"max", F32, 0, "Ttt", RUN(maximum_float)},

    {"cvt", I32, I32 | I64, "Ts", RUN(move)},
    {"cvt", I64, U32, "Ts", RUN(zero_extend)},
    {"cvt", I64, S32, "Ts", RUN(sign_extend)},
    {"cvt.rn", F32, S32, "Ts", RUN(signed_to_float)},
    {"cvt.rn", F32, U32, "Ts", RUN(unsigned_to_float)},
    {"cvt.rna", BC_SIM_SET(TF32), F32, "Ts", RUN(to_tf32), .arch = 80},

    {"setp", U32, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare)},
    {"setp", S32, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare_signed)},
    {"setp", F32, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare_float)},
    {"setp", U64, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare_wide)},
    {"setp", S64, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare_wide_signed)},
    {"selp", BC_SIM_NUMBERS, 0, "Tttp", RUN(choose)},
    {"mov", PRED, 0, "Tt", RUN(predicate_move)},
    {"not", PRED, 0, "Tt", RUN(predicate_not)},
    {"and", PRED, 0, "Ttt", RUN(predicate_and)},
    {"or", PRED, 0, "Ttt", RUN(predicate_or)},
    {"xor", PRED, 0, "Ttt", RUN(predicate_xor)},
    {0},
};
