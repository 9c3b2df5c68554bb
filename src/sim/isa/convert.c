/* Conversions between types. */
#include "sim/isa/integer.h"
#include "sim/isa/number.h"
#include "sim/isa/opcode.h"

#include <math.h>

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
    bool negative = bc_sim_is_signed(op->types[1]) && (int64_t)in[0] < 0;
    if (in[0] == 0)
        return 0; /* some compilers' unsigned conversions give -0 when rounding down */
    if (op->type == BC_SIM_F64)
        return bc_sim_from_real(op, op->type, negative ? (double)(int64_t)in[0] : (double)in[0]);
    /* A double would round the longest integers a first time, so their last 11 bits become one that says "more". */
    uint64_t size = negative ? -in[0] : in[0], tail = size >> 53 ? size & 0x7FF : 0;
    double exact = (double)((size - tail) | (uint64_t)(tail != 0) << 11);
    return bc_sim_from_real(op, op->type, negative ? -exact : exact);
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
    if (isnan(value) && op->type == BC_SIM_F64) /* it keeps its sign, which printf shows */
        return BC_SIM_DOUBLE_NAN ^ (in[0] & bc_sim_sign_bit(op->types[1]) ? 0 : bc_sim_sign_bit(BC_SIM_F64));
    return bc_sim_from_real(op, op->type, op->flags & BC_SIM_TO_INTEGER ? nearbyint(value) : value);
}

/* The first source goes to the high half. */
static uint64_t floats_to_pair(const bc_sim_instruction *op, const uint64_t *in) {
    bc_sim_type half = bc_sim_element_type(op->type);
    return bc_sim_from_real(op, half, bc_sim_to_real(op, BC_SIM_F32, in[0])) << bc_sim_type_bits(half) |
           bc_sim_from_real(op, half, bc_sim_to_real(op, BC_SIM_F32, in[1]));
}

static uint64_t float_to_tf32(const bc_sim_instruction *op, const uint64_t *in) {
    uint32_t bits = bc_sim_round_tf32((uint32_t)in[0]);
    return op->flags & BC_SIM_SAT_FINITE && isinf(bc_sim_f32(bits)) ? (bits - 1) & BC_SIM_TF32_BITS : bits;
}

/* Two clamped fields, the first source above the second, below what fits of the third. */
static uint64_t pack_saturated(const bc_sim_instruction *op, const uint64_t *in) {
    unsigned bits = op->variant / 2;
    uint64_t packed = in[2];
    for (int i = 0; i < 2; i++)
        packed =
            packed << bits | ((uint64_t)bc_sim_saturate((int64_t)in[i], bits, op->variant % 2) & bc_sim_low_bits(bits));
    return packed;
}

#define TO_FLOAT "rn rz rm rp ftz sat"
#define TO_INTEGER "rni rzi rmi rpi ftz sat"
#define LIMITED "rn rz relu satfinite"
#define PACK(bits, is_signed) .formula = pack_saturated, .variant = 2 * (bits) + (is_signed)
enum {
    INTS = BC_SIM_INTS_AND_BYTES,
    F32 = BC_SIM_SET(F32),
    F16 = BC_SIM_SET(F16),
    BF16 = BC_SIM_SET(BF16),
    TF32 = BC_SIM_SET(TF32),
    F16X2 = BC_SIM_SET(F16X2),
    F8X2 = BC_SIM_SET(E4M3X2) | BC_SIM_SET(E5M2X2),
    REALS = BC_SIM_FLOATS | F16,
    S32 = BC_SIM_SET(S32),
    B32 = BC_SIM_SET(U32),
};

const bc_sim_opcode bc_sim_convert_opcodes[] = {
    {"cvt", INTS, INTS, "Ts", "sat", .formula = integer_to_integer},
    {"cvt", REALS, INTS, "Ts", TO_FLOAT, .formula = integer_to_float},
    {"cvt", INTS, REALS, "Ts", TO_INTEGER, .formula = float_to_integer},
    {"cvt", REALS, REALS, "Ts", TO_FLOAT " " TO_INTEGER, .formula = float_to_float},
    {"cvt", F16, F32, "Ts", "rn rz satfinite", .formula = float_to_float},
    {"cvt", F16 | BF16, F32, "Ts", LIMITED, float_to_float, .arch = 80},
    {"cvt", BF16, F32, "Ts", "rn rz rm rp ftz", float_to_float, .arch = 80},
    {"cvt", F32, BF16, "Ts", "rn rz rm rp", float_to_float, .arch = 80},
    {"cvt", BF16, INTS, "Ts", TO_FLOAT, integer_to_float, .arch = 90},
    {"cvt", INTS, BF16, "Ts", TO_INTEGER, float_to_integer, .arch = 90},
    {"cvt", BF16, REALS | BF16, "Ts", TO_FLOAT " " TO_INTEGER, float_to_float, .arch = 90},
    {"cvt", REALS, BF16, "Ts", TO_FLOAT, float_to_float, .arch = 90},
    {"cvt.rna", TF32, F32, "Ts", "satfinite", float_to_tf32, .arch = 80},
    {"cvt", TF32, F32, "Ts", "rn rz relu", float_to_float, .arch = 90},
    {"cvt", TF32, F32, "Ts", LIMITED, float_to_float, .arch = 100},
    {"cvt", F16X2 | BC_SIM_SET(BF16X2), F32, "Tss", LIMITED, floats_to_pair, .arch = 80},
    {"cvt.rn.satfinite", F8X2, F32, "Tss", "relu", floats_to_pair, .arch = 89},
    {"cvt.rn.satfinite", F8X2, F16X2, "Ts", "relu", float_to_float, bc_sim_run_pairs, .arch = 89},
    {"cvt.rn", F16X2, F8X2, "Ts", "relu", float_to_float, bc_sim_run_pairs, .arch = 89},
    {"cvt.pack.sat.u16", S32, 0, "Utt", PACK(16, false)},
    {"cvt.pack.sat.s16", S32, 0, "Utt", PACK(16, true)},
    {"cvt.pack.sat.u8", S32, B32, "Stts", PACK(8, false)},
    {"cvt.pack.sat.s8", S32, B32, "Stts", PACK(8, true)},
    {"cvt.pack.sat.u4", S32, B32, "Stts", PACK(4, false)},
    {"cvt.pack.sat.s4", S32, B32, "Stts", PACK(4, true)},
    {"cvt.pack.sat.u2", S32, B32, "Stts", PACK(2, false)},
    {"cvt.pack.sat.s2", S32, B32, "Stts", PACK(2, true)},
    {0},
};
