/* The team of threads behind bc_parallel.
 *
 * A waiting thread spins briefly and then sleeps. GCC's OpenMP runtime spins for milliseconds, and offers a program no
 * way to change that: once other programs want a core, a barrier can cost a whole time slice, because the thread
 * that everyone waits for cannot get the core that a waiter is spinning on. */
#include "base/thread.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/system.h"

enum { MAX_THREADS = 1024, CACHE_LINE = 64 };
static const double SPIN_SECONDS = 50e-6; /* about what it costs to fall asleep and be woken */

/* A counter that threads wait on. */
typedef struct {
    _Alignas(CACHE_LINE) atomic_uint openings;
    atomic_int sleepers;
    bc_monitor *monitor;
} gate;

static struct {
    gate starts[MAX_THREADS]; /* one per helper, so that a small job wakes nobody else; 0 is the caller's */
    gate barrier;
    _Alignas(CACHE_LINE) atomic_int arrived;
    void (*job)(void *context, bc_worker worker);
    void *context;
    int workers, helpers;
} team;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int workers_in_my_job;

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

static void await_opening(gate *g, unsigned seen) {
    for (double until = bc_seconds() + SPIN_SECONDS; bc_seconds() < until; relax())
        if (g->openings != seen)
            return;
    bc_monitor_enter(g->monitor);
    g->sleepers++; /* before the last look, so that the opener either is seen or sees us */
    while (g->openings == seen)
        bc_monitor_wait(g->monitor);
    g->sleepers--;
    bc_monitor_leave(g->monitor);
}

static void open_gate(gate *g) {
    g->openings++;
    if (g->sleepers == 0)
        return;
    bc_monitor_enter(g->monitor); /* whoever counts as a sleeper has reached the wait once we get in */
    bc_monitor_leave(g->monitor);
    bc_monitor_notify(g->monitor);
}

void bc_barrier(void) {
    if (workers_in_my_job <= 1)
        return;
    unsigned seen = team.barrier.openings;
    if (++team.arrived < workers_in_my_job) {
        await_opening(&team.barrier, seen);
        return;
    }
    team.arrived = 0;
    open_gate(&team.barrier);
}

static void work(int index) {
    workers_in_my_job = team.workers;
    team.job(team.context, (bc_worker){index, workers_in_my_job});
    bc_barrier();
    workers_in_my_job = 0;
}

/* Helpers last as long as the process. */
static void *help(void *start) {
    for (unsigned jobs = 0;; jobs++) {
        await_opening(start, jobs);
        work((int)((gate *)start - team.starts));
    }
    return NULL;
}

static bool has_monitor(gate *g) {
    if (!g->monitor)
        g->monitor = bc_monitor_create();
    return g->monitor != NULL;
}

/* If the system refuses a thread the team stays smaller, which changes no result. */
static bool hire_helper(void) {
    gate *start = &team.starts[team.helpers + 1];
    pthread_t thread;
    if (!has_monitor(&team.barrier) || !has_monitor(start) || pthread_create(&thread, NULL, help, start) != 0)
        return false;
    pthread_detach(thread);
    return true;
}

void bc_parallel(int threads, void (*job)(void *context, bc_worker worker), void *context) {
    pthread_mutex_lock(&turn);
    while (team.helpers + 1 < bc_min(threads, MAX_THREADS) && hire_helper())
        team.helpers++;
    team.job = job;
    team.context = context;
    team.workers = (int)bc_max(1, bc_min(threads, team.helpers + 1));
    for (int index = 1; index < team.workers; index++)
        open_gate(&team.starts[index]);
    work(0);
    pthread_mutex_unlock(&turn);
}
