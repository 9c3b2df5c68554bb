/* Integer and bit instructions, for every width. Inputs arrive extended to 64 bits; results are cut to their type. */
#include "sim/isa/opcode.h"

static unsigned width(const bc_sim_instruction *op) {
    return bc_sim_type_bits(op->type);
}

static bool is_less(const bc_sim_instruction *op, uint64_t a, uint64_t b) {
    return bc_sim_is_signed(op->type) ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t low_bits(uint64_t count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static uint64_t saturate(const bc_sim_instruction *op, uint64_t sum) {
    if (!(op->flags & BC_SIM_SAT))
        return sum;
    return (int64_t)sum > INT32_MAX ? INT32_MAX : (int64_t)sum < INT32_MIN ? (uint64_t)INT32_MIN : sum;
}

static uint64_t add(const bc_sim_instruction *op, const uint64_t *in) {
    return saturate(op, in[0] + in[1]);
}

static uint64_t subtract(const bc_sim_instruction *op, const uint64_t *in) {
    return saturate(op, in[0] - in[1]);
}

/* With mul, the missing third input is zero. */
static uint64_t multiply_add(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] * in[1] + in[2];
}

static uint64_t multiply_high_add(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t a = in[0], b = in[1];
    if (width(op) < 64)
        return (a * b >> width(op)) + in[2];
    uint64_t cross = (a >> 32) * (uint32_t)b + ((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
    uint64_t carry = (uint32_t)a * (b >> 32) + (uint32_t)cross;
    uint64_t high = (a >> 32) * (b >> 32) + (cross >> 32) + (carry >> 32);
    if (bc_sim_is_signed(op->type))
        high -= (a >> 63) * b + (b >> 63) * a;
    return high + in[2];
}

/* PTX leaves division by zero unspecified; here both results are all ones. */
static uint64_t divide(const bc_sim_instruction *op, const uint64_t *in) {
    if (in[1] == 0)
        return UINT64_MAX;
    if (!bc_sim_is_signed(op->type))
        return in[0] / in[1];
    return in[1] == UINT64_MAX ? -in[0] : (uint64_t)((int64_t)in[0] / (int64_t)in[1]);
}

static uint64_t modulo(const bc_sim_instruction *op, const uint64_t *in) {
    return in[1] == 0 ? UINT64_MAX : in[0] - divide(op, in) * in[1];
}

static uint64_t negate(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return -in[0];
}

static uint64_t absolute(const bc_sim_instruction *op, const uint64_t *in) {
    return is_less(op, in[0], 0) ? -in[0] : in[0];
}

static uint64_t minimum(const bc_sim_instruction *op, const uint64_t *in) {
    return is_less(op, in[0], in[1]) ? in[0] : in[1];
}

static uint64_t maximum(const bc_sim_instruction *op, const uint64_t *in) {
    return is_less(op, in[0], in[1]) ? in[1] : in[0];
}

static uint64_t bit_and(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] & in[1];
}

static uint64_t bit_or(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] | in[1];
}

static uint64_t bit_xor(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] ^ in[1];
}

static uint64_t bit_not(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return ~in[0];
}

/* The fourth input is a truth table, indexed by the bits of the other three. */
static uint64_t lookup_logic(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    uint64_t result = 0;
    for (int row = 0; row < 8; row++)
        if (in[3] >> row & 1)
            result |= (row & 4 ? in[0] : ~in[0]) & (row & 2 ? in[1] : ~in[1]) & (row & 1 ? in[2] : ~in[2]);
    return result;
}

static uint64_t shift_left(const bc_sim_instruction *op, const uint64_t *in) {
    return in[1] >= width(op) ? 0 : in[0] << in[1];
}

static uint64_t shift_right(const bc_sim_instruction *op, const uint64_t *in) {
    if (bc_sim_is_signed(op->type))
        return (uint64_t)((int64_t)in[0] >> (in[1] > 63 ? 63 : in[1]));
    return in[1] > 63 ? 0 : in[0] >> in[1];
}

static uint64_t funnel_count(const bc_sim_instruction *op, uint64_t count) {
    return op->flags & BC_SIM_CLAMP ? (count > 32 ? 32 : count) : count % 32;
}

static uint64_t funnel_left(const bc_sim_instruction *op, const uint64_t *in) {
    return (in[1] << 32 | in[0]) << funnel_count(op, in[2]) >> 32;
}

static uint64_t funnel_right(const bc_sim_instruction *op, const uint64_t *in) {
    return (in[1] << 32 | in[0]) >> funnel_count(op, in[2]);
}

static uint64_t extract_field(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t start = in[1] & 0xFF, length = in[2] & 0xFF;
    uint64_t shifted = shift_right(op, (uint64_t[]){in[0], start});
    bool negative = bc_sim_is_signed(op->type) && length > 0 && shifted >> (length > 64 ? 63 : length - 1) & 1;
    return negative ? shifted | ~low_bits(length) : shifted & low_bits(length);
}

