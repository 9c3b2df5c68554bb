/* Tells threads that left early from threads that went round a barrier or a shuffle.
 *
 * A card waits for neither, once they have exited. But `if (i >= n) return;` is fine, and `if (i < 16)
 * __syncthreads();` is a bug. The second thread gives itself away: before it exits, it does work that comes after the
 * barrier. */
#pragma once

#include "sim/machine/warp.h"

/* Sets the fault if any of the lanes that are `gone` from `other` went round the instruction at which `lanes` wait. */
bool bc_sim_check_exits(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, bc_sim_warp *other,
                        uint32_t gone);
