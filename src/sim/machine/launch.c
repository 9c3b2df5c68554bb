#include "sim/machine/launch.h"

#include "base/memory.h"
#include "base/processor.h"
#include "base/thread.h"
#include "sim/card.h"
#include "sim/machine/warp.h"

#include <fenv.h>
#include <stdatomic.h>
#include <string.h>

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
    return true;
}

typedef struct {
    bc_sim_block block;
    uint64_t failed_at; /* the number of the block, if its fault is set */
} worker_state;

typedef struct {
    const bc_sim_launch *launch;
    const bc_sim_memory *memory;
    worker_state *workers;
    uint64_t block_count;
    uint64_t batch;
    _Atomic uint64_t next_block;
} job;

/* Blocks are taken in order and always finished, so the first faulty block is found whatever the timing. */
static bool run_blocks(job *shared, worker_state *own) {
    for (;;) {
        uint64_t first = atomic_fetch_add(&shared->next_block, shared->batch);
        for (uint64_t number = first; number < first + shared->batch; number++) {
            if (number >= shared->block_count)
                return true;
            own->failed_at = number;
            if (!bc_sim_block_run(&own->block, number))
                return false;
        }
    }
}

static void work(void *context, bc_worker worker) {
    job *shared = context;
    worker_state *own = &shared->workers[worker.index];
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    bc_flush_denormals(false);
    if (!bc_sim_block_open(&own->block, shared->launch, shared->memory) || !run_blocks(shared, own))
        atomic_store(&shared->next_block, shared->block_count);
    bc_sim_block_close(&own->block);
    fesetenv(&callers);
}

void bc_sim_report_free(bc_sim_report *report) {
    for (int use = 0; use < BC_SIM_USES; use++)
        bc_free(report->footprint[use].items);
    bc_free(report->text);
    *report = (bc_sim_report){0};
}

bool bc_sim_launch_run(const bc_sim_launch *launch, const bc_sim_memory *memory, int threads, bc_sim_fault *fault) {
    bc_sim_report report;
    bool ok = bc_sim_run_grid(launch, memory, threads, &report, fault);
    bc_sim_report_free(&report);
    return ok;
}

bool bc_sim_run_grid(const bc_sim_launch *launch, const bc_sim_memory *memory, int threads, bc_sim_report *report,
                     bc_sim_fault *fault) {
    *report = (bc_sim_report){0};
    job shared = {launch, memory, .block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2]};
    threads = (int)bc_min(threads, (int64_t)shared.block_count);
    shared.batch = shared.block_count / (64 * (uint64_t)threads) + 1;
    shared.workers = bc_sim_new((size_t)threads, sizeof *shared.workers, fault);
    if (!shared.workers)
        return false;
    bc_parallel(threads, work, &shared);

    const worker_state *first = NULL;
    for (const worker_state *worker = shared.workers; worker < shared.workers + threads; worker++)
        if (worker->block.fault.code && (!first || worker->failed_at < first->failed_at))
            first = worker;
    bool ok = !first;
    if (first)
        *fault = first->block.fault;
    for (int i = 0; i < threads; i++)
        bc_buffer_free(&shared.workers[i].block.text);
    bc_free(shared.workers);
    return ok;
}