static uint64_t insert_field(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t start = in[2] & 0xFF;
    if (start >= width(op))
        return in[1];
    uint64_t field = low_bits(in[3] & 0xFF) << start;
    return (in[1] & ~field) | (in[0] << start & field);
}

/* Each nibble of the third input picks one of eight bytes; its top bit asks for that byte's sign instead. */
static uint64_t permute_bytes(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    uint64_t bytes = in[1] << 32 | in[0], result = 0;
    for (int i = 0; i < 4; i++) {
        uint64_t choice = in[2] >> 4 * i, byte = bytes >> 8 * (choice & 7) & 0xFF;
        result |= (choice & 8 ? (byte >> 7) * 0xFF : byte) << 8 * i;
    }
    return result;
}

static uint64_t count_ones(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return (uint64_t)__builtin_popcountll(in[0]);
}

static uint64_t count_leading_zeros(const bc_sim_instruction *op, const uint64_t *in) {
    return in[0] ? (uint64_t)__builtin_clzll(in[0]) + width(op) - 64 : width(op);
}

/* The highest bit that is not a sign bit. */
static uint64_t find_top_bit(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t value = is_less(op, in[0], 0) ? ~in[0] : in[0];
    return value ? 63 - (uint64_t)__builtin_clzll(value) : UINT64_MAX;
}

static uint64_t shift_to_top(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t bit = find_top_bit(op, in);
    return bit == UINT64_MAX ? bit : width(op) - 1 - bit;
}

static uint64_t reverse_bits(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t result = 0;
    for (unsigned bit = 0; bit < width(op); bit++)
        result = result << 1 | (in[0] >> bit & 1);
    return result;
}

enum {
    INTS = BC_SIM_INTS,
    HALF_WIDTH = BC_SIM_INT16 | BC_SIM_INT32,
    WORDS = BC_SIM_INT32 | BC_SIM_INT64,
    LOGIC = BC_SIM_INTS | BC_SIM_SET(PRED),
    B32 = BC_SIM_SET(U32),
    BITS = BC_SIM_SET(U32) | BC_SIM_SET(U64),
};

const bc_sim_opcode bc_sim_integer_opcodes[] = {
    {"add", INTS, 0, "Ttt", .formula = add},
    {"sub", INTS, 0, "Ttt", .formula = subtract},
    {"add", BC_SIM_SET(S32), 0, "Ttt", "sat", .formula = add},
    {"sub", BC_SIM_SET(S32), 0, "Ttt", "sat", .formula = subtract},
    {"mul.lo", INTS, 0, "Ttt", .formula = multiply_add},
    {"mul.hi", INTS, 0, "Ttt", .formula = multiply_high_add},
    {"mul.wide", HALF_WIDTH, 0, "Wtt", .formula = multiply_add},
    {"mad.lo", INTS, 0, "Tttt", .formula = multiply_add},
    {"mad.hi", INTS, 0, "Tttt", .formula = multiply_high_add},
    {"mad.wide", HALF_WIDTH, 0, "Wttw", .formula = multiply_add},
    {"div", INTS, 0, "Ttt", .formula = divide},
    {"rem", INTS, 0, "Ttt", .formula = modulo},
    {"neg", INTS, 0, "Tt", .formula = negate},
    {"abs", INTS, 0, "Tt", .formula = absolute},
    {"min", INTS, 0, "Ttt", .formula = minimum},
    {"max", INTS, 0, "Ttt", .formula = maximum},
    {"and", LOGIC, 0, "Ttt", .formula = bit_and},
    {"or", LOGIC, 0, "Ttt", .formula = bit_or},
    {"xor", LOGIC, 0, "Ttt", .formula = bit_xor},
    {"not", LOGIC, 0, "Tt", .formula = bit_not},
    {"lop3", B32, 0, "Ttttu", .formula = lookup_logic},
    {"shl", INTS, 0, "Ttu", .formula = shift_left},
    {"shr", INTS, 0, "Ttu", .formula = shift_right},
    {"shf.l", B32, 0, "Tttu", "wrap clamp", .formula = funnel_left},
    {"shf.r", B32, 0, "Tttu", "wrap clamp", .formula = funnel_right},
    {"bfe", WORDS, 0, "Ttuu", .formula = extract_field},
    {"bfi", BITS, 0, "Tttuu", .formula = insert_field},
    {"prmt", B32, 0, "Tttu", .formula = permute_bytes},
    {"popc", BITS, 0, "Ut", .formula = count_ones},
    {"clz", BITS, 0, "Ut", .formula = count_leading_zeros},
    {"bfind", WORDS, 0, "Ut", .formula = find_top_bit},
    {"bfind.shiftamt", WORDS, 0, "Ut", .formula = shift_to_top},
    {"brev", BITS, 0, "Tt", .formula = reverse_bits},
    {0},
};
