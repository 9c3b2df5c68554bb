/* Work that has been asked for, and the order that the program has given it.
 *
 * Each stream has a track. Each piece of work carries a clock of all that surely comes before it: earlier work on its
 * track, what the track has waited for, and what the host had waited for when it asked. Two pieces that touch the same
 * bytes while neither's clock holds the other are a race, whichever of them happens to run first here.
 *
 * Nothing runs until the host waits. */
#pragma once

#include "sim/driver/history.h"
#include "sim/driver/watch.h"

typedef struct {
    bc_sim_work work;
    bc_sim_clock after;
    uint64_t serial; /* among all tracks */
} bc_sim_queued;

typedef struct {
    char name[40]; /* "stream 3" */
    bc_sim_context *context;
    bool open;     /* its stream exists */
    bool blocking; /* ordered with its context's legacy stream */
    bc_sim_queued *queue;
    size_t count, next;
    bc_sim_clock clock; /* the moment at which it will be idle */
    bc_sim_history history;
} bc_sim_track;

typedef struct {
    bc_sim_track *tracks;
    size_t count;
    uint64_t serial;
    bc_sim_clock done;  /* what has run */
    bc_sim_clock known; /* what the host has waited for */
    bc_sim_watches watches;
} bc_sim_timeline;

/* Gives the number of an open track that holds nothing. */
bool bc_sim_timeline_open(bc_sim_timeline *timeline, bc_sim_context *context, size_t *track, bc_sim_fault *fault);

/* Takes over what the work owns, even on failure. */
bool bc_sim_timeline_push(bc_sim_timeline *timeline, size_t track, bc_sim_work work, bc_sim_fault *fault);

/* Runs the work before a moment without the host's knowing. What goes wrong in the work is its context's fault; `fault`
 * is only for the host's running out of memory. */
bool bc_sim_timeline_run(bc_sim_timeline *timeline, const bc_sim_clock *moment, bc_sim_fault *fault);

/* The same, after which the host knows. */
bool bc_sim_timeline_wait(bc_sim_timeline *timeline, const bc_sim_clock *moment, bc_sim_fault *fault);

/* Lets go of a context whose work the host has waited for. */
void bc_sim_timeline_leave(bc_sim_timeline *timeline, const bc_sim_context *context);
