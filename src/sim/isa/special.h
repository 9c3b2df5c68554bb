/* The special registers that have no slot, and are worked out when a kernel reads them. */
#pragma once

#include "sim/program.h"

typedef struct {
    const char *name;
    uint64_t (*value)(const bc_sim_warp *warp, int lane, int argument);
    int argument;
    int arch; /* the first to have it, if that is later than sm_75 */
} bc_sim_special_register;

/* Up to one that has no name. */
extern const bc_sim_special_register bc_sim_special_registers[];
