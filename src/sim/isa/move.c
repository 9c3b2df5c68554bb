/* Moves, conversions, comparisons and selection: the instructions that span integers and floats. */
#include "sim/isa/number.h"
#include "sim/isa/opcode.h"
#include "sim/machine/warp.h"

#include <math.h>

static uint64_t move(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0];
}

static uint64_t pack(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t whole = 0;
    for (unsigned i = 0; i < op->count; i++)
        whole |= in[i] << i * bc_sim_type_bits(op->types[1]);
    return whole;
}

static bool unpack(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        uint64_t whole = bc_sim_read_lane(warp, op, op->count, lane);
        for (int i = 0; i < op->count; i++)
            bc_sim_write_lane(warp, op, i, lane, whole >> (unsigned)i * bc_sim_type_bits(op->types[0]));
    }
    return true;
}

static uint64_t window_of(const bc_sim_instruction *op) {
    return op->space == BC_SIM_GLOBAL ? 0 : (uint64_t)op->space << 32;
}

static uint64_t to_generic(const bc_sim_instruction *op, const uint64_t *in) {
    return in[0] + window_of(op);
}

static uint64_t from_generic(const bc_sim_instruction *op, const uint64_t *in) {
    return in[0] - window_of(op);
}

static uint64_t highest_of(bc_sim_type type) {
    return UINT64_MAX >> (64 - bc_sim_type_bits(type) + bc_sim_is_signed(type));
}

static int64_t lowest_of(bc_sim_type type) {
    return bc_sim_is_signed(type) ? -(int64_t)highest_of(type) - 1 : 0;
}

static uint64_t integer_to_integer(const bc_sim_instruction *op, const uint64_t *in) {
    if (!(op->flags & BC_SIM_SAT))
        return in[0];
    if (bc_sim_is_signed(op->types[1]) && (int64_t)in[0] < 0)
        return (int64_t)in[0] < lowest_of(op->type) ? (uint64_t)lowest_of(op->type) : in[0];
    return in[0] > highest_of(op->type) ? highest_of(op->type) : in[0];
}

static uint64_t integer_to_float(const bc_sim_instruction *op, const uint64_t *in) {
    /* Straight to f32: by way of a double, a 64-bit integer would be rounded twice. */
    bool is_signed = bc_sim_is_signed(op->types[1]);
    if (in[0] == 0)
        return 0; /* some compilers' unsigned conversions give -0 when rounding down */
    if (op->type == BC_SIM_F32)
        return bc_sim_from_real(op, op->type, is_signed ? (float)(int64_t)in[0] : (float)in[0]);
    return bc_sim_from_real(op, op->type, is_signed ? (double)(int64_t)in[0] : (double)in[0]);
}

