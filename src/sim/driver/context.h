/* The driver's state, and what every entry point does first and last. One lock guards all of it. */
#pragma once

#include "sim/card.h"
#include "sim/driver/api.h"
#include "sim/driver/queue.h"
#include "sim/isa/opcode.h"

typedef enum {
    BC_SIM_MODULE,
    BC_SIM_STREAM,
    BC_SIM_CLOSED_STREAM, /* destroyed, but its work and the moments in it live on */
    BC_SIM_EVENT,
    BC_SIM_PINNED,
    BC_SIM_CAPTURED_GRAPH,
    BC_SIM_EXECUTABLE_GRAPH,
} bc_sim_object_kind;

/* The first member of everything that the context hands out, so that a handle can be checked against the list. */
typedef struct bc_sim_object {
    bc_sim_object_kind kind;
    struct bc_sim_object *next;
} bc_sim_object;

typedef struct bc_sim_loaded_module {
    bc_sim_object object;
    bc_sim_module module;
} bc_sim_loaded_module;

/* A capture in progress. It is a part of the stream on which it began. */
typedef struct {
    bc_sim_graph *graph;
    const void *thread;
    enum { BC_SIM_CAPTURE_GLOBAL, BC_SIM_CAPTURE_THREAD_LOCAL, BC_SIM_CAPTURE_RELAXED } mode;
    bool spoilt;
} bc_sim_capture;

typedef struct bc_sim_stream {
    bc_sim_object object;
    bc_sim_queue queue;
    bool blocking; /* ordered with the legacy stream */
    bc_sim_capture own_capture;
    bc_sim_capture *capture; /* its own or one that it has joined; NULL when it is not capturing */
    bc_sim_queue *branch;    /* where that capture takes its work */
} bc_sim_stream;

typedef struct bc_sim_event {
    bc_sim_object object;
    bc_sim_moment moment;
    bc_sim_capture *capture; /* if it was last recorded in one that is still going on */
    bool captured;           /* if it was last recorded in any */
    bool timed;
    double seconds;
} bc_sim_event;

typedef struct {
    bc_sim_object object;
    uint8_t *bytes;
    size_t size;
} bc_sim_pinned;

typedef struct bc_sim_graph_handle {
    bc_sim_object object;
    bc_sim_graph *graph;
} bc_sim_graph_handle;

typedef struct bc_sim_context {
    bc_sim_card card;
    bc_sim_isa isa;
    bc_sim_device device;
    bc_sim_object *objects;
    bc_sim_stream *legacy_stream;
    int references;
} bc_sim_context;

/* One call of the API, from bc_sim_enter to bc_sim_leave. */
typedef struct {
    bc_sim_context *context;
    bc_sim_fault fault;
    bool locked;
} bc_sim_call;

typedef enum { BC_SIM_NEEDS_NOTHING, BC_SIM_NEEDS_DRIVER, BC_SIM_NEEDS_CONTEXT, BC_SIM_NEEDS_HEALTH } bc_sim_needs;

/* Takes the lock. Each need includes those before it: cuInit, a current context, no sticky fault. */
bool bc_sim_enter(bc_sim_call *call, bc_sim_needs needs);

/* Ends the call, whether or not it could enter, and gives its result. */
CUresult bc_sim_leave(bc_sim_call *call);

/* Fails the call with "invalid value" unless the condition holds. */
static inline bool bc_sim_require(bc_sim_call *call, bool condition, const char *complaint) {
    if (!condition)
        bc_sim_fail(&call->fault, BC_SIM_INVALID_VALUE, "%s", complaint);
    return condition;
}

/* Something that is different on each thread. */
const void *bc_sim_this_thread(void);

/* A zeroed object in the context's list; the object that a handle names. Both fail the call if they return NULL. */
void *bc_sim_create(bc_sim_call *call, bc_sim_object_kind kind, size_t size);
void *bc_sim_find(bc_sim_call *call, bc_sim_object_kind kind, const void *handle);
void bc_sim_destroy(bc_sim_context *context, bc_sim_object *object);

/* The stream that a handle names, NULL being the legacy one. */
bc_sim_stream *bc_sim_find_stream(bc_sim_call *call, CUstream handle);

/* Queues or captures work, and takes over what it owns even on failure. */
bool bc_sim_submit(bc_sim_call *call, bc_sim_stream *stream, bc_sim_work work);

/* These run work, and fail the call if the device has a fault. */
bool bc_sim_wait(bc_sim_call *call, bc_sim_moment moment);
bool bc_sim_wait_for_all(bc_sim_call *call);

/* Spoils the capture and fails the call. Returns false. */
bool bc_sim_spoil(bc_sim_call *call, bc_sim_capture *capture, bc_sim_result code, const char *what);

/* Refuses a call that a capture in progress forbids: always, or else as far as its mode says. */
bool bc_sim_check_no_capture(bc_sim_call *call, bool always, const char *what);

/* Marks the graphs that refer to host memory in this range, which is about to be freed. */
void bc_sim_retire_graphs(bc_sim_context *context, const void *start, size_t size);
