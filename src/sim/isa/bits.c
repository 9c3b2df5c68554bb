/* Logic, shifts, and fields of bits. */
#include "sim/isa/integer.h"
#include "sim/isa/opcode.h"

static unsigned width(const bc_sim_instruction *op) {
    return bc_sim_type_bits(op->type);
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

static uint64_t limit_count(const bc_sim_instruction *op, uint64_t count) {
    return op->flags & BC_SIM_CLAMP ? (count > 32 ? 32 : count) : count % 32;
}

static uint64_t funnel_left(const bc_sim_instruction *op, const uint64_t *in) {
    return (in[1] << 32 | in[0]) << limit_count(op, in[2]) >> 32;
}

static uint64_t funnel_right(const bc_sim_instruction *op, const uint64_t *in) {
    return (in[1] << 32 | in[0]) >> limit_count(op, in[2]);
}

static uint64_t extract_field(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t start = in[1] & 0xFF, length = in[2] & 0xFF;
    uint64_t shifted = shift_right(op, (uint64_t[]){in[0], start});
    bool negative = bc_sim_is_signed(op->type) && length > 0 && shifted >> (length > 64 ? 63 : length - 1) & 1;
    return negative ? shifted | ~bc_sim_low_bits(length) : shifted & bc_sim_low_bits(length);
}

static uint64_t insert_field(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t start = in[2] & 0xFF;
    if (start >= width(op))
        return in[1];
    uint64_t field = bc_sim_low_bits(in[3] & 0xFF) << start;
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

/* The third input picks one of the row's four patterns. */
static uint64_t permute_by_pattern(const bc_sim_instruction *op, const uint64_t *in) {
    const uint16_t *patterns = op->detail;
    return permute_bytes(op, (uint64_t[]){in[0], in[1], patterns[in[2] % 4]});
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
    uint64_t value = bc_sim_is_signed(op->type) && (int64_t)in[0] < 0 ? ~in[0] : in[0];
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

static uint64_t is_zero(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] == 0;
}

/* So many ones, from such a place up. */
static uint64_t make_mask(const bc_sim_instruction *op, const uint64_t *in) {
    return bc_sim_low_bits(limit_count(op, in[1])) << limit_count(op, in[0]);
}

static uint64_t extend_field(const bc_sim_instruction *op, const uint64_t *in) {
    unsigned bits = (unsigned)limit_count(op, in[1]);
    return bits ? (uint64_t)bc_sim_field(in[0], bits, bc_sim_is_signed(op->type)) : 0;
}

/* The nth one from a base bit on, upward or, for a negative n, downward. For n = 0 it can only be the base. */
static uint64_t find_nth_one(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    int64_t n = (int32_t)in[2], step = n < 0 ? -1 : 1, left = n * step;
    for (uint64_t bit = in[1]; bit < 32 && (n != 0 || bit == in[1]); bit += (uint64_t)step)
        if (in[0] >> bit & 1 && --left <= 0)
            return bit;
    return UINT64_MAX;
}

enum {
    INTS = BC_SIM_INTS,
    WORDS = BC_SIM_INT32 | BC_SIM_INT64,
    LOGIC = BC_SIM_INTS | BC_SIM_SET(PRED),
    B32 = BC_SIM_SET(U32),
    BITS = BC_SIM_SET(U32) | BC_SIM_SET(U64),
};

#define PATTERNS(...)                                                                                                  \
    .formula = permute_by_pattern, .detail = (const uint16_t[]) {                                                      \
        __VA_ARGS__                                                                                                    \
    }

const bc_sim_opcode bc_sim_bit_opcodes[] = {
    {"and", LOGIC, 0, "Ttt", .formula = bit_and},
    {"or", LOGIC, 0, "Ttt", .formula = bit_or},
    {"xor", LOGIC, 0, "Ttt", .formula = bit_xor},
    {"not", LOGIC, 0, "Tt", .formula = bit_not},
    {"cnot", INTS, 0, "Tt", .formula = is_zero},
    {"lop3", B32, 0, "Ttttu", .formula = lookup_logic},
    {"shl", INTS, 0, "Ttu", .formula = shift_left},
    {"shr", INTS, 0, "Ttu", .formula = shift_right},
    {"shf.l", B32, 0, "Tttu", "wrap clamp", .formula = funnel_left},
    {"shf.r", B32, 0, "Tttu", "wrap clamp", .formula = funnel_right},
    {"bfe", WORDS, 0, "Ttuu", .formula = extract_field},
    {"bfi", BITS, 0, "Tttuu", .formula = insert_field},
    {"prmt", B32, 0, "Tttu", .formula = permute_bytes},
    {"prmt.f4e", B32, 0, "Tttu", PATTERNS(0x3210, 0x4321, 0x5432, 0x6543)},
    {"prmt.b4e", B32, 0, "Tttu", PATTERNS(0x5670, 0x6701, 0x7012, 0x0123)},
    {"prmt.rc8", B32, 0, "Tttu", PATTERNS(0x0000, 0x1111, 0x2222, 0x3333)},
    {"prmt.ecl", B32, 0, "Tttu", PATTERNS(0x3210, 0x3211, 0x3222, 0x3333)},
    {"prmt.ecr", B32, 0, "Tttu", PATTERNS(0x0000, 0x1110, 0x2210, 0x3210)},
    {"prmt.rc16", B32, 0, "Tttu", PATTERNS(0x1010, 0x3232, 0x1010, 0x3232)},
    {"bmsk", B32, 0, "Tuu", "wrap clamp", .formula = make_mask},
    {"szext", BC_SIM_INT32, 0, "Ttu", "wrap clamp", .formula = extend_field},
    {"fns", B32, 0, "Ttuu", .formula = find_nth_one},
    {"popc", BITS, 0, "Ut", .formula = count_ones},
    {"clz", BITS, 0, "Ut", .formula = count_leading_zeros},
    {"bfind", WORDS, 0, "Ut", .formula = find_top_bit},
    {"bfind.shiftamt", WORDS, 0, "Ut", .formula = shift_to_top},
    {"brev", BITS, 0, "Tt", .formula = reverse_bits},
    {0},
};
