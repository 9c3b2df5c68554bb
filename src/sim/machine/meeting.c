#include "sim/machine/meeting.h"

#include "sim/checks/skipping.h"
#include "sim/machine/describe.h"
#include "sim/simd/lanes.h"

static const uint32_t *masks_of(const bc_sim_warp *warp, const bc_sim_instruction *op) {
    return bc_sim_input(warp, op, op->operand_count - 1);
}

bool bc_sim_is_whole_group(const bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    const uint32_t *masks = masks_of(warp, op);
    uint32_t mask = masks[bc_sim_first_lane(lanes)];
    return (mask & warp->alive) == lanes && !(lanes & ~bc_sim_lanes_holding(masks, mask));
}

bool bc_sim_run_group(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    uint32_t gone = masks_of(warp, op)[bc_sim_first_lane(lanes)] & ~warp->alive;
    if ((gone && !bc_sim_check_exits(warp, op, lanes, warp, gone)) || !op->run(warp, op, lanes))
        return false;
    bc_sim_order_converge(warp, lanes);
    bc_sim_order_compare_notes(warp, lanes);
    return true;
}

static bool are_alike(const bc_sim_instruction *a, const bc_sim_instruction *b) {
    return a->run == b->run && a->formula == b->formula && a->variant == b->variant && a->type == b->type;
}

/* The lanes that wait for members, with the instruction and the mask of each. */
typedef struct {
    uint32_t lanes;
    const bc_sim_instruction *ops[BC_SIM_LANES];
    bc_sim_slot masks;
} gathering;

static gathering gather(const bc_sim_warp *warp) {
    gathering found = {0};
    for (const bc_sim_path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        const bc_sim_instruction *op = &warp->block->kernel->code[path->pc];
        if (path->state != BC_SIM_WAITING || op->kind != BC_SIM_MEMBERS)
            continue;
        found.lanes |= path->lanes;
        for (uint32_t left = path->lanes; left; left &= left - 1) {
            int lane = bc_sim_first_lane(left);
            found.ops[lane] = op;
            found.masks[lane] = masks_of(warp, op)[lane];
        }
    }
    return found;
}

/* The members that a lane still waits for. */
static uint32_t absentees(const bc_sim_warp *warp, const gathering *waiting, int lane) {
    uint32_t needed = waiting->masks[lane] & warp->alive;
    uint32_t there = needed & waiting->lanes & bc_sim_lanes_holding(waiting->masks, waiting->masks[lane]);
    for (uint32_t left = there; left; left &= left - 1)
        if (!are_alike(waiting->ops[lane], waiting->ops[bc_sim_first_lane(left)]))
            there &= ~(left & -left);
    return needed & ~there;
}

bool bc_sim_meet(bc_sim_warp *warp) {
    gathering waiting = gather(warp);
    uint32_t done = 0;
    warp->may_meet = false;
    for (uint32_t left = waiting.lanes; left;) {
        int lane = bc_sim_first_lane(left);
        uint32_t group = waiting.masks[lane] & warp->alive;
        if (!(group >> lane & 1))
            return bc_sim_trap(warp, waiting.ops[lane], lane, BC_SIM_ILLEGAL_INSTRUCTION,
                               "lane %d is not in its own mask 0x%08x", lane, waiting.masks[lane]);
        uint32_t absent = absentees(warp, &waiting, lane);
        left &= ~group | absent;
        if (absent)
            continue;
        warp->meeting = waiting.ops;
        bool ok = bc_sim_run_group(warp, waiting.ops[lane], group);
        warp->meeting = NULL;
        if (!ok)
            return false;
        done |= group;
    }
    bc_sim_release_lanes(warp, done);
    return true;
}

bool bc_sim_report_absentees(bc_sim_warp *warp, const bc_sim_path *path) {
    const bc_sim_instruction *code = warp->block->kernel->code, *op = &code[path->pc];
    int lane = bc_sim_first_lane(path->lanes);
    if (op->kind == BC_SIM_WHOLE_WARP)
        return bc_sim_trap(warp, op, lane, BC_SIM_ILLEGAL_INSTRUCTION,
                           "this needs the whole warp, but lanes 0x%08x are missing", ~path->lanes);
    gathering waiting = gather(warp);
    uint32_t absent = absentees(warp, &waiting, lane);
    const bc_sim_path *other = warp->paths;
    while (!(other->lanes & absent))
        other++;
    return bc_sim_trap(warp, op, lane, BC_SIM_LAUNCH_FAILED,
                       "deadlock: lanes 0x%08x never arrive, though the mask 0x%08x names them; lane %d waits%s at %s",
                       absent, waiting.masks[lane], bc_sim_first_lane(other->lanes & absent),
                       are_alike(op, &code[other->pc]) ? " with another mask" : "",
                       bc_sim_instruction_words(&code[other->pc]).text);
}
