/* A kernel's control flow, and what is worked out from it. */
#pragma once

#include "sim/fault.h"
#include "sim/program.h"

/* A basic block: instructions that are entered only at the first and left only after the last. */
typedef struct {
    uint32_t begin, end;
} bc_sim_stretch;

typedef struct {
    bc_sim_kernel *kernel;
    bc_sim_stretch *stretches;
    uint32_t count;
    uint32_t *stretch_at; /* by instruction */
} bc_sim_flow;

uint32_t bc_sim_successor_count(const bc_sim_flow *flow, uint32_t stretch);
uint32_t bc_sim_successor(const bc_sim_flow *flow, uint32_t stretch, uint32_t which);

/* PTX names thousands of registers and has few of them in use at a time. This gives those whose lives do not overlap
 * the same slot, so that a warp fits in the host's cache, and lists the ones that may be read unwritten. */
bool bc_sim_share_slots(const bc_sim_flow *flow, bc_sim_fault *fault);

/* Ranks the instructions and shares the slots of a freshly parsed kernel, whose last instruction is an exit. */
bool bc_sim_analyze(bc_sim_kernel *kernel, bc_sim_fault *fault);
