/* Threads: a team that shares one job, and single background threads. */
#pragma once

#include "base/error.h"

typedef struct {
    int index, count;
} bc_worker;

/* Runs `job` on up to `threads` workers, the caller among them, and returns when all have finished.
 * There is one team: calls from several threads take turns, and a job cannot start another. */
void bc_parallel(int threads, void (*job)(void *context, bc_worker worker), void *context);

/* Inside a job: waits for every worker, and shows each what the others wrote. */
void bc_barrier(void);

typedef struct {
    int64_t begin, end;
} bc_range;

/* This worker's even share of `items`. */
BC_INLINE bc_range bc_share(bc_worker worker, int64_t items) {
    return (bc_range){items * worker.index / worker.count, items * (worker.index + 1) / worker.count};
}

typedef struct bc_thread bc_thread;

bc_status bc_thread_start(void (*run)(void *context), void *context, bc_thread **thread, bc_error *err);
void bc_thread_join(bc_thread *thread); /* frees it; accepts NULL */

/* A lock with one condition. */
typedef struct bc_monitor bc_monitor;

bc_monitor *bc_monitor_create(void); /* NULL when memory runs out */
void bc_monitor_destroy(bc_monitor *monitor);
void bc_monitor_enter(bc_monitor *monitor);
void bc_monitor_leave(bc_monitor *monitor);
void bc_monitor_wait(bc_monitor *monitor);   /* call inside, in a loop: it may wake early */
void bc_monitor_notify(bc_monitor *monitor); /* wakes every waiter */
