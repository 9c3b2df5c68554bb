/* The CPU back end. It always computes in fp32. */
#pragma once

#include "graph/backend.h"

/* Uses the widest vectors that the processor has, or those that BARECUDA_CPU names: avx512, avx2 or portable.
 * `threads` may be 0, for all the cores that the process may use. */
bc_status bc_cpu_open(int threads, bc_backend **backend, bc_error *err);
