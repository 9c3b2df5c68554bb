/* Floating-point arithmetic. The scheduler sets the host's rounding mode to the instruction's. An f32 operation is
 * done in double and rounded again, which is exact for all but fma: a double has more than twice the digits. */
#include "sim/isa/number.h"
#include "sim/isa/opcode.h"

#include <math.h>

static double real(const bc_sim_instruction *op, uint64_t bits) {
    return bc_sim_to_real(op, op->type, bits);
}

static uint64_t result(const bc_sim_instruction *op, double value) {
    return bc_sim_from_real(op, op->type, value);
}

/* An approximate instruction must not be better than a card's, or tests would come to rely on it. Cutting the exact
 * value toward zero is within what PTX promises, and half the time it is not the nearest float. */
static uint64_t approximate(const bc_sim_instruction *op, double exact) {
    if (op->type == BC_SIM_F64)
        return result(op, exact);
    float nearest = (float)exact;
    bool too_far = isfinite(nearest) && fabs((double)nearest) > fabs(exact);
    return result(op, too_far ? bc_sim_f32(bc_sim_f32_bits(nearest) - 1) : nearest);
}

static uint64_t add(const bc_sim_instruction *op, const uint64_t *in) {
    return result(op, real(op, in[0]) + real(op, in[1]));
}

static uint64_t subtract(const bc_sim_instruction *op, const uint64_t *in) {
    return result(op, real(op, in[0]) - real(op, in[1]));
}

static uint64_t multiply(const bc_sim_instruction *op, const uint64_t *in) {
    return result(op, real(op, in[0]) * real(op, in[1]));
}

static uint64_t multiply_add(const bc_sim_instruction *op, const uint64_t *in) {
    double a = real(op, in[0]), b = real(op, in[1]), c = real(op, in[2]);
    return result(op, op->type == BC_SIM_F32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c));
}

static uint64_t divide(const bc_sim_instruction *op, const uint64_t *in) {
    return result(op, real(op, in[0]) / real(op, in[1]));
}

static uint64_t reciprocal(const bc_sim_instruction *op, const uint64_t *in) {
    return result(op, 1 / real(op, in[0]));
}

static uint64_t square_root(const bc_sim_instruction *op, const uint64_t *in) {
    return result(op, sqrt(real(op, in[0])));
}

static uint64_t negate(const bc_sim_instruction *op, const uint64_t *in) {
    return result(op, -real(op, in[0]));
}

static uint64_t absolute(const bc_sim_instruction *op, const uint64_t *in) {
    return result(op, fabs(real(op, in[0])));
}

/* The sign comes from the first input. */
static uint64_t copy_sign(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t sign = op->type == BC_SIM_F32 ? UINT64_C(1) << 31 : UINT64_C(1) << 63;
    return (in[0] & sign) | (in[1] & ~sign);
}

/* A NaN loses to a number unless the instruction says .NaN, and -0 is below +0. */
static uint64_t extreme(const bc_sim_instruction *op, const uint64_t *in, bool highest) {
    double a = real(op, in[0]), b = real(op, in[1]);
    if (isnan(a) || isnan(b))
        return result(op, op->flags & BC_SIM_KEEP_NAN ? NAN : isnan(a) ? b : a);
    bool a_is_lower = a < b || (a == b && signbit(a));
    return result(op, a_is_lower == highest ? b : a);
}

static uint64_t minimum(const bc_sim_instruction *op, const uint64_t *in) {
    return extreme(op, in, false);
}

static uint64_t maximum(const bc_sim_instruction *op, const uint64_t *in) {
    return extreme(op, in, true);
}

static uint64_t is_finite(const bc_sim_instruction *op, const uint64_t *in) {
    return isfinite(real(op, in[0])) != 0;
}

static uint64_t is_infinite(const bc_sim_instruction *op, const uint64_t *in) {
    return isinf(real(op, in[0])) != 0;
}

static uint64_t is_nan(const bc_sim_instruction *op, const uint64_t *in) {
    return isnan(real(op, in[0])) != 0;
}

static uint64_t rough_divide(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, real(op, in[0]) / real(op, in[1]));
}

