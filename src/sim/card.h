/* The cards that the simulator can stand in for. */
#pragma once

#include "sim/fault.h"

#include <stdint.h>

/* Limits that every card shares. */
enum {
    BC_SIM_MAX_THREADS = 1024,
    BC_SIM_MAX_BLOCK_Z = 64,
    BC_SIM_MAX_GRID_YZ = 65535,
    BC_SIM_SHARED_WITHOUT_OPT_IN = 49152,
    BC_SIM_MAX_PARAM_BYTES = 4096,
};

typedef struct {
    const char *name;
    int arch; /* 86 for sm_86 */
    int sm_count;
    int shared_per_block; /* after opting in */
    int shared_per_sm;
    int threads_per_sm;
    int blocks_per_sm;
    int l2_bytes;
    int clock_khz;
    int memory_clock_khz;
    int bus_bits;
    uint64_t memory_bytes;
} bc_sim_card;

/* The card that BARECUDA_SIM_ARCH and BARECUDA_SIM_MEMORY describe. */
bool bc_sim_card_from_environment(bc_sim_card *card, bc_sim_fault *fault);

/* Looks up a CUdevice_attribute by its number. */
bool bc_sim_card_attribute(const bc_sim_card *card, int attribute, int *value, bc_sim_fault *fault);
