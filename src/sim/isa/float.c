/* Floating-point arithmetic. The scheduler sets the host's rounding mode to the instruction's. A shorter type's
 * operation is done in double and rounded again, which is exact for all but fma: a double has over twice the digits. */
#include "sim/isa/number.h"
#include "sim/isa/opcode.h"

#include <float.h>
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
    if (op->type != BC_SIM_F32)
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

/* A sum whose last bit is set if it is not exact, so that rounding it again does no harm. */
static double sum_to_odd(double a, double b) {
    double sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b);
    if (!isfinite(sum) || error == 0 || bc_sim_f64_bits(sum) & 1)
        return sum;
    return nextafter(sum, error > 0 ? INFINITY : -INFINITY);
}

static uint64_t multiply_add(const bc_sim_instruction *op, const uint64_t *in) {
    double a = real(op, in[0]), b = real(op, in[1]), c = real(op, in[2]);
    if (op->type == BC_SIM_F32)
        return result(op, fmaf((float)a, (float)b, (float)c));
    return result(op, op->type == BC_SIM_F64 ? fma(a, b, c) : sum_to_odd(a * b, c));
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
    return op->type == BC_SIM_F64 ? in[0] ^ bc_sim_sign_bit(BC_SIM_F64) : result(op, -real(op, in[0]));
}

static uint64_t absolute(const bc_sim_instruction *op, const uint64_t *in) {
    return op->type == BC_SIM_F64 ? in[0] & ~bc_sim_sign_bit(BC_SIM_F64) : result(op, fabs(real(op, in[0])));
}

/* The sign comes from the first input. */
static uint64_t copy_sign(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t sign = bc_sim_sign_bit(op->type);
    return (in[0] & sign) | (in[1] & ~sign);
}

/* A NaN loses to a number unless the instruction says .NaN, and -0 is below +0. */
static double winner(const bc_sim_instruction *op, double a, double b, bool highest) {
    if (isnan(a) || isnan(b))
        return op->flags & BC_SIM_KEEP_NAN ? NAN : isnan(a) ? b : a;
    bool a_is_lower = a < b || (a == b && signbit(a));
    return a_is_lower == highest ? b : a;
}

static uint64_t extreme(const bc_sim_instruction *op, const uint64_t *in, bool highest) {
    uint64_t sign = bc_sim_sign_bit(op->type), kept = op->flags & BC_SIM_ABSOLUTE ? ~sign : UINT64_MAX;
    double best = real(op, in[0] & kept);
    for (int i = 1; i < op->operand_count - 1; i++)
        best = winner(op, best, real(op, in[i] & kept), highest);
    return result(op, op->flags & BC_SIM_XOR_SIGN && (in[0] ^ in[1]) & sign ? -best : best);
}

static uint64_t minimum(const bc_sim_instruction *op, const uint64_t *in) {
    return extreme(op, in, false);
}

static uint64_t maximum(const bc_sim_instruction *op, const uint64_t *in) {
    return extreme(op, in, true);
}

enum { ZERO = 1, SUBNORMAL = 2, NORMAL = 4, INFINITE = 8, NOT_A_NUMBER = 16 };

/* The variant is a set of those classes. */
static uint64_t is_in_class(const bc_sim_instruction *op, const uint64_t *in) {
    double size = fabs(real(op, in[0])), least_normal = op->type == BC_SIM_F32 ? FLT_MIN : DBL_MIN;
    uint32_t class = isnan(size)            ? NOT_A_NUMBER
                     : isinf(size)          ? INFINITE
                     : size >= least_normal ? NORMAL
                     : size > 0             ? SUBNORMAL
                                            : ZERO;
    return (class & op->variant) != 0;
}

static uint64_t rough_divide(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, real(op, in[0]) / real(op, in[1]));
}

/* div.approx multiplies by a reciprocal, which is zero for the largest divisors. */
static uint64_t rough_quick_divide(const bc_sim_instruction *op, const uint64_t *in) {
    double divisor = real(op, in[1]);
    return fabs(divisor) > 0x1p126 ? result(op, real(op, in[0]) * copysign(0, divisor)) : rough_divide(op, in);
}

/* This one takes the odd neighbour: nvcc's 128-bit division counts on the reciprocal of 1.9999999 being above 0.5. */
static uint64_t rough_reciprocal(const bc_sim_instruction *op, const uint64_t *in) {
    double exact = 1 / real(op, in[0]);
    uint64_t bits = approximate(op, exact);
    return bits | (isnormal(bc_sim_f32((uint32_t)bits)) && real(op, bits) != exact);
}

static uint64_t rough_root(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, sqrt(real(op, in[0])));
}

static uint64_t rough_inverse_root(const bc_sim_instruction *op, const uint64_t *in) {
    return approximate(op, 1 / sqrt(real(op, in[0])));
}

/* The first guesses from which a double's division and root are refined see and give only the upper word. */
#define UPPER_WORD UINT64_C(0xFFFFFFFF00000000)

static uint64_t guess_reciprocal(const bc_sim_instruction *op, const uint64_t *in) {
    return reciprocal(op, (uint64_t[]){in[0] & UPPER_WORD}) & UPPER_WORD;
}

static uint64_t guess_inverse_root(const bc_sim_instruction *op, const uint64_t *in) {
    return rough_inverse_root(op, (uint64_t[]){in[0] & UPPER_WORD}) & UPPER_WORD;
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
    return op->type != BC_SIM_F32 || bits == BC_SIM_NAN || (bits & 0x7F800000) == 0 ? bits : bits & 0xFFFFF000;
}

