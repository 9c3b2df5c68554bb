/* The instructions that this folder runs. */
#include "sim/simd/lanes.h"

extern const bc_sim_opcode BC_SIM_VARIANT(bc_sim_mma_opcodes)[], BC_SIM_VARIANT(bc_sim_matrix_copy_opcodes)[],
    BC_SIM_VARIANT(bc_sim_tile_opcodes)[];

const bc_sim_opcode *const BC_SIM_VARIANT(bc_sim_tensor_tables)[] = {BC_SIM_VARIANT(bc_sim_mma_opcodes),
                                                                     BC_SIM_VARIANT(bc_sim_matrix_copy_opcodes),
                                                                     BC_SIM_VARIANT(bc_sim_tile_opcodes), NULL};
