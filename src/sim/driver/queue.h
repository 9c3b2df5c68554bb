/* Work that has been asked for and not yet done.
 *
 * Nothing runs until the host waits for it, and then only what it waits for, so a missing wait shows as stale data.
 * A stream is a queue. A graph is a queue for each stream that took part in its capture, kept to be run again. */
#pragma once

#include "sim/driver/profile.h"

typedef struct bc_sim_queue bc_sim_queue;
typedef struct bc_sim_graph bc_sim_graph;

/* The moment at which a queue has done its first `position` items. With no queue, it has always passed. */
typedef struct {
    bc_sim_queue *queue;
    uint64_t position;
} bc_sim_moment;

/* One end of a copy: host memory, or else a device address. */
typedef struct {
    void *host;
    uint64_t device;
} bc_sim_pointer;

typedef struct {
    enum { BC_SIM_KERNEL, BC_SIM_COPY, BC_SIM_FILL, BC_SIM_WAIT, BC_SIM_STAMP, BC_SIM_GRAPH } kind;
    void *owned; /* freed with the work: a kernel's parameters, or a staged copy of pageable memory */
    bc_sim_launch launch;
    bc_sim_pointer to, from;
    size_t bytes;
    uint32_t pattern; /* of a fill, repeated to four bytes */
    bc_sim_moment awaited;
    double *seconds;     /* where a stamp writes the time, or NULL if that is no longer wanted */
    bc_sim_graph *graph; /* holds a reference */
} bc_sim_work;

struct bc_sim_queue {
    bc_sim_work *items;
    size_t count, done;
    uint64_t dropped; /* finished items that are no longer in the array */
    bool replayed;    /* belongs to a graph, so keeps its items */
    bool polled;      /* a query has found it busy since it last did any work */
};

enum { BC_SIM_MAX_BRANCHES = 32 };

struct bc_sim_graph {
    bc_sim_queue branches[BC_SIM_MAX_BRANCHES]; /* the first is that of the stream which began the capture */
    int branch_count;
    int references;
    bool stale; /* a module or a pinned buffer that it uses is gone */
};

/* What work needs in order to run. */
typedef struct {
    bc_sim_memory memory;
    int threads;
    bc_sim_profile *profile;
    bc_sim_fault fault; /* once set, nothing more runs */
} bc_sim_device;

static inline bc_sim_moment bc_sim_queue_end(bc_sim_queue *queue) {
    return (bc_sim_moment){queue, queue->dropped + queue->count};
}

static inline bool bc_sim_has_passed(bc_sim_moment moment) {
    return !moment.queue || moment.queue->dropped + moment.queue->done >= moment.position;
}

/* Takes over what the work owns, even on failure. */
bool bc_sim_queue_push(bc_sim_queue *queue, bc_sim_work work, bc_sim_fault *fault);
void bc_sim_work_release(bc_sim_work *work);

/* Drops all items, done or not. */
void bc_sim_queue_clear(bc_sim_queue *queue);

/* Runs the work that the moment depends on. False if the device has a fault. */
bool bc_sim_run_until(bc_sim_device *device, bc_sim_moment moment);

/* The host's bytes at one end of a copy or fill. NULL, with the fault set, unless one allocation holds them all. */
uint8_t *bc_sim_bytes_at(const bc_sim_device *device, bc_sim_pointer pointer, size_t bytes, bc_sim_result code,
                         bc_sim_fault *fault);

/* Whether the first branch waits, directly or not, for all the work of the others. */
bool bc_sim_graph_is_joined(bc_sim_graph *graph);
void bc_sim_graph_release(bc_sim_graph *graph);
