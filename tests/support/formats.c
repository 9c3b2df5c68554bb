#include "support/formats.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

static const struct {
    int bits, exponent_bits, fraction_bits;
} formats[] = {
    [BC_FORMAT_F64] = {64, 11, 52}, [BC_FORMAT_F32] = {32, 8, 23}, [BC_FORMAT_TF32] = {32, 8, 10},
    [BC_FORMAT_F16] = {16, 5, 10},  [BC_FORMAT_BF16] = {16, 8, 7}, [BC_FORMAT_E4M3] = {8, 4, 3},
    [BC_FORMAT_E5M2] = {8, 5, 2},   [BC_FORMAT_S32] = {32, 0, 0},  [BC_FORMAT_S8] = {8, 0, 0},
    [BC_FORMAT_U8] = {8, 0, 0},
};

size_t bc_format_bytes(bc_format format) {
    return (size_t)formats[format].bits / 8;
}

int bc_format_fraction_bits(bc_format format) {
    return formats[format].fraction_bits;
}

static int least_exponent(bc_format format) {
    return 2 - (1 << (formats[format].exponent_bits - 1));
}

static int exponent_of(bc_format format, double value) {
    return value == 0 || ilogb(value) < least_exponent(format) ? least_exponent(format) : ilogb(value);
}

/* tf32's unused bits count. */
static int bits_below_exponent(bc_format format) {
    return formats[format].bits - 1 - formats[format].exponent_bits;
}

double bc_format_last_place(bc_format format, double value) {
    return formats[format].fraction_bits ? ldexp(1, exponent_of(format, value) - formats[format].fraction_bits) : 1;
}

double bc_format_round(bc_format format, double value) {
    if (!isfinite(value))
        return value;
    double place = bc_format_last_place(format, value);
    return nearbyint(value / place) * place;
}

static uint64_t float_bits(bc_format format, double value) {
    int low = bits_below_exponent(format);
    uint64_t sign = (uint64_t)1 << (formats[format].bits - 1), infinity = (sign - 1) >> low << low;
    uint64_t magnitude = isnan(value) ? sign - 1 : infinity;
    if (isfinite(value)) {
        /* The leading one of a normal number carries into the exponent's field. */
        int exponent = exponent_of(format, value);
        magnitude =
            ((uint64_t)(exponent - least_exponent(format)) << low) + (uint64_t)ldexp(fabs(value), low - exponent);
    }
    return signbit(value) ? sign | magnitude : magnitude;
}

void bc_format_put(bc_format format, void *array, size_t index, double value) {
    uint64_t bits = formats[format].fraction_bits ? float_bits(format, value) : (uint64_t)(int64_t)value;
    memcpy((char *)array + index * bc_format_bytes(format), &bits, bc_format_bytes(format));
}

double bc_format_get(bc_format format, const void *array, size_t index) {
    uint64_t bits = 0, sign = (uint64_t)1 << (formats[format].bits - 1);
    memcpy(&bits, (const char *)array + index * bc_format_bytes(format), bc_format_bytes(format));
    if (!formats[format].fraction_bits)
        return format == BC_FORMAT_U8 ? (double)bits : (double)(bits & ~sign) - (double)(bits & sign);
    int low = bits_below_exponent(format), field = (int)((bits & ~sign) >> low);
    uint64_t one = (uint64_t)1 << low, fraction = bits & (one - 1);
    double magnitude =
        ldexp((double)(field ? one + fraction : fraction), least_exponent(format) + (field ? field - 1 : 0) - low);
    if (field == (1 << formats[format].exponent_bits) - 1 && (format != BC_FORMAT_E4M3 || fraction == one - 1))
        magnitude = fraction ? NAN : INFINITY;
    return bits & sign ? -magnitude : magnitude;
}
