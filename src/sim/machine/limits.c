/* The limits that a card puts on a launch. */
#include "sim/machine/grid.h"

#include <inttypes.h>
#include <string.h>

static bool check_resources(const bc_sim_launch *launch, bc_sim_fault *fault) {
    const bc_sim_kernel *kernel = launch->kernel;
    uint32_t threads = bc_sim_block_threads(launch), most = bc_sim_threads_for_registers(kernel->registers);
    if (threads > most)
        return bc_sim_fail(fault, BC_SIM_LAUNCH_OUT_OF_RESOURCES,
                           "kernel %s: %u threads of %u registers each do not fit in a block's %d registers; launch at "
                           "most %u threads, or add __launch_bounds__",
                           kernel->name, threads, kernel->registers, BC_SIM_REGISTERS_PER_SM, most);
    if (!launch->cooperative)
        return true;
    uint64_t room =
        (uint64_t)launch->card->sm_count * bc_sim_occupancy(launch->card, kernel, threads, launch->dynamic_shared);
    return bc_sim_grid_blocks(launch) <= room ||
           bc_sim_fail(fault, BC_SIM_COOPERATIVE_LAUNCH_TOO_LARGE,
                       "kernel %s: a cooperative launch of %" PRIu64
                       " blocks needs them all resident, and the card holds %" PRIu64,
                       kernel->name, bc_sim_grid_blocks(launch), room);
}

bool bc_sim_launch_check(const bc_sim_launch *launch, bc_sim_fault *fault) {
    const bc_sim_kernel *kernel = launch->kernel;
    const uint32_t *grid = launch->grid, *block = launch->block, *required = kernel->required_block;
    if (!grid[0] || !grid[1] || !grid[2] || grid[0] > INT32_MAX || grid[1] > BC_SIM_MAX_GRID_YZ ||
        grid[2] > BC_SIM_MAX_GRID_YZ)
        return bc_sim_fail(fault, BC_SIM_INVALID_VALUE,
                           "kernel %s: the grid (%u, %u, %u) must be from (1, 1, 1) to (%d, %d, %d)", kernel->name,
                           grid[0], grid[1], grid[2], INT32_MAX, BC_SIM_MAX_GRID_YZ, BC_SIM_MAX_GRID_YZ);
    double threads = (double)block[0] * block[1] * block[2];
    if (threads == 0 || threads > kernel->max_threads || block[2] > BC_SIM_MAX_BLOCK_Z)
        return bc_sim_fail(fault, BC_SIM_INVALID_VALUE,
                           "kernel %s: the block (%u, %u, %u) must have 1 to %u threads, at most %d along z",
                           kernel->name, block[0], block[1], block[2], kernel->max_threads, BC_SIM_MAX_BLOCK_Z);
    if (required[0] && memcmp(required, block, sizeof launch->block) != 0)
        return bc_sim_fail(fault, BC_SIM_INVALID_VALUE, "kernel %s: the block (%u, %u, %u) must be (%u, %u, %u)",
                           kernel->name, block[0], block[1], block[2], required[0], required[1], required[2]);
    if (launch->dynamic_shared > kernel->max_dynamic_shared)
        return bc_sim_fail(fault, BC_SIM_INVALID_VALUE,
                           "kernel %s: %u bytes of dynamic shared memory exceed its limit of %u, which "
                           "cuFuncSetAttribute can raise",
                           kernel->name, launch->dynamic_shared, kernel->max_dynamic_shared);
    return check_resources(launch, fault);
}
