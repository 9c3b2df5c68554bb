/* What is tried with each case. */
#pragma once

#include "ops/cases.h"
#include "ops/rig.h"

/* These open `rig` as often as they need, and leave it to the caller to close, since a failure does not return. */
void bc_try_case(bc_rig *rig, const bc_target *target, const bc_case *op_case, uint32_t seed);
void bc_try_whole_step(bc_rig *rig, const bc_target *target);

/* Products lose bits without a bias. */
void bc_try_rounding(bc_rig *rig, const bc_target *target);
