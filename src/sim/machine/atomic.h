/* What atomics share with redux and mbarrier. */
#pragma once

#include "sim/machine/address.h"

/* Each combines its first two inputs, which are integers. The last is .and, .or or .xor. */
bc_sim_formula bc_sim_combine_add, bc_sim_combine_min, bc_sim_combine_max, bc_sim_combine_bits;

/* Finds and checks the bytes of an instruction whose address follows its outputs. A plain write gives its `data`. */
bool bc_sim_locate_atomic(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, bc_sim_use use,
                          uint32_t bytes, const void *data, uint8_t **where);
