/* What the front end and the instructions that it adds agree on. */
#pragma once

#include "sim/machine/warp.h"

enum { BC_SIM_FRAME_ALIGNMENT = 16, BC_SIM_FUNCTION_SPACING = 16, BC_SIM_BULK_UNIT = 16 };

/* Functions have addresses at which there is no memory. */
static inline uint64_t bc_sim_function_address(uint64_t number) {
    return ((uint64_t)BC_SIM_SPACES << 32) + number * BC_SIM_FUNCTION_SPACING;
}

/* vprintf count, format, arguments */
bc_sim_handler bc_sim_run_printf;

/* __assertfail condition, file, line, function, size of a character */
bc_sim_handler bc_sim_run_assert;
