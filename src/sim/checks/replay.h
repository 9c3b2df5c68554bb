/* Runs an instruction again with other values in its tainted bits. The way in is bc_sim_run_tainted(). */
#pragma once

#include "sim/machine/address.h"

/* During a trial, points the lanes of a load that has gaps at copies of their bytes with the gaps filled. */
void bc_sim_redirect(bc_sim_block *block, const bc_sim_request *request);
