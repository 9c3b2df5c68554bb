/* Fast handlers for floating-point arithmetic and conversions. */
#include "sim/isa/shortcuts.h"

#include <math.h>

#define SIGN 0x80000000u
#define EXPONENT 0x7F800000u

/* Equal floats differ at most in the sign of zero, which `tie` settles. */
BC_SIM_INLINE uint32_t extreme(inputs in, bool first_wins, uint32_t tie) {
    uint32_t winner = (first_wins | (in.y != in.y)) ? in.a : in.b;
    return bc_sim_f32_bits(bc_sim_f32(in.x == in.y ? tie : winner));
}

BC_SIM_INLINE uint32_t flush(uint32_t bits) {
    return bits & EXPONENT ? bits : bits & SIGN;
}

BC_SIM_INLINE inputs flushed(inputs in) {
    inputs out = {flush(in.a), flush(in.b), .c = flush(in.c)};
    out.x = bc_sim_f32(out.a);
    out.y = bc_sim_f32(out.b);
    out.z = bc_sim_f32(out.c);
    return out;
}

/* The largest float below 2^31 stands in for those that a host's conversion cannot take. */
BC_SIM_INLINE uint32_t truncate_to_signed(float value) {
    float low = value > -0x1p31F ? value : -0x1p31F, within = low < 0x1.FFFFFEp30F ? low : 0x1.FFFFFEp30F;
    return value >= 0x1p31F ? INT32_MAX : value == value ? (uint32_t)(int32_t)within : 0;
}

/* With its fields moved to those of an f32, an f16 is too small by the difference of the biases. */
BC_SIM_INLINE float from_f16(uint32_t bits) {
    uint32_t fields = (bits & 0x7FFF) << 13, normal = fields + (112u << 23);
    uint32_t subnormal = bc_sim_f32_bits((float)(int32_t)(bits & 0x3FF) * 0x1p-24F);
    uint32_t size = fields >= 0x1Fu << 23 ? fields | EXPONENT : fields >= 1u << 23 ? normal : subnormal;
    return bc_sim_f32(size | (bits & 0x8000) << 16);
}