static uint64_t float_to_integer(const bc_sim_instruction *op, const uint64_t *in) {
    double value = nearbyint(bc_sim_to_real(op, op->types[1], in[0]));
    unsigned bits = bc_sim_type_bits(op->type);
    if (isnan(value))
        return bits == 64 || op->types[1] == BC_SIM_F64 ? UINT64_C(1) << (bits - 1) : 0;
    if (value >= ldexp(1, (int)bits - bc_sim_is_signed(op->type)))
        return highest_of(op->type);
    if (value <= (double)lowest_of(op->type))
        return (uint64_t)lowest_of(op->type);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static uint64_t float_to_float(const bc_sim_instruction *op, const uint64_t *in) {
    double value = bc_sim_to_real(op, op->types[1], in[0]);
    return bc_sim_from_real(op, op->type, op->flags & BC_SIM_TO_INTEGER ? nearbyint(value) : value);
}

/* The first source goes to the high half. */
static uint64_t floats_to_pair(const bc_sim_instruction *op, const uint64_t *in) {
    bc_sim_type half = op->type == BC_SIM_F16X2 ? BC_SIM_F16 : BC_SIM_BF16;
    return bc_sim_from_real(op, half, bc_sim_to_real(op, BC_SIM_F32, in[0])) << 16 |
           bc_sim_from_real(op, half, bc_sim_to_real(op, BC_SIM_F32, in[1]));
}

static uint64_t float_to_tf32(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return bc_sim_round_tf32((uint32_t)in[0]);
}

static unsigned outcome(const bc_sim_instruction *op, uint64_t a, uint64_t b) {
    bc_sim_type type = op->types[1];
    if (bc_sim_is_float(type)) {
        double x = bc_sim_to_real(op, type, a), y = bc_sim_to_real(op, type, b);
        return x < y ? BC_SIM_LESS : x > y ? BC_SIM_GREATER : x == y ? BC_SIM_EQUAL : BC_SIM_UNORDERED;
    }
    if (a == b)
        return BC_SIM_EQUAL;
    return (bc_sim_is_signed(type) ? (int64_t)a < (int64_t)b : a < b) ? BC_SIM_LESS : BC_SIM_GREATER;
}

static uint64_t compare(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t holds = (outcome(op, in[0], in[1]) & op->compare) != 0;
    if (op->flags & BC_SIM_AND)
        return holds & in[2];
    if (op->flags & BC_SIM_OR)
        return holds | in[2];
    return op->flags & BC_SIM_XOR ? holds ^ in[2] : holds;
}

static uint64_t compare_to_value(const bc_sim_instruction *op, const uint64_t *in) {
    if (!compare(op, in))
        return 0;
    return op->type == BC_SIM_F32 ? bc_sim_f32_bits(1) : UINT64_MAX;
}

static uint64_t choose(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[2] ? in[0] : in[1];
}

#define SPACES "global const shared local param"
#define TO_FLOAT "rn rz rm rp ftz sat"
#define TO_INTEGER "rni rzi rmi rpi ftz sat"
enum {
    NUMBERS = BC_SIM_NUMBERS,
    INTS = BC_SIM_INTS_AND_BYTES,
    REALS = BC_SIM_FLOATS | BC_SIM_SET(F16),
    F32 = BC_SIM_SET(F32),
    BF16 = BC_SIM_SET(BF16),
    PACKED = BC_SIM_SET(U16) | BC_SIM_SET(U32) | BC_SIM_SET(U64),
};

const bc_sim_opcode bc_sim_move_opcodes[] = {
    {"mov", NUMBERS | BC_SIM_SET(PRED), 0, "Tt", .formula = move},
    {"mov", PACKED, 0, "Th", .formula = pack},
    {"mov", PACKED, 0, "Ht", .run = unpack},
    {"cvta", BC_SIM_SET(U64), 0, "Tt", SPACES, .formula = to_generic},
    {"cvta.to", BC_SIM_SET(U64), 0, "Tt", SPACES, .formula = from_generic},
    {"cvt", INTS, INTS, "Ts", "sat", .formula = integer_to_integer},
    {"cvt", REALS, INTS, "Ts", TO_FLOAT, .formula = integer_to_float},
    {"cvt", INTS, REALS, "Ts", TO_INTEGER, .formula = float_to_integer},
    {"cvt", REALS, REALS, "Ts", TO_FLOAT " " TO_INTEGER, .formula = float_to_float},
    {"cvt", BF16, F32, "Ts", "rn rz", float_to_float, .arch = 80},
    {"cvt", F32, BF16, "Ts", "ftz", float_to_float, .arch = 80},
    {"cvt", BC_SIM_SET(F16X2) | BC_SIM_SET(BF16X2), F32, "Tss", "rn rz", floats_to_pair, .arch = 80},
    {"cvt.rna", BC_SIM_SET(TF32), F32, "Ts", .formula = float_to_tf32, .arch = 80},
    {"setp", NUMBERS, 0, "Ptt?p", BC_SIM_COMPARISONS " and or xor ftz", .formula = compare},
    {"set", BC_SIM_INT32 | F32, NUMBERS, "Tss?p", BC_SIM_COMPARISONS " and or xor ftz", .formula = compare_to_value},
    {"selp", NUMBERS, 0, "Tttp", .formula = choose},
    {0},
};
