/* Integer arithmetic, for every width. Inputs arrive extended to 64 bits; results are cut to their type. */
#include "sim/isa/integer.h"

#include "sim/isa/opcode.h"

static bool is_less(const bc_sim_instruction *op, uint64_t a, uint64_t b) {
    return bc_sim_is_signed(op->type) ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t saturate(const bc_sim_instruction *op, uint64_t sum) {
    return op->flags & BC_SIM_SAT ? (uint64_t)bc_sim_saturate((int64_t)sum, 32, true) : sum;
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

uint64_t bc_sim_high_product(bc_sim_type type, uint64_t a, uint64_t b) {
    if (bc_sim_type_bits(type) < 64)
        return bc_sim_extend(type, a * b >> bc_sim_type_bits(type));
    uint64_t cross = (a >> 32) * (uint32_t)b + ((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
    uint64_t carry = (uint32_t)a * (b >> 32) + (uint32_t)cross;
    uint64_t high = (a >> 32) * (b >> 32) + (cross >> 32) + (carry >> 32);
    return bc_sim_is_signed(type) ? high - (a >> 63) * b - (b >> 63) * a : high;
}

static uint64_t multiply_high_add(const bc_sim_instruction *op, const uint64_t *in) {
    return saturate(op, bc_sim_high_product(op->type, in[0], in[1]) + in[2]);
}

/* Of the 48 bits of the product, the variant says how many to drop. */
static uint64_t multiply_24_add(const bc_sim_instruction *op, const uint64_t *in) {
    bool is_signed = bc_sim_is_signed(op->type);
    int64_t product = bc_sim_field(in[0], 24, is_signed) * bc_sim_field(in[1], 24, is_signed);
    return saturate(op, (uint64_t)(product >> op->variant) + in[2]);
}

static uint64_t distance_add(const bc_sim_instruction *op, const uint64_t *in) {
    return (is_less(op, in[0], in[1]) ? in[1] - in[0] : in[0] - in[1]) + in[2];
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

static uint64_t rectify(const bc_sim_instruction *op, uint64_t value) {
    return op->flags & BC_SIM_RELU && (int64_t)value < 0 ? 0 : value;
}

static uint64_t minimum(const bc_sim_instruction *op, const uint64_t *in) {
    return rectify(op, is_less(op, in[0], in[1]) ? in[0] : in[1]);
}

static uint64_t maximum(const bc_sim_instruction *op, const uint64_t *in) {
    return rectify(op, is_less(op, in[0], in[1]) ? in[1] : in[0]);
}

enum { INTS = BC_SIM_INTS, HALF_WIDTH = BC_SIM_INT16 | BC_SIM_INT32, I32 = BC_SIM_INT32, S32 = BC_SIM_SET(S32) };
#define PAIRS(type) .run = bc_sim_run_pairs, .arch = 90, .variant = BC_SIM_##type

const bc_sim_opcode bc_sim_integer_opcodes[] = {
    {"add", INTS, 0, "Ttt", .formula = add},
    {"sub", INTS, 0, "Ttt", .formula = subtract},
    {"add", S32, 0, "Ttt", "sat", .formula = add},
    {"sub", S32, 0, "Ttt", "sat", .formula = subtract},
    {"mul.lo", INTS, 0, "Ttt", .formula = multiply_add},
    {"mul.hi", INTS, 0, "Ttt", .formula = multiply_high_add},
    {"mul.wide", HALF_WIDTH, 0, "Wtt", .formula = multiply_add},
    {"mad.lo", INTS, 0, "Tttt", .formula = multiply_add},
    {"mad.hi", INTS, 0, "Tttt", .formula = multiply_high_add},
    {"mad.wide", HALF_WIDTH, 0, "Wttw", .formula = multiply_add},
    {"mad.hi.sat", S32, 0, "Tttt", .formula = multiply_high_add},
    {"mul24.lo", I32, 0, "Ttt", .formula = multiply_24_add},
    {"mul24.hi", I32, 0, "Ttt", .formula = multiply_24_add, .variant = 16},
    {"mad24.lo", I32, 0, "Tttt", .formula = multiply_24_add},
    {"mad24.hi", I32, 0, "Tttt", .formula = multiply_24_add, .variant = 16},
    {"mad24.hi.sat", S32, 0, "Tttt", .formula = multiply_24_add, .variant = 16},
    {"sad", INTS, 0, "Tttt", .formula = distance_add},
    {"div", INTS, 0, "Ttt", .formula = divide},
    {"rem", INTS, 0, "Ttt", .formula = modulo},
    {"neg", INTS, 0, "Tt", .formula = negate},
    {"abs", INTS, 0, "Tt", .formula = absolute},
    {"min", INTS, 0, "Ttt", .formula = minimum},
    {"max", INTS, 0, "Ttt", .formula = maximum},
    {"min.relu", S32, 0, "Ttt", .formula = minimum, .arch = 90},
    {"max.relu", S32, 0, "Ttt", .formula = maximum, .arch = 90},
    {"add.u16x2", 0, 0, "Uuu", .formula = add, PAIRS(U16)},
    {"add.s16x2", 0, 0, "Uuu", .formula = add, PAIRS(S16)},
    {"min.u16x2", 0, 0, "Uuu", .formula = minimum, PAIRS(U16)},
    {"max.u16x2", 0, 0, "Uuu", .formula = maximum, PAIRS(U16)},
    {"min.s16x2", 0, 0, "Uuu", "relu", minimum, PAIRS(S16)},
    {"max.s16x2", 0, 0, "Uuu", "relu", maximum, PAIRS(S16)},
    {0},
};
