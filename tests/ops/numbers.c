#include "ops/numbers.h"

#include <math.h>

typedef struct {
    int fraction_bits, bias;
} format;

static format format_of(bc_dtype type) {
    return type == BC_F16 ? (format){10, 15} : type == BC_BF16 ? (format){7, 127} : (format){23, 127};
}

/* Subnormals share the exponent of the smallest normal numbers. */
static int exponent_of(format f, double value) {
    return (int)fmax(logb(value), 1 - f.bias);
}

double bc_last_place(bc_dtype type, double value) {
    format f = format_of(type);
    return isfinite(value) ? ldexp(1, exponent_of(f, value) - f.fraction_bits) : 0;
}

double bc_rounded_to(bc_dtype type, double value) {
    if (!isfinite(value) || type == BC_I32 || type == BC_U8)
        return value;
    double place = bc_last_place(type, value), rounded = rint(value / place) * place;
    return logb(rounded) > format_of(type).bias ? copysign(INFINITY, value) : rounded;
}

static double decode(format f, uint16_t bits) {
    int one = 1 << f.fraction_bits, field = (bits & 0x7fff) / one, fraction = bits % one;
    double magnitude = field > 2 * f.bias ? (fraction ? NAN : INFINITY)
                       : field == 0       ? ldexp(fraction, 1 - f.bias - f.fraction_bits)
                                          : ldexp(one + fraction, field - f.bias - f.fraction_bits);
    return bits & 0x8000 ? -magnitude : magnitude;
}

/* Of a value that the format holds. Its leading one, if it has one, carries into the exponent's field. */
static uint16_t encode(format f, double value) {
    int magnitude = ((2 * f.bias + 1) << f.fraction_bits) + (isnan(value) != 0);
    if (isfinite(value)) {
        int exponent = exponent_of(f, value);
        magnitude = ((exponent + f.bias - 1) << f.fraction_bits) + (int)ldexp(fabs(value), f.fraction_bits - exponent);
    }
    return (uint16_t)(magnitude | (signbit(value) ? 0x8000 : 0));
}

double bc_element_get(bc_dtype type, const void *elements, int64_t index) {
    switch (type) {
    case BC_F32:
        return ((const float *)elements)[index];
    case BC_I32:
        return ((const int32_t *)elements)[index];
    case BC_U8:
        return ((const uint8_t *)elements)[index];
    default:
        return decode(format_of(type), ((const uint16_t *)elements)[index]);
    }
}

void bc_element_set(bc_dtype type, void *elements, int64_t index, double value) {
    if (type == BC_F32)
        ((float *)elements)[index] = (float)value;
    else
        ((uint16_t *)elements)[index] = encode(format_of(type), bc_rounded_to(type, value));
}
