/* A piece of work that a stream or a graph holds, and how it is done. */
#pragma once

#include "sim/driver/touch.h"
#include "sim/driver/types.h"

typedef struct bc_sim_context bc_sim_context;
typedef struct bc_sim_dag bc_sim_dag;

/* One end of a copy or fill: rows that lie `pitch` apart, in layers that lie `layer_pitch` apart. */
typedef struct {
    uint64_t address, pitch, layer_pitch;
    bool pageable; /* host memory that the driver knows nothing of */
} bc_sim_end;

typedef enum {
    BC_SIM_NO_WORK,
    BC_SIM_KERNEL,
    BC_SIM_COPY,
    BC_SIM_FILL,
    BC_SIM_FORGET, /* poisons bytes, and makes them unwritten */
    BC_SIM_FREE,
    BC_SIM_HOST_CALL,
    BC_SIM_STAMP, /* gives an event its time */
    BC_SIM_SUBGRAPH,
} bc_sim_work_kind;

typedef struct {
    bc_sim_work_kind kind;
    const char *origin; /* the function that asked for it */
    void *owned;        /* freed with the work: a kernel's parameters, or a staged copy of pageable memory */
    void *handle;       /* the kernel's function, the stamp's event, or the callback's stream */
    bc_sim_launch launch;
    bc_sim_end to, from;
    uint64_t width, height, depth; /* bytes, rows and layers */
    uint32_t pattern;              /* of a fill, repeated to four bytes; of a stamp, the number of its record */
    CUhostFn *host_function;
    CUstreamCallback *callback;
    void *user;
    bc_sim_dag *dag; /* holds a reference */
} bc_sim_work;

/* Work on `bytes` of memory in a row. */
static inline bc_sim_work bc_sim_work_on(bc_sim_work_kind kind, uint64_t address, uint64_t bytes) {
    return (bc_sim_work){kind, .to.address = address, .width = bytes, .height = 1, .depth = 1};
}

bool bc_sim_work_clone(bc_sim_work *clone, const bc_sim_work *work, bc_sim_fault *fault);
void bc_sim_work_release(bc_sim_work *work);

/* Where a row starts, counting through all layers. */
static inline uint64_t bc_sim_row(const bc_sim_work *work, const bc_sim_end *end, uint64_t row) {
    return end->address + row / work->height * end->layer_pitch + row % work->height * end->pitch;
}

bool bc_sim_end_ranges(const bc_sim_work *work, const bc_sim_end *end, bc_sim_ranges *ranges, bc_sim_fault *fault);

/* Where the host keeps the end's first byte. NULL, with the fault set, unless one allocation holds all of the end. */
uint8_t *bc_sim_end_bytes(const bc_sim_work *work, const bc_sim_end *end, bc_sim_result code, bc_sim_fault *fault);

/* Whether the host could tell that the work had run: it calls the host, or copies to it. */
bool bc_sim_work_reaches_host(const bc_sim_work *work);

/* Calls the host function or callback, which may not call the driver meanwhile. */
void bc_sim_call_host(const bc_sim_work *work);

/* Does the work and, if the checks are on, adds what it touched to `trace`. A failure is the context's fault. */
bool bc_sim_work_run(const bc_sim_work *work, bc_sim_context *context, bc_sim_touches *trace);