/* div.approx multiplies by a reciprocal, which is zero for the largest divisors. */
static uint64_t rough_quick_divide(const bc_sim_instruction *op, const uint64_t *in) {
    double divisor = real(op, in[1]);
    return fabs(divisor) > 0x1p126 ? result(op, real(op, in[0]) * copysign(0, divisor)) : rough_divide(op, in);
}

static uint64_t rough_reciprocal(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, 1 / real(op, in[0]));
}

static uint64_t rough_root(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, sqrt(real(op, in[0])));
}

static uint64_t rough_inverse_root(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, 1 / sqrt(real(op, in[0])));
}

static uint64_t rough_exp2(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, exp2(real(op, in[0])));
}

static uint64_t rough_log2(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, log2(real(op, in[0])));
}

static uint64_t rough_sine(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, sin(real(op, in[0])));
}

static uint64_t rough_cosine(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, cos(real(op, in[0])));
}

/* PTX promises only 11 bits of this one. */
static uint64_t rough_tanh(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t bits = approximate(op, tanh(real(op, in[0])));
    return bits == BC_SIM_NAN || (bits & 0x7F800000) == 0 ? bits : bits & 0xFFFFF000;
}

#define ROUNDING "rn rz rm rp"
enum { FLOATS = BC_SIM_FLOATS, F32 = BC_SIM_SET(F32) };

const bc_sim_opcode bc_sim_float_opcodes[] = {
    {"add", FLOATS, 0, "Ttt", ROUNDING " ftz sat", .formula = add},
    {"sub", FLOATS, 0, "Ttt", ROUNDING " ftz sat", .formula = subtract},
    {"mul", FLOATS, 0, "Ttt", ROUNDING " ftz sat", .formula = multiply},
    {"fma", FLOATS, 0, "Tttt", ROUNDING " ftz sat", .formula = multiply_add},
    {"mad", FLOATS, 0, "Tttt", ROUNDING " ftz sat", .formula = multiply_add},
    {"div", FLOATS, 0, "Ttt", ROUNDING " ftz", .formula = divide},
    {"rcp", FLOATS, 0, "Tt", ROUNDING " ftz", .formula = reciprocal},
    {"sqrt", FLOATS, 0, "Tt", ROUNDING " ftz", .formula = square_root},
    {"neg", FLOATS, 0, "Tt", "ftz", .formula = negate},
    {"abs", FLOATS, 0, "Tt", "ftz", .formula = absolute},
    {"copysign", FLOATS, 0, "Ttt", .formula = copy_sign},
    {"min", FLOATS, 0, "Ttt", "ftz", .formula = minimum},
    {"max", FLOATS, 0, "Ttt", "ftz", .formula = maximum},
    {"min", F32, 0, "Ttt", "ftz NaN", minimum, .arch = 80},
    {"max", F32, 0, "Ttt", "ftz NaN", maximum, .arch = 80},
    {"testp.finite", FLOATS, 0, "Pt", .formula = is_finite},
    {"testp.infinite", FLOATS, 0, "Pt", .formula = is_infinite},
    {"testp.notanumber", FLOATS, 0, "Pt", .formula = is_nan},
    {"div.full", F32, 0, "Ttt", "ftz", .formula = rough_divide},
    {"div.approx", F32, 0, "Ttt", "ftz", .formula = rough_quick_divide},
    {"rcp.approx", FLOATS, 0, "Tt", "ftz", .formula = rough_reciprocal},
    {"sqrt.approx", F32, 0, "Tt", "ftz", .formula = rough_root},
    {"rsqrt.approx", FLOATS, 0, "Tt", "ftz", .formula = rough_inverse_root},
    {"ex2.approx", F32, 0, "Tt", "ftz", .formula = rough_exp2},
    {"lg2.approx", F32, 0, "Tt", "ftz", .formula = rough_log2},
    {"sin.approx", F32, 0, "Tt", "ftz", .formula = rough_sine},
    {"cos.approx", F32, 0, "Tt", "ftz", .formula = rough_cosine},
    {"tanh.approx", F32, 0, "Tt", .formula = rough_tanh},
    {0},
};
