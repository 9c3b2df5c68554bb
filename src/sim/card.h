/* The cards that the simulator can stand in for. */
#pragma once

#include "sim/fault.h"
#include "sim/program.h"

#include <stdint.h>

/* Limits that every card shares. */
enum {
    BC_SIM_MAX_THREADS = 1024,
    BC_SIM_MAX_BLOCK_Z = 64,
    BC_SIM_MAX_GRID_YZ = 65535,
    BC_SIM_SHARED_WITHOUT_OPT_IN = 49152,
    BC_SIM_MAX_PARAM_BYTES = 32764,
    BC_SIM_CONSTANT_BYTES = 65536,
    BC_SIM_REGISTERS_PER_SM = 65536, /* and per block */
    BC_SIM_REGISTERS_PER_THREAD = 255,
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

/* The card for a name such as "sm_86", or NULL. With no name, the default one. */
const bc_sim_card *bc_sim_card_named(const char *name);

/* The shared memory that the driver takes from each block. */
int bc_sim_reserved_shared(const bc_sim_card *card);

/* The largest block whose registers fit. A count of 0, for unknown, sets no limit. */
uint32_t bc_sim_threads_for_registers(uint32_t registers);

/* How many blocks of `threads` threads one SM holds at once. Zero if it cannot hold one. */
uint32_t bc_sim_occupancy(const bc_sim_card *card, const bc_sim_kernel *kernel, uint32_t threads,
                          uint32_t dynamic_shared);
