#include "sim/driver/call.h"

#include "base/processor.h"

#include <string.h>

const char *cuSimLastError(void) {
    bc_sim_call call;
    if (bc_sim_lock(&call) && !bc_sim_check_health(&call))
        bc_sim_thread.last_fault = call.fault;
    bc_sim_unlock(&call);
    return bc_sim_thread.last_fault.message;
}

void cuSimSetQuiet(int quiet) {
    bc_sim_call call;
    if (bc_sim_lock(&call))
        bc_sim.quiet = quiet;
    bc_sim_unlock(&call);
}

void cuSimSetThreads(int threads) {
    bc_sim_call call;
    if (bc_sim_lock(&call))
        bc_sim.threads = threads > 0 ? threads : bc_processor_cores();
    bc_sim_unlock(&call);
}

void cuSimOnLaunch(bc_sim_launch_listener *listener, void *user) {
    bc_sim_call call;
    if (bc_sim_lock(&call)) {
        bc_sim.profile.listener = listener;
        bc_sim.profile.user = user;
    }
    bc_sim_unlock(&call);
}

static bool give_counters(bc_sim_call *call, bc_sim_counters *counters, size_t bytes) {
    if (!bc_sim.profile.launches)
        return BC_SIM_REFUSE(call, ILLEGAL_STATE, "no launch has run; synchronize first");
    return bc_sim_given(call, counters) &&
           bc_sim_require(call, bytes <= sizeof *counters, "this library has fewer counters than were asked for") &&
           memcpy(counters, &bc_sim.profile.last, bytes);
}

int cuSimLastCounters(bc_sim_counters *counters, size_t bytes) {
    BC_SIM_CALL(NOTHING, give_counters(call, counters, bytes));
}
