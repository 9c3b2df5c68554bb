/* The instructions that this folder runs. */
#include "sim/isa/opcode.h"

extern const bc_sim_opcode bc_sim_control_opcodes[], bc_sim_atomic_opcodes[];

const bc_sim_opcode *const bc_sim_machine_tables[] = {bc_sim_control_opcodes, bc_sim_atomic_opcodes, NULL};
