/* One kernel launch: its limits, and its blocks spread over the host's cores. */
#pragma once

#include "sim/fault.h"
#include "sim/machine/memory.h"
#include "sim/program.h"

typedef struct {
    const bc_sim_kernel *kernel;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t dynamic_shared;
    uint8_t *params; /* laid out as the kernel declares them */
} bc_sim_launch;

/* Refuses a launch that a card would refuse. */
bool bc_sim_launch_check(const bc_sim_launch *launch, bc_sim_fault *fault);

/* Runs every block, on at most `threads` host threads. If several blocks fault, the first of the grid is reported. */
bool bc_sim_launch_run(const bc_sim_launch *launch, const bc_sim_memory *memory, int threads, bc_sim_fault *fault);
