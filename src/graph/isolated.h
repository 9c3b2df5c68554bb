/* The checking memory plan, for tests. An arena hides a kernel that overruns a tensor or reads a dead one. Here every
 * tensor has an allocation of its own, of its exact size, and is poison whenever it is not alive. Weights, gradients
 * and the other lasting tensors stay in their flat regions, and each op works on copies of its part of them. */
#pragma once

#include "graph/backend.h"
#include "ops/program.h"

typedef struct bc_isolated bc_isolated;

/* Takes the place of bc_compile, and needs no arena. Call bc_isolated_free afterwards, even on failure. */
bc_status bc_isolate(bc_program *program, bc_backend *backend, const bc_address regions[BC_REGION_COUNT],
                     bc_isolated **isolated, bc_error *err);

bc_status bc_isolated_run(bc_isolated *isolated, bc_error *err);
void bc_isolated_free(bc_isolated *isolated); /* accepts NULL */
