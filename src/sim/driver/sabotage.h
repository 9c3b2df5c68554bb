/* Failures on request: BARECUDA_SIM_FAULT=cuMemAlloc:3:2 makes that function's third call return error 2. */
#pragma once

#include "sim/fault.h"

#include <stdint.h>

typedef struct {
    char function[64]; /* without its suffixes */
    int calls, failing_call, code;
} bc_sim_planned_failure;

typedef struct {
    char *setting; /* as it was last read */
    bc_sim_planned_failure *failures;
    size_t count;
} bc_sim_sabotage;

/* Reads the variable. Calls are counted afresh only if it has changed. */
bool bc_sim_sabotage_read(bc_sim_sabotage *sabotage, bc_sim_fault *fault);

/* Counts a call, and fails if it is one of those that should. */
bool bc_sim_sabotage_spares(bc_sim_sabotage *sabotage, const char *function, bc_sim_fault *fault);
