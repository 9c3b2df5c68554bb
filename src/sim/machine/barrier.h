/* The 16 barriers of a block. A warp arrives as a whole, once all its living lanes are there. */
#pragma once

#include "sim/machine/warp.h"

/* For a warp whose paths all wait at barrier instructions. */
bool bc_sim_arrive(bc_sim_warp *warp);

/* For a warp whose lanes have all exited: nobody waits for it any longer. */
bool bc_sim_leave_barriers(bc_sim_warp *warp);

/* Sets the fault for a block whose living warps all wait. */
bool bc_sim_report_barriers(bc_sim_block *block);
