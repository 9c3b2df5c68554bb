/* The instructions that this folder runs. */
#include "sim/isa/opcode.h"

extern const bc_sim_opcode bc_sim_control_opcodes[], bc_sim_barrier_opcodes[], bc_sim_collective_opcodes[],
    bc_sim_atomic_opcodes[], bc_sim_mbarrier_opcodes[];

const bc_sim_opcode *const bc_sim_machine_tables[] = {bc_sim_control_opcodes,    bc_sim_barrier_opcodes,
                                                      bc_sim_collective_opcodes, bc_sim_atomic_opcodes,
                                                      bc_sim_mbarrier_opcodes,   NULL};
