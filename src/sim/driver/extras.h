/* What the library exports beyond NVIDIA's driver API. Programs that use cuda.h may include this beside it. */
#pragma once

#include "sim/machine/counters.h"

#include <stddef.h>

/* A launch that has run. */
typedef struct {
    const char *kernel;
    uint32_t grid[3], block[3];
    uint32_t shared_bytes; /* static and dynamic */
    uint32_t registers;    /* of a thread; 0 if unknown */
    bc_sim_counters counters;
} bc_sim_launch_record;

typedef void bc_sim_launch_listener(void *user, const bc_sim_launch_record *launch);

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The details of the sticky fault or, without one, of the last call on this thread that failed. Empty if none has. */
const char *cuSimLastError(void);

/* Unless `quiet`, failures are also printed on stderr. */
void cuSimSetQuiet(int quiet);

/* How many host threads run blocks. Zero or less means all the cores that the process may use. */
void cuSimSetThreads(int threads);

/* The first `bytes` of the counters of the last launch that ran. Synchronize first: work runs when it is waited for. */
int cuSimLastCounters(bc_sim_counters *counters, size_t bytes);

/* In stream order, poisons device memory and makes it count as unwritten again. A capture takes it as a node. */
int cuSimForget(uint64_t address, size_t bytes, void *stream);

/* The name of a field of bc_sim_counters; NULL past the last. */
const char *cuSimCounterName(int index);

/* Has `listener` called after every launch that runs, those in graphs too. It may not call the driver. NULL stops. */
void cuSimOnLaunch(bc_sim_launch_listener *listener, void *user);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
