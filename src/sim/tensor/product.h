/* D = A B + C as one tensor-core instruction computes it.
 *
 * PTX leaves the rounding open. Measurements of cards agree on this: the products are exact, and are added in groups.
 * The running sum and a group's products are aligned to the largest exponent among them, each is cut toward zero a
 * fixed number of bits after that exponent's point, and their exact sum is cut toward zero to f32, or rounded to the
 * nearest f16. The figures are those of north-numerical-computing/MATLAB-tensor-core and microsoft/MMA-Sim. */
#pragma once

#include "sim/tensor/fragment.h"

/* A is m by k, and B is k by 8. */
typedef struct {
    int m, k;
    bc_sim_element d, a, b, c;
} bc_sim_mma;

enum { BC_SIM_MAX_FRAGMENT_REGISTERS = 8 };

/* D may be any of the others' registers. */
typedef struct {
    uint32_t *d[BC_SIM_MAX_FRAGMENT_REGISTERS];
    const uint32_t *a[BC_SIM_MAX_FRAGMENT_REGISTERS], *b[BC_SIM_MAX_FRAGMENT_REGISTERS],
        *c[BC_SIM_MAX_FRAGMENT_REGISTERS];
} bc_sim_mma_registers;

/* Choices that an instruction makes beside its shape and types. Only Volta's form heeds the orders. */
enum { BC_SIM_A_BY_COLUMNS = 1, BC_SIM_B_BY_ROWS = 2, BC_SIM_SATURATING = 4 };

typedef struct {
    int group; /* products */
    int bits;  /* after the point */
} bc_sim_adder;

static inline bc_sim_adder bc_sim_adder_of(int arch, bc_sim_element factor) {
    int per_register = bc_sim_per_register(factor);
    if (arch >= 90)
        return (bc_sim_adder){8 * per_register, 25};
    return (bc_sim_adder){4 * per_register, per_register == 4 ? 13 : 24};
}

/* Any form and any values, one element at a time. */
void bc_sim_multiply_exactly(const bc_sim_mma *mma, uint32_t choices, int arch, const bc_sim_mma_registers *registers);
