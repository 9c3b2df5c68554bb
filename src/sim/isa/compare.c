/* Comparisons, and choices that depend on them. */
#include "sim/isa/number.h"
#include "sim/isa/opcode.h"

static bool holds(const bc_sim_instruction *op, uint64_t a, uint64_t b) {
    bc_sim_type type = op->types[op->output_count];
    if (bc_sim_is_float(type)) {
        double x = bc_sim_to_real(op, type, a), y = bc_sim_to_real(op, type, b);
        return op->compare & (x < y ? BC_SIM_LESS : x > y ? BC_SIM_GREATER : x == y ? BC_SIM_EQUAL : BC_SIM_UNORDERED);
    }
    if (a == b)
        return op->compare & BC_SIM_EQUAL;
    return op->compare & ((bc_sim_is_signed(type) ? (int64_t)a < (int64_t)b : a < b) ? BC_SIM_LESS : BC_SIM_GREATER);
}

static uint64_t combine(const bc_sim_instruction *op, uint64_t truth, uint64_t other) {
    if (op->flags & BC_SIM_AND)
        return truth & other;
    if (op->flags & BC_SIM_OR)
        return truth | other;
    return op->flags & BC_SIM_XOR ? truth ^ other : truth;
}

static uint64_t compare(const bc_sim_instruction *op, const uint64_t *in) {
    return combine(op, holds(op, in[0], in[1]), in[2]);
}

/* The second predicate gets the opposite comparison. */
static uint64_t compare_both_ways(const bc_sim_instruction *op, const uint64_t *in) {
    bool truth = holds(op, in[0], in[1]);
    return combine(op, truth, in[2]) | combine(op, !truth, in[2]) << 1;
}

static uint64_t compare_to_value(const bc_sim_instruction *op, const uint64_t *in) {
    if (!compare(op, in))
        return 0;
    return bc_sim_is_float(op->type) ? bc_sim_from_real(op, op->type, 1) : UINT64_MAX;
}

static uint64_t choose(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[2] ? in[0] : in[1];
}

static uint64_t choose_by_sign(const bc_sim_instruction *op, const uint64_t *in) {
    bool first = op->types[3] == BC_SIM_F32 ? bc_sim_to_real(op, BC_SIM_F32, in[2]) >= 0 : (int64_t)in[2] >= 0;
    return first ? in[0] : in[1];
}

#define TESTS BC_SIM_COMPARISONS " and or xor ftz"
enum {
    NUMBERS = BC_SIM_NUMBERS,
    I16 = BC_SIM_INT16,
    I32 = BC_SIM_INT32,
    F32 = BC_SIM_SET(F32),
    F16 = BC_SIM_SET(F16),
    BF16 = BC_SIM_SET(BF16),
    F16X2 = BC_SIM_SET(F16X2),
    BF16X2 = BC_SIM_SET(BF16X2),
};

const bc_sim_opcode bc_sim_compare_opcodes[] = {
    {"setp", NUMBERS | F16, 0, "Ptt?p", TESTS, .formula = compare},
    {"setp", NUMBERS, 0, "P|Ptt?p", TESTS, .formula = compare_both_ways},
    {"setp", F16X2, 0, "P|Ptt?p", TESTS, compare, .run = bc_sim_run_pairs},
    {"setp", BF16, 0, "Ptt?p", TESTS, compare, .arch = 90},
    {"setp", BF16X2, 0, "P|Ptt?p", TESTS, compare, bc_sim_run_pairs, .arch = 90},
    {"set", I32 | F32 | F16, NUMBERS, "Tss?p", TESTS, .formula = compare_to_value},
    {"set", I16 | I32 | F16, F16, "Tss?p", TESTS, .formula = compare_to_value},
    {"set", I32 | F16X2, F16X2, "Tss?p", TESTS, compare_to_value, .run = bc_sim_run_pairs},
    {"set", BF16, NUMBERS | F16, "Tss?p", TESTS, compare_to_value, .arch = 90},
    {"set", I16 | I32 | BF16, BF16, "Tss?p", TESTS, compare_to_value, .arch = 90},
    {"set", I32 | BF16X2, BF16X2, "Tss?p", TESTS, compare_to_value, bc_sim_run_pairs, .arch = 90},
    {"selp", NUMBERS, 0, "Tttp", .formula = choose},
    {"slct", NUMBERS, BC_SIM_SET(S32) | F32, "Ttts", "ftz", .formula = choose_by_sign},
    {0},
};