/* Drops the low bits, rounding to nearest even. */
BC_SIM_INLINE uint32_t round_off(uint32_t bits, int dropped) {
    return (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

/* A subnormal f16 counts in steps of 2^-24, and so do the floats above one half. */
BC_SIM_INLINE uint32_t to_f16(float value) {
    uint32_t bits = bc_sim_f32_bits(value), size = bits & ~SIGN;
    uint32_t subnormal = bc_sim_f32_bits(fabsf(value) + 0.5F) & 0x7FF, normal = round_off(size - (112u << 23), 13);
    uint32_t half = size < 113u << 23 ? subnormal : normal < 0x7C00 ? normal : 0x7C00;
    return size > EXPONENT ? 0x7FFF : half | (bits & SIGN) >> 16;
}

BC_SIM_INLINE uint32_t to_bf16(float value) {
    return value != value ? 0x7FFF : round_off(bc_sim_f32_bits(value), 16);
}

/* The product is exact. If the sum is not, it becomes odd, so that rounding it again does no harm. */
BC_SIM_INLINE uint32_t multiply_add_f16(uint32_t a, uint32_t b, uint32_t c) {
    float product = from_f16(a) * from_f16(b), addend = from_f16(c), sum = product + addend, part = sum - product;
    float error = (product - (sum - part)) + (addend - part);
    uint32_t bits = bc_sim_f32_bits(sum), odd = (bits - ((bits ^ bc_sim_f32_bits(error)) >> 31)) | 1;
    return to_f16(bc_sim_f32(fabsf(error) > 0 ? odd : bits));
}

#define FLOAT(name, expression) NARROW(name, bc_sim_f32_bits(expression))
#define FLUSHING(name) NARROW(name##_flushing, flush(name##_word(flushed(in))))
#define DOUBLE(name, expression) WIDE(name, bc_sim_f64_bits(expression))
#define HALF(a, operator, b) to_f16(from_f16(a) operator from_f16(b))

/* clang-format off */
FLOAT(add, in.x + in.y)
FLOAT(subtract, in.x - in.y)
FLOAT(multiply, in.x * in.y)
FLOAT(multiply_add, fmaf(in.x, in.y, in.z))
FLOAT(divide, in.x / in.y)
FLOAT(reciprocal, 1 / in.x)
FLOAT(square_root, sqrtf(in.x))
FLOAT(negate, -in.x)
FLOAT(absolute, fabsf(in.x))
FLOAT(saturate, in.x > 1 ? 1 : in.x > 0 ? in.x : 0)
NARROW(minimum, extreme(in, in.x < in.y, in.a | in.b))
NARROW(maximum, extreme(in, in.x > in.y, in.a & in.b))
COMPARISON(compare, in.x, in.y)

FLUSHING(add)
FLUSHING(subtract)
FLUSHING(multiply)
FLUSHING(multiply_add)
FLUSHING(minimum)
FLUSHING(maximum)
COMPARISON(compare_flushing, flushed(in).x, flushed(in).y)

DOUBLE(add_double, bc_sim_f64(in.wide_a) + bc_sim_f64(in.wide_b))
DOUBLE(subtract_double, bc_sim_f64(in.wide_a) - bc_sim_f64(in.wide_b))
DOUBLE(multiply_double, bc_sim_f64(in.wide_a) * bc_sim_f64(in.wide_b))
DOUBLE(multiply_add_double, fma(bc_sim_f64(in.wide_a), bc_sim_f64(in.wide_b), bc_sim_f64(in.wide_c)))

NARROW(add_half, HALF(in.a, +, in.b))
NARROW(multiply_half, HALF(in.a, *, in.b))
NARROW(multiply_add_half, multiply_add_f16(in.a, in.b, in.c))
NARROW(add_halves, HALF(in.a, +, in.b) | HALF(in.a >> 16, +, in.b >> 16) << 16)
NARROW(multiply_halves, HALF(in.a, *, in.b) | HALF(in.a >> 16, *, in.b >> 16) << 16)
NARROW(multiply_add_halves, multiply_add_f16(in.a, in.b, in.c) | multiply_add_f16(in.a >> 16, in.b >> 16, in.c >> 16) << 16)

FLOAT(signed_to_float, (float)in.signed_a)
FLOAT(unsigned_to_float, (float)in.a)
FLOAT(f16_to_float, from_f16(in.a))
FLOAT(bf16_to_float, bc_sim_f32(in.a << 16))
NARROW(float_to_signed, truncate_to_signed(in.x))
NARROW(float_to_tf32, bc_sim_round_tf32(in.a))
NARROW(float_to_f16, to_f16(in.x))
NARROW(float_to_bf16, to_bf16(in.x))
NARROW(floats_to_f16, to_f16(in.x) << 16 | to_f16(in.y))
NARROW(floats_to_bf16, to_bf16(in.x) << 16 | to_bf16(in.y))
/* clang-format on */

#define ROUNDING "rn rz rm rp"
enum { F16 = BC_SIM_SET(F16), BF16 = BC_SIM_SET(BF16), F16X2 = BC_SIM_SET(F16X2), BF16X2 = BC_SIM_SET(BF16X2) };

const bc_sim_opcode BC_SIM_VARIANT(bc_sim_float_shortcuts)[] = {
    {"add", F32, 0, "Ttt", ROUNDING, RUN(add)},
    {"sub", F32, 0, "Ttt", ROUNDING, RUN(subtract)},
    {"mul", F32, 0, "Ttt", ROUNDING, RUN(multiply)},
    {"fma", F32, 0, "Tttt", ROUNDING, RUN(multiply_add)},
    {"div", F32, 0, "Ttt", ROUNDING, RUN(divide)},
    {"rcp", F32, 0, "Tt", ROUNDING, RUN(reciprocal)},
    {"sqrt", F32, 0, "Tt", ROUNDING, RUN(square_root)},
    {"neg", F32, 0, "Tt", RUN(negate)},
    {"abs", F32, 0, "Tt", RUN(absolute)},
    {"min", F32, 0, "Ttt", RUN(minimum)},
    {"max", F32, 0, "Ttt", RUN(maximum)},
    {"setp", F32, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare)},

    {"add.ftz", F32, 0, "Ttt", ROUNDING, RUN(add_flushing)},
    {"sub.ftz", F32, 0, "Ttt", ROUNDING, RUN(subtract_flushing)},
    {"mul.ftz", F32, 0, "Ttt", ROUNDING, RUN(multiply_flushing)},
    {"fma.ftz", F32, 0, "Tttt", ROUNDING, RUN(multiply_add_flushing)},
    {"min.ftz", F32, 0, "Ttt", RUN(minimum_flushing)},
    {"max.ftz", F32, 0, "Ttt", RUN(maximum_flushing)},
    {"setp.ftz", F32, 0, "Ptt", BC_SIM_COMPARISONS, RUN(compare_flushing)},

    {"add", F64, 0, "Ttt", ROUNDING, RUN(add_double)},
    {"sub", F64, 0, "Ttt", ROUNDING, RUN(subtract_double)},
    {"mul", F64, 0, "Ttt", ROUNDING, RUN(multiply_double)},
    {"fma", F64, 0, "Tttt", ROUNDING, RUN(multiply_add_double)},

    {"add", F16, 0, "Ttt", "rn", RUN(add_half)},
    {"mul", F16, 0, "Ttt", "rn", RUN(multiply_half)},
    {"fma.rn", F16, 0, "Tttt", RUN(multiply_add_half)},
    {"add", F16X2, 0, "Ttt", "rn", RUN(add_halves)},
    {"mul", F16X2, 0, "Ttt", "rn", RUN(multiply_halves)},
    {"fma.rn", F16X2, 0, "Tttt", RUN(multiply_add_halves)},

    {"cvt.sat", F32, F32, "Ts", RUN(saturate)},
    {"cvt.rn", F32, S32, "Ts", RUN(signed_to_float)},
    {"cvt.rn", F32, U32, "Ts", RUN(unsigned_to_float)},
    {"cvt", F32, F16, "Ts", RUN(f16_to_float)},
    {"cvt", F32, BF16, "Ts", RUN(bf16_to_float), .arch = 80},
    {"cvt.rzi", S32, F32, "Ts", "ftz", RUN(float_to_signed)},
    {"cvt.rna", BC_SIM_SET(TF32), F32, "Ts", RUN(float_to_tf32), .arch = 80},
    {"cvt.rn", F16, F32, "Ts", RUN(float_to_f16)},
    {"cvt.rn", BF16, F32, "Ts", RUN(float_to_bf16), .arch = 80},
    {"cvt.rn", F16X2, F32, "Tss", RUN(floats_to_f16), .arch = 80},
    {"cvt.rn", BF16X2, F32, "Tss", RUN(floats_to_bf16), .arch = 80},
    {0},
};
