/* Fast handlers for integers and predicates. A 16-bit result may leave anything in the upper half of its slot. */
#include "sim/isa/shortcuts.h"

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

/* The lower of two words that are shifted right by at most 32. */
BC_SIM_INLINE uint32_t funnel(uint32_t lower, uint32_t upper, uint32_t count) {
    return shifted_right(lower, count) | shifted_left(upper, 32 - count);
}

BC_SIM_INLINE uint32_t ones(uint32_t count) {
    return shifted_left(1, count) - 1;
}

BC_SIM_INLINE uint32_t blend(uint32_t mask, uint32_t where_set, uint32_t where_clear) {
    return where_clear ^ ((where_set ^ where_clear) & mask);
}

/* Two neighbouring rows of lop3's truth table. */
BC_SIM_INLINE uint32_t two_rows(inputs in, int row) {
    return blend(in.c, -(in.d >> (row + 1) & 1), -(in.d >> row & 1));
}

BC_SIM_INLINE uint32_t picked_byte(inputs in, int place) {
    uint32_t choice = in.c >> 4 * place, byte = (choice & 4 ? in.b : in.a) >> 8 * (choice & 3) & 0xFF;
    return (choice & 8 ? (byte >> 7) * 0xFF : byte) << 8 * place;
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
NARROW(absolute, magnitude(in.signed_a))
NARROW(funnel_left, funnel(in.a, in.b, 32 - in.c % 32))
NARROW(funnel_right, funnel(in.a, in.b, in.c % 32))
NARROW(extract_field, shifted_right(in.a, in.b & 0xFF) & ones(in.c & 0xFF))
NARROW(insert_field, blend(shifted_left(ones(in.d & 0xFF), in.c & 0xFF), shifted_left(in.a, in.c & 0xFF), in.b))
NARROW(lookup_logic, blend(in.a, blend(in.b, two_rows(in, 6), two_rows(in, 4)), blend(in.b, two_rows(in, 2), two_rows(in, 0))))
NARROW(permute_bytes, picked_byte(in, 0) | picked_byte(in, 1) | picked_byte(in, 2) | picked_byte(in, 3))
NARROW(shift_right_short, shifted_right(in.a & 0xFFFF, in.b))
NARROW(multiply_shorts, (in.a & 0xFFFF) * (in.b & 0xFFFF))
NARROW(unsigned_byte, in.a & 0xFF)
NARROW(unsigned_short, in.a & 0xFFFF)
NARROW(signed_short, (int16_t)in.a)
NARROW(pack_shorts, (in.a & 0xFFFF) | in.b << 16)

HALVES(move_wide, in.a, high(in.wide_a))
HALVES(pack_words, in.a, in.b)
HALVES(into_shared, in.a, high(in.wide_a) + BC_SIM_SHARED)
HALVES(out_of_shared, in.a, high(in.wide_a) - BC_SIM_SHARED)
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
WIDE(widening_multiply_add, (uint64_t)in.a * in.b + in.wide_c)
WIDE(widening_multiply_add_signed, (uint64_t)((int64_t)in.signed_a * in.signed_b) + in.wide_c)
WIDE(shift_right_wide_signed, (int64_t)in.wide_a >> (in.b < 63 ? in.b : 63))
HALVES(shift_left_wide, shifted_left(in.a, in.b),
       shifted_left(high(in.wide_a), in.b) | shifted_right(in.a, 32 - in.b) | shifted_left(in.a, in.b - 32))
WIDE(shift_right_wide, in.wide_a >> (in.b & 63) & -(uint64_t)(in.b < 64))

COMPARISON(compare, in.a, in.b)
COMPARISON(compare_signed, in.signed_a, in.signed_b)
COMPARISON(compare_short, in.a << 16, in.b << 16)
COMPARISON(compare_short_signed, (int32_t)(in.a << 16), (int32_t)(in.b << 16))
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

static bool unpack(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    const uint32_t *whole = bc_sim_input(warp, op, 2);
    bool wide = bc_sim_is_wide(op, 2);
    bc_sim_slot halves[2];
    for (int lane = 0; lane < BC_SIM_LANES; lane++) {
        halves[0][lane] = whole[lane];
        halves[1][lane] = wide ? whole[BC_SIM_LANES + lane] : whole[lane] >> 16;
    }
    for (int i = 0; i < 2; i++)
        bc_sim_commit(bc_sim_output(warp, op, i), halves[i], lanes);
    return true;
}

/* Adds the last input to a term made of the ones before it, with the carries that the instruction has as operands. */
BC_SIM_INLINE bool run_with_carry(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, lane_word *term,
                                  int term_inputs) {
    int first = op->output_count, last = op->operand_count - 1;
    const uint32_t *a = bc_sim_input(warp, op, first), *b = bc_sim_input(warp, op, first + 1);
    const uint32_t *addend = bc_sim_input(warp, op, first + term_inputs);
    uint32_t carries = op->types[last] == BC_SIM_PRED ? bc_sim_predicate(warp, op, last) : 0;
    bc_sim_slot sums, overflows;
    for (int lane = 0; lane < BC_SIM_LANES; lane++) {
        uint32_t partial = term(inputs_of(a, b, b, b, lane)) + addend[lane];
        sums[lane] = partial - bc_sim_spread(carries, lane);
        overflows[lane] = -(uint32_t)((partial < addend[lane]) | (sums[lane] < partial));
    }
    bc_sim_commit(bc_sim_output(warp, op, 0), sums, lanes);
    if (op->output_count == 2)
        bc_sim_set_predicate(warp, op, 1, lanes, bc_sim_collect(overflows));
    return true;
}

/* clang-format off */
HANDLER(add_carrying, run_with_carry, move_word, 1)
HANDLER(multiply_carrying, run_with_carry, multiply_word, 2)
HANDLER(multiply_high_carrying, run_with_carry, multiply_high_word, 2)
HANDLER(multiply_high_signed_carrying, run_with_carry, multiply_high_signed_word, 2)
/* clang-format on */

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

const bc_sim_opcode BC_SIM_VARIANT(bc_sim_integer_shortcuts)[] = {
    {"mov", I16 | I32 | F32, 0, "Tt", RUN(move)},
    {"add", I16 | I32, 0, "Ttt", RUN(add)},
    {"sub", I16 | I32, 0, "Ttt", RUN(subtract)},
    {"mul.lo", I16 | I32, 0, "Ttt", RUN(multiply)},
    {"mad.lo", I16 | I32, 0, "Tttt", RUN(multiply_add)},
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
    {"and", I16 | I32, 0, "Ttt", RUN(bit_and)},
    {"or", I16 | I32, 0, "Ttt", RUN(bit_or)},
    {"xor", I16 | I32, 0, "Ttt", RUN(bit_xor)},
    {"not", I16 | I32, 0, "Tt", RUN(bit_not)},
    {"shl", I16 | I32, 0, "Ttu", RUN(shift_left)},
    {"shr", U32, 0, "Ttu", RUN(shift_right)},
    {"shr", S32, 0, "Ttu", RUN(shift_right_signed)},
    {"clz", U32, 0, "Ut", RUN(count_leading_zeros)},
    {"add.cc", I32, 0, "TCtt", RUN(add_carrying)},
    {"addc", I32, 0, "Tttc", RUN(add_carrying)},
    {"addc.cc", I32, 0, "TCttc", RUN(add_carrying)},
    {"mad.lo.cc", I32, 0, "TCttt", RUN(multiply_carrying)},
    {"madc.hi", U32, 0, "Ttttc", RUN(multiply_high_carrying)},
    {"madc.hi", S32, 0, "Ttttc", RUN(multiply_high_signed_carrying)},
    {"abs", S32, 0, "Tt", RUN(absolute)},
    {"shf.l.wrap", U32, 0, "Tttu", RUN(funnel_left)},
    {"shf.r.wrap", U32, 0, "Tttu", RUN(funnel_right)},
    {"bfe", U32, 0, "Ttuu", RUN(extract_field)},
    {"bfi", U32, 0, "Tttuu", RUN(insert_field)},
    {"lop3", U32, 0, "Ttttu", RUN(lookup_logic)},
    {"prmt", U32, 0, "Tttu", RUN(permute_bytes)},
    {"shr", U16, 0, "Ttu", RUN(shift_right_short)},
    {"mul.wide", U16, 0, "Wtt", RUN(multiply_shorts)},

    {"mov", I64 | F64, 0, "Tt", RUN(move_wide)},
    {"cvta.global", U64, 0, "Tt", "to", RUN(move_wide)},
    {"cvta.shared", U64, 0, "Tt", RUN(into_shared)},
    {"cvta.to.shared", U64, 0, "Tt", RUN(out_of_shared)},
    {"add", I64, 0, "Ttt", RUN(add_wide)},
    {"sub", I64, 0, "Ttt", RUN(subtract_wide)},
    {"and", I64, 0, "Ttt", RUN(and_wide)},
    {"or", I64, 0, "Ttt", RUN(or_wide)},
    {"xor", I64, 0, "Ttt", RUN(xor_wide)},
    {"mul.lo", I64, 0, "Ttt", RUN(multiply_wide)},
    {"mad.lo", I64, 0, "Tttt", RUN(multiply_add_wide)},
    {"mul.wide", U32, 0, "Wtt", RUN(widening_multiply)},
    {"mul.wide", S32, 0, "Wtt", RUN(widening_multiply_signed)},
    {"mad.wide", U32, 0, "Wttw", RUN(widening_multiply_add)},
    {"mad.wide", S32, 0, "Wttw", RUN(widening_multiply_add_signed)},
    {"shr", S64, 0, "Ttu", RUN(shift_right_wide_signed)},
    {"shl", I64, 0, "Ttu", RUN(shift_left_wide)},
    {"shr", U64, 0, "Ttu", RUN(shift_right_wide)},

    {"cvt", I32, I32 | I64, "Ts", RUN(move)},
    {"cvt", I64, U32, "Ts", RUN(zero_extend)},
    {"cvt", I64, S32, "Ts", RUN(sign_extend)},
    {"cvt", I16 | I32, BC_SIM_SET(U8), "Ts", RUN(unsigned_byte)},
    {"cvt", I32, U16, "Ts", RUN(unsigned_short)},
    {"cvt", U16, I32 | I64, "Ts", RUN(unsigned_short)},
    {"cvt", I32, S16, "Ts", RUN(signed_short)},
    {"mov", U32, 0, "T2h", RUN(pack_shorts)},
    {"mov", U64, 0, "T2h", RUN(pack_words)},
    {"mov", U32 | U64, 0, "2Ht", RUN(unpack)},

    {"setp", U32, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare)},
    {"setp", S32, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare_signed)},
    {"setp", U16, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare_short)},
    {"setp", S16, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare_short_signed)},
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
