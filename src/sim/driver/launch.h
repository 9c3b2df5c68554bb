/* Asking for a kernel to be run. */
#pragma once

#include "sim/driver/call.h"

/* Checks a launch against the card's limits, and turns it into work that has its own copy of the arguments. */
bool bc_sim_describe_launch(bc_sim_call *call, const CUDA_KERNEL_NODE_PARAMS *request, bool cooperative,
                            bc_sim_work *work);
