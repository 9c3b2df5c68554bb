/* Timing whole training steps, the batch's upload included, on random data. */
#pragma once

#include "model/model.h"

typedef struct {
    int64_t steps;
    double median_seconds, fastest_seconds, slowest_seconds; /* per step; NaN on the simulator */
    int64_t peak_bytes;
    int launches;
} bc_benchmark;

/* With `steps` 0, it runs for about two seconds. */
bc_status bc_run_benchmark(const bc_definition *definition, bc_backend *backend, int64_t steps,
                           const bc_warnings *warnings, bc_benchmark *result, bc_error *err);
