/* Branches, barriers, and the instructions by which lanes talk to each other. The scheduler does the waiting. */
#include "sim/isa/opcode.h"
#include "sim/machine/warp.h"

#include <stdatomic.h>
#include <string.h>

static bool trap(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    return bc_sim_trap(warp, op, bc_sim_first_lane(lanes), BC_SIM_LAUNCH_FAILED, "the kernel trapped");
}

static bool fence(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    (void)warp, (void)op, (void)lanes;
    atomic_thread_fence(memory_order_seq_cst);
    return true;
}

static const uint32_t *members_of(const bc_sim_warp *warp, const bc_sim_instruction *op) {
    return bc_sim_input(warp, op, op->operand_count - 1);
}

static bool check_members(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    const uint32_t *members = members_of(warp, op);
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        if (!(members[lane] >> lane & 1))
            return bc_sim_trap(warp, op, lane, BC_SIM_ILLEGAL_INSTRUCTION, "lane %d is not in its own mask 0x%08x",
                               lane, members[lane]);
    }
    return true;
}

typedef enum { UP, DOWN, BUTTERFLY, INDEXED } shuffle_mode;

/* shfl d|p, value, step, limits, members. `limits` packs the last lane of a segment and the bits that number it. */
static inline bool shuffle(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, shuffle_mode mode) {
    bc_sim_slot values;
    memcpy(values, bc_sim_input(warp, op, 2), sizeof values);
    const uint32_t *steps = bc_sim_input(warp, op, 3), *limits = bc_sim_input(warp, op, 4);
    const uint32_t *members = members_of(warp, op);
    if (!check_members(warp, op, lanes))
        return false;
    uint32_t *result = bc_sim_output(warp, op, 0), in_range = 0;
    for (uint32_t left = lanes; left; left &= left - 1) {
        int lane = bc_sim_first_lane(left);
        int step = (int)(steps[lane] & 31), segment = (int)(limits[lane] >> 8 & 31);
        int bound = (lane & segment) | ((int)(limits[lane] & 31) & ~segment);
        const int sources[] = {lane - step, lane + step, lane ^ step, (lane & segment) | (step & ~segment)};
        bool valid = mode == UP ? sources[mode] >= bound : sources[mode] <= bound;
        int source = valid ? sources[mode] : lane;
        result[lane] = (lanes & members[lane]) >> source & 1 ? values[source] : BC_SIM_POISON;
        in_range |= (uint32_t)valid << lane;
    }
    bc_sim_set_predicate(warp, op, 1, lanes, in_range);
    return true;
}

static bool shuffle_up(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    return shuffle(warp, op, lanes, UP);
}

static bool shuffle_down(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    return shuffle(warp, op, lanes, DOWN);
}

static bool shuffle_butterfly(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    return shuffle(warp, op, lanes, BUTTERFLY);
}

static bool shuffle_indexed(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    return shuffle(warp, op, lanes, INDEXED);
}

/* A vote's formula is given the members who say yes, and all the members. */
static bool vote(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    if (!check_members(warp, op, lanes))
        return false;
    uint32_t yes = bc_sim_predicate(warp, op, 1);
    for (uint32_t left = lanes; left; left &= left - 1) {
        int lane = bc_sim_first_lane(left);
        uint32_t voters = lanes & members_of(warp, op)[lane];
        bc_sim_write_lane(warp, op, 0, lane, op->formula(op, (uint64_t[]){yes & voters, voters}));
    }
    return true;
}

static uint64_t ballot(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0];
}

static uint64_t all_agree(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] == in[1];
}

static uint64_t any_agree(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] != 0;
}

static uint64_t unanimous(const bc_sim_instruction *op, const uint64_t *in) {
    return all_agree(op, in) || !any_agree(op, in);
}

static bool active_mask(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    for (uint32_t left = lanes; left; left &= left - 1)
        bc_sim_write_lane(warp, op, 0, bc_sim_first_lane(left), lanes);
    return true;
}

enum { B32 = BC_SIM_SET(U32), PRED = BC_SIM_SET(PRED) };

const bc_sim_opcode bc_sim_control_opcodes[] = {
    {"bra", 0, 0, "l", "uni", .kind = BC_SIM_BRANCH},
    {"brx.idx", 0, 0, "ul", "uni", .kind = BC_SIM_SWITCH},
    {"ret", 0, 0, "", "uni", .kind = BC_SIM_EXIT},
    {"exit", 0, 0, "", .kind = BC_SIM_EXIT},
    {"trap", 0, 0, "", .run = trap},
    {"bar.sync", 0, 0, "u?u", "cta", .kind = BC_SIM_BARRIER},
    {"barrier.sync.aligned", 0, 0, "u?u", "cta", .kind = BC_SIM_BARRIER},
    {"bar.warp.sync", 0, 0, "u", .run = check_members, .kind = BC_SIM_MEMBERS},
    {"membar", 0, 0, "", "cta gl sys", .run = fence},
    {"fence", 0, 0, "", "sc " BC_SIM_ORDERINGS, .run = fence},
    {"shfl.sync.up", B32, 0, "T|Ptuuu", .run = shuffle_up, .kind = BC_SIM_MEMBERS},
    {"shfl.sync.down", B32, 0, "T|Ptuuu", .run = shuffle_down, .kind = BC_SIM_MEMBERS},
    {"shfl.sync.bfly", B32, 0, "T|Ptuuu", .run = shuffle_butterfly, .kind = BC_SIM_MEMBERS},
    {"shfl.sync.idx", B32, 0, "T|Ptuuu", .run = shuffle_indexed, .kind = BC_SIM_MEMBERS},
    {"vote.sync.ballot", B32, 0, "Tpu", .formula = ballot, .run = vote, .kind = BC_SIM_MEMBERS},
    {"vote.sync.all", PRED, 0, "Tpu", .formula = all_agree, .run = vote, .kind = BC_SIM_MEMBERS},
    {"vote.sync.any", PRED, 0, "Tpu", .formula = any_agree, .run = vote, .kind = BC_SIM_MEMBERS},
    {"vote.sync.uni", PRED, 0, "Tpu", .formula = unanimous, .run = vote, .kind = BC_SIM_MEMBERS},
    {"activemask", B32, 0, "T", .run = active_mask},
    {0},
};
