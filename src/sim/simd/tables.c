/* The instructions that this folder runs. */
#include "sim/simd/lanes.h"

extern const bc_sim_opcode BC_SIM_VARIANT(bc_sim_access_opcodes)[], BC_SIM_VARIANT(bc_sim_async_opcodes)[];

const bc_sim_opcode *const BC_SIM_VARIANT(bc_sim_simd_tables)[] = {BC_SIM_VARIANT(bc_sim_access_opcodes),
                                                                   BC_SIM_VARIANT(bc_sim_async_opcodes), NULL};
