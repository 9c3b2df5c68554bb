/* Passing each launch's counters on: to a listener, to cuSimLastCounters, and to the log of BARECUDA_SIM_COUNTERS. */
#pragma once

#include "sim/driver/extras.h"
#include "sim/machine/launch.h"

#include <stdio.h>

typedef struct {
    FILE *log; /* NULL if none is wanted */
    bool as_json;
    bc_sim_launch_listener *listener;
    void *user;
    uint64_t launches;
    bc_sim_counters last;
} bc_sim_profile;

/* Opens the log that the environment asks for, in place of any earlier one. */
bool bc_sim_profile_open(bc_sim_profile *profile, bc_sim_fault *fault);

void bc_sim_profile_add(bc_sim_profile *profile, const bc_sim_launch *launch, const bc_sim_counters *counters);
