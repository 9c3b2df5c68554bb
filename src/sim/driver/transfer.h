/* Copies and fills. */
#pragma once

#include "sim/driver/call.h"

/* These check a request and turn it into work, which is BC_SIM_NO_WORK if there are no bytes to move. */
bool bc_sim_describe_copy(bc_sim_call *call, const CUDA_MEMCPY3D *copy, bc_sim_work *work);
bool bc_sim_describe_fill(bc_sim_call *call, const CUDA_MEMSET_NODE_PARAMS *fill, bc_sim_work *work);
