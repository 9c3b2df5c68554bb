/* A function's control flow, and what is worked out from it. */
#pragma once

#include "sim/fault.h"
#include "sim/program.h"

/* A basic block: instructions that are entered only at the first and left only after the last. */
typedef struct {
    uint32_t begin, end;
} bc_sim_stretch;

/* A function's registers are numbered from `first` up to `end`, and are to be given slots from `first_slot` on. */
typedef struct {
    uint32_t first, end, first_slot;
} bc_sim_registers;

/* Instructions are numbered within the function here. */
typedef struct {
    bc_sim_kernel *kernel;
    bc_sim_instruction *code;
    uint32_t length;
    bc_sim_stretch *stretches;
    uint32_t count;
    uint32_t *stretch_at; /* by instruction */
} bc_sim_flow;

uint32_t bc_sim_successor_count(const bc_sim_flow *flow, uint32_t stretch);
uint32_t bc_sim_successor(const bc_sim_flow *flow, uint32_t stretch, uint32_t which);

/* PTX names thousands of registers and has few of them in use at a time. This gives those whose lives do not overlap
 * the same slot, so that a warp fits in the host's cache, and lists the ones that may be read unwritten. */
bool bc_sim_share_slots(const bc_sim_flow *flow, bc_sim_registers registers, uint32_t *slot_end, bc_sim_fault *fault);

/* Ranks the instructions, from 0, and shares the slots of a freshly parsed function. It is the kernel's code from
 * `begin` on, and ends with an exit. */
bool bc_sim_analyze(bc_sim_kernel *kernel, uint32_t begin, bc_sim_registers registers, uint32_t *slot_end,
                    bc_sim_fault *fault);
