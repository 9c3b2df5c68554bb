/* One kernel launch: its limits, and its blocks spread over the host's cores. */
#pragma once

#include "sim/card.h"
#include "sim/fault.h"
#include "sim/machine/counters.h"
#include "sim/machine/memory.h"
#include "sim/program.h"

typedef struct {
    const bc_sim_kernel *kernel;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t dynamic_shared;
    uint8_t *params; /* laid out as the kernel declares them */
    const bc_sim_card *card;
    bool cooperative;        /* all blocks are resident at once, so they may wait for each other */
    uint64_t grid_workspace; /* the address of the 8 bytes that grid.sync() uses, in a cooperative launch */
    uint32_t stack_limit;    /* of each thread on a card; 0 for the default */
} bc_sim_launch;

/* Global addresses from `begin` up to `end`. */
typedef struct {
    uint64_t begin, end;
} bc_sim_range;

/* Sorted, with no two touching. */
typedef struct {
    bc_sim_range *items;
    size_t count;
} bc_sim_ranges;

/* What a launch did. After a fault only the text means anything. */
typedef struct {
    bc_sim_counters counters;
    bc_sim_ranges footprint[BC_SIM_USES]; /* the exact bytes of global memory, by use; empty unless it is checked */
    char *text;                           /* from printf, in the order of the blocks; NULL if there is none */
    size_t text_length;
} bc_sim_report;

void bc_sim_report_free(bc_sim_report *report);

/* Refuses a launch that a card would refuse. */
bool bc_sim_launch_check(const bc_sim_launch *launch, bc_sim_fault *fault);

/* Runs every block, on at most `threads` host threads. If several blocks fault, the first of the grid is reported.
 * The caller frees the report, whatever the outcome. */
bool bc_sim_run_grid(const bc_sim_launch *launch, const bc_sim_memory *memory, int threads, bc_sim_report *report,
                     bc_sim_fault *fault);
