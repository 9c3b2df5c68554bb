/* Gathers the lanes that a shuffle, a vote or the like names in its mask. */
#pragma once

#include "sim/machine/warp.h"

/* The instruction at which a lane of the running group waits. */
static inline const bc_sim_instruction *bc_sim_op_of(const bc_sim_warp *warp, const bc_sim_instruction *op, int lane) {
    return warp->meeting ? warp->meeting[lane] : op;
}

/* Whether the lanes all give one mask, and are all of it that is alive. */
bool bc_sim_is_whole_group(const bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes);

/* Runs the instruction for such a group. A handler therefore never sees more than one. */
bool bc_sim_run_group(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes);

/* Runs every group among the waiting lanes that is complete, at one instruction or at several of one kind. */
bool bc_sim_meet(bc_sim_warp *warp);

/* Sets the fault for a path that waits for lanes which cannot come. */
bool bc_sim_report_absentees(bc_sim_warp *warp, const bc_sim_path *path);
