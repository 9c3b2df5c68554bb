/* Integer arithmetic that several kinds of instruction share. */
#pragma once

#include "sim/program.h"

static inline uint64_t bc_sim_low_bits(uint64_t count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* The low `bits` of a value, from 1 to 63 of them, as a number. */
static inline int64_t bc_sim_field(uint64_t value, unsigned bits, bool is_signed) {
    return is_signed ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)(value & bc_sim_low_bits(bits));
}

/* The nearest number that so many bits can hold. */
static inline int64_t bc_sim_saturate(int64_t value, unsigned bits, bool is_signed) {
    int64_t highest = (int64_t)bc_sim_low_bits(bits - is_signed);
    return bc_max(bc_min(value, highest), is_signed ? -highest - 1 : 0);
}

/* The upper half of the product of two values of the type, given extended to 64 bits. */
uint64_t bc_sim_high_product(bc_sim_type type, uint64_t a, uint64_t b);