static const char *notice_pairs(bc_sim_instruction *op, const bc_sim_kernel *kernel) {
    (void)kernel;
    if (bc_sim_element_type(op->type) != op->type)
        op->run = bc_sim_run_pairs;
    return NULL;
}

#define ROUNDING "rn rz rm rp"
enum {
    FLOATS = BC_SIM_FLOATS,
    F32 = BC_SIM_SET(F32),
    F64 = BC_SIM_SET(F64),
    F16 = BC_SIM_SET(F16) | BC_SIM_SET(F16X2),
    BF16 = BC_SIM_SET(BF16) | BC_SIM_SET(BF16X2),
    F32X2 = BC_SIM_SET(F32X2),
};

/* For rows that take a type and its pair. */
#define EITHER(first_arch) .arch = (first_arch), .prepare = notice_pairs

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
    {"min", F32, 0, "Tttt", "ftz NaN abs", minimum, .arch = 100},
    {"max", F32, 0, "Tttt", "ftz NaN abs", maximum, .arch = 100},
    {"testp.finite", FLOATS, 0, "Pt", .formula = is_in_class, .variant = ZERO | SUBNORMAL | NORMAL},
    {"testp.infinite", FLOATS, 0, "Pt", .formula = is_in_class, .variant = INFINITE},
    {"testp.number", FLOATS, 0, "Pt", .formula = is_in_class, .variant = ZERO | SUBNORMAL | NORMAL | INFINITE},
    {"testp.notanumber", FLOATS, 0, "Pt", .formula = is_in_class, .variant = NOT_A_NUMBER},
    {"testp.normal", FLOATS, 0, "Pt", .formula = is_in_class, .variant = ZERO | NORMAL},
    {"testp.subnormal", FLOATS, 0, "Pt", .formula = is_in_class, .variant = SUBNORMAL},

    {"add", F16, 0, "Ttt", "rn ftz sat", add, EITHER(0)},
    {"sub", F16, 0, "Ttt", "rn ftz sat", subtract, EITHER(0)},
    {"mul", F16, 0, "Ttt", "rn ftz sat", multiply, EITHER(0)},
    {"fma.rn", F16, 0, "Tttt", "ftz sat", multiply_add, EITHER(0)},
    {"neg", F16, 0, "Tt", "ftz", negate, EITHER(0)},
    {"abs", F16, 0, "Tt", "ftz", absolute, EITHER(0)},
    {"add", BF16, 0, "Ttt", "rn", add, EITHER(90)},
    {"sub", BF16, 0, "Ttt", "rn", subtract, EITHER(90)},
    {"mul", BF16, 0, "Ttt", "rn", multiply, EITHER(90)},
    {"fma.rn", F16 | BF16, 0, "Tttt", "ftz relu", multiply_add, EITHER(80)},
    {"neg", BF16, 0, "Tt", .formula = negate, EITHER(80)},
    {"abs", BF16, 0, "Tt", .formula = absolute, EITHER(80)},
    {"min", F16 | BF16, 0, "Ttt", "ftz NaN", minimum, EITHER(80)},
    {"max", F16 | BF16, 0, "Ttt", "ftz NaN", maximum, EITHER(80)},
    {"min.xorsign.abs", F32 | F16 | BF16, 0, "Ttt", "ftz NaN", minimum, EITHER(86)},
    {"max.xorsign.abs", F32 | F16 | BF16, 0, "Ttt", "ftz NaN", maximum, EITHER(86)},
    {"add", F32X2, 0, "Ttt", ROUNDING " ftz", add, bc_sim_run_pairs, .arch = 100},
    {"sub", F32X2, 0, "Ttt", ROUNDING " ftz", subtract, bc_sim_run_pairs, .arch = 100},
    {"mul", F32X2, 0, "Ttt", ROUNDING " ftz", multiply, bc_sim_run_pairs, .arch = 100},
    {"fma", F32X2, 0, "Tttt", ROUNDING " ftz", multiply_add, bc_sim_run_pairs, .arch = 100},

    {"div.full", F32, 0, "Ttt", "ftz", .formula = rough_divide},
    {"div.approx", F32, 0, "Ttt", "ftz", .formula = rough_quick_divide},
    {"rcp.approx.ftz", F64, 0, "Tt", .formula = guess_reciprocal},
    {"rsqrt.approx.ftz", F64, 0, "Tt", .formula = guess_inverse_root},
    {"rcp.approx", F32, 0, "Tt", "ftz", .formula = rough_reciprocal},
    {"sqrt.approx", F32, 0, "Tt", "ftz", .formula = rough_root},
    {"rsqrt.approx", FLOATS, 0, "Tt", "ftz", .formula = rough_inverse_root},
    {"ex2.approx", F32, 0, "Tt", "ftz", .formula = rough_exp2},
    {"lg2.approx", F32, 0, "Tt", "ftz", .formula = rough_log2},
    {"sin.approx", F32, 0, "Tt", "ftz", .formula = rough_sine},
    {"cos.approx", F32, 0, "Tt", "ftz", .formula = rough_cosine},
    {"tanh.approx", F32 | F16, 0, "Tt", .formula = rough_tanh, EITHER(0)},
    {"tanh.approx", BF16, 0, "Tt", .formula = rough_tanh, EITHER(90)},
    {"ex2.approx", F16, 0, "Tt", .formula = rough_exp2, EITHER(0)},
    {"ex2.approx.ftz", BF16, 0, "Tt", .formula = rough_exp2, EITHER(90)},
    {0},
};
