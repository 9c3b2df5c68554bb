/* Branches, fences, and hints. The scheduler does the jumping. */
#include "sim/isa/opcode.h"
#include "sim/machine/warp.h"

static bool trap(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    return bc_sim_trap(warp, op, bc_sim_first_lane(lanes), BC_SIM_LAUNCH_FAILED, "the kernel trapped");
}

/* Blocks that can see each other's stores run on one host thread, so only the race check needs to know. */
static bool fence(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    if (op->flags & BC_SIM_RELEASE || !(op->flags & BC_SIM_ACQUIRE))
        bc_sim_order_fence(warp, lanes, op->scope);
    return true;
}

/* There are no caches here, a loop that polls rests anyway, and one grid runs at a time. */
static bool ignore(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    (void)warp, (void)op, (void)lanes;
    return true;
}

static uint64_t no_policy(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op, (void)in;
    return 0;
}

#define PRIORITIES "L2::evict_last L2::evict_normal L2::evict_first L2::evict_unchanged"
enum { B64 = BC_SIM_SET(U64) };

const bc_sim_opcode bc_sim_control_opcodes[] = {
    {"bra", 0, 0, "l", "uni", .kind = BC_SIM_BRANCH},
    {"brx.idx", 0, 0, "ul", "uni", .kind = BC_SIM_SWITCH},
    {"ret", 0, 0, "", "uni", .kind = BC_SIM_EXIT},
    {"exit", 0, 0, "", .kind = BC_SIM_EXIT},
    {"trap", 0, 0, "", .run = trap},
    {"brkpt", 0, 0, "", .run = trap},
    {"membar", 0, 0, "", "cta gl sys", .run = fence},
    {"fence", 0, 0, "", "sc cluster " BC_SIM_ORDERINGS, .run = fence},
    {"fence.proxy.alias", 0, 0, "", .run = ignore},
    {"fence.proxy.async", 0, 0, "", "global shared", .run = ignore, .arch = 90},
    {"fence.mbarrier_init.release.cluster", 0, 0, "", .run = ignore, .arch = 90},
    {"nanosleep", BC_SIM_SET(U32), 0, "t", .run = ignore},
    {"pmevent", 0, 0, "u", "mask", .run = ignore},
    {"griddepcontrol", 0, 0, "", "launch_dependents wait", .run = ignore, .arch = 90},
    {"prefetch", 0, 0, "a", "global local const param L1 L2 L2::evict_last L2::evict_normal", .run = ignore},
    {"prefetchu.L1", 0, 0, "a", .run = ignore},
    {"applypriority.L2::evict_normal", 0, 0, "au", "global", .run = ignore, .arch = 80},
    {"discard.L2", 0, 0, "au", "global", .run = ignore, .arch = 80},
    {"createpolicy.fractional", B64, 0, "T?u", PRIORITIES, no_policy, .arch = 80},
    {"createpolicy.range", B64, 0, "Tauu", "global " PRIORITIES, no_policy, .arch = 80},
    {"createpolicy.cvt.L2", B64, 0, "Tt", .formula = no_policy, .arch = 80},
    {0},
};
