/* Host memory that the cards can reach: pinned, registered and managed. */
#pragma once

#include "sim/driver/call.h"

/* Shows a new context all such memory. */
bool bc_sim_map_pinned(bc_sim_context *context, bc_sim_fault *fault);

/* Lets go of the buffer that starts at this address, which must have been made in this way. */
bool bc_sim_unpin(bc_sim_call *call, uint64_t address, bc_sim_pinning pinning);
void bc_sim_unpin_all(const bc_sim_context *context);
