/* The products that convolutions are made of, on the host's vector unit. */
#pragma once

#include "sim/simd/lanes.h"
#include "sim/tensor/product.h"

/* Gives the bits that bc_sim_multiply_exactly() would, or with `plain_sums` those of ordinary f32 additions in the
 * order of k, which cost a third as much. Returns false, having written nothing, unless the factors are tf32, f16 or
 * bf16, the sums are f32, and for the former no value is near the ends of f32's range. */
bool BC_SIM_VARIANT(bc_sim_multiply_vectors)(const bc_sim_mma *mma, int arch, bool plain_sums,
                                             const bc_sim_mma_registers *registers);
