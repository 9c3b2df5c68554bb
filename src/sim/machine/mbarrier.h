/* What cp.async needs of an mbarrier. */
#pragma once

#include "sim/machine/warp.h"

/* Each lane arrives `count` times, unless the instruction gives a count. Zero releases without arriving. */
bool bc_sim_mbarrier_arrive(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, uint32_t count);

/* Gives the instruction the ordering that it has by default. */
const char *bc_sim_mbarrier_prepare(bc_sim_instruction *op, const bc_sim_kernel *kernel);
