/* Contexts: each has its own memory, modules and streams, on one of the cards. */
#pragma once

#include "sim/driver/call.h"

/* The device's primary context, which is opened if need be. NULL if that fails the call. */
bc_sim_context *bc_sim_primary_context(bc_sim_call *call, CUdevice device);

/* The context's memory, with its capacity set to what the card's other contexts leave. */
bc_sim_memory *bc_sim_memory_of(bc_sim_context *context);
