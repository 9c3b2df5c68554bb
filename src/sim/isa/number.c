#include "sim/isa/number.h"

#include <float.h>
#include <math.h>

/* A 16-bit format: a sign, then the exponent, then the fraction. */
typedef struct {
    int fraction_bits;
    int bias;
} short_format;

static short_format format_of(bc_sim_type type) {
    return type == BC_SIM_F16 ? (short_format){10, 15} : (short_format){7, 127};
}

static double widen(short_format format, uint64_t bits) {
    int unit = 1 << format.fraction_bits;
    int exponent = (int)(bits & 0x7FFF) / unit, fraction = (int)(bits & 0x7FFF) % unit;
    double size;
    if (exponent == 2 * format.bias + 1)
        size = fraction ? NAN : INFINITY;
    else
        size = ldexp(exponent ? unit + fraction : fraction,
                     (exponent ? exponent : 1) - format.bias - format.fraction_bits);
    return bits & 0x8000 ? -size : size;
}

static uint64_t narrow(short_format format, bc_sim_rounding rounding, double value) {
    uint64_t sign = signbit(value) ? 0x8000 : 0;
    uint64_t infinity = (uint64_t)(2 * format.bias + 1) << format.fraction_bits;
    if (isnan(value))
        return 0x7FFF;
    if (isinf(value) || value == 0)
        return sign | (value == 0 ? 0 : infinity);
    int exponent = ilogb(value) > 1 - format.bias ? ilogb(value) : 1 - format.bias;
    /* The leading one, and any carry out of the rounding, add themselves to the exponent's field. */
    uint64_t digits = (uint64_t)fabs(nearbyint(ldexp(value, format.fraction_bits - exponent)));
    uint64_t size = ((uint64_t)(exponent + format.bias - 1) << format.fraction_bits) + digits;
    if (size < infinity)
        return sign | size;
    bool outward = rounding == BC_SIM_NEAREST || rounding == (sign ? BC_SIM_DOWN : BC_SIM_UP);
    return sign | (outward ? infinity : infinity - 1);
}

static float flush(const bc_sim_instruction *op, float value) {
    return op->flags & BC_SIM_FTZ && fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

double bc_sim_to_real(const bc_sim_instruction *op, bc_sim_type type, uint64_t bits) {
    if (type == BC_SIM_F32)
        return flush(op, bc_sim_f32((uint32_t)bits));
    if (type != BC_SIM_F64)
        return widen(format_of(type), bits);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

uint64_t bc_sim_from_real(const bc_sim_instruction *op, bc_sim_type type, double value) {
    if (op->flags & BC_SIM_SAT)
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (type == BC_SIM_F32)
        return bc_sim_f32_bits(flush(op, (float)value));
    if (type != BC_SIM_F64)
        return narrow(format_of(type), op->rounding, value);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? UINT64_C(0xFFF8000000000000) : bits;
}
