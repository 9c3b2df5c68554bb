/* The instructions by which the lanes of a warp talk to each other. machine/meeting.c does the waiting. */
#include "sim/isa/opcode.h"
#include "sim/machine/atomic.h"
#include "sim/machine/meeting.h"

static uint32_t word_of(const bc_sim_warp *warp, const bc_sim_instruction *op, int operand, int lane) {
    return bc_sim_input(warp, bc_sim_op_of(warp, op, lane), operand)[lane];
}

typedef enum { UP, DOWN, BUTTERFLY, INDEXED } shuffle_mode;

/* shfl d|p, value, step, limits, members. `limits` packs the last lane of a segment and the bits that number it. */
enum { RESULT, IN_RANGE, VALUE, STEP, LIMITS };

/* The lane to read, or -1 if that would be out of range. */
static int source_of(shuffle_mode mode, int lane, uint32_t step_word, uint32_t limits) {
    int step = (int)(step_word & 31), segment = (int)(limits >> 8 & 31);
    int bound = (lane & segment) | ((int)(limits & 31) & ~segment);
    const int sources[] = {lane - step, lane + step, lane ^ step, (lane & segment) | (step & ~segment)};
    return (mode == UP ? sources[mode] >= bound : sources[mode] <= bound) ? sources[mode] : -1;
}

/* Taint travels with the value. What a lane that takes no part would give is tainted too. */
static bool shuffle_taint(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, const int *sources) {
    bc_sim_taint results[BC_SIM_LANES];
    for (uint32_t left = lanes; left; left &= left - 1) {
        int lane = bc_sim_first_lane(left), source = sources[lane];
        const bc_sim_instruction *own = bc_sim_op_of(warp, op, lane);
        results[lane] = bc_sim_taint_of(warp, own, STEP, lane);
        if (results[lane].bits)
            results[lane].bits = UINT32_MAX;
        else if (lanes >> source & 1)
            results[lane] = bc_sim_taint_of(warp, bc_sim_op_of(warp, op, source), VALUE, source);
        else
            results[lane] = bc_sim_new_taint(warp, own, lane, BC_SIM_ABSENT_LANE, (uint64_t)source);
    }
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        const bc_sim_instruction *own = bc_sim_op_of(warp, op, lane);
        if (!bc_sim_set_taint(warp, own, RESULT, lane, results[lane]) ||
            !bc_sim_set_taint(warp, own, IN_RANGE, lane, (bc_sim_taint){0}))
            return false;
    }
    return true;
}

static bool shuffle(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    bc_sim_slot results;
    int sources[BC_SIM_LANES];
    uint32_t in_range = 0, wanted = 0;
    for (uint32_t left = lanes; left; left &= left - 1) {
        int lane = bc_sim_first_lane(left);
        int source = source_of(op->variant, lane, word_of(warp, op, STEP, lane), word_of(warp, op, LIMITS, lane));
        in_range |= (uint32_t)(source >= 0) << lane;
        sources[lane] = source = source >= 0 ? source : lane;
        wanted |= 1u << source;
        results[lane] = lanes >> source & 1 ? word_of(warp, op, VALUE, source) : BC_SIM_POISON;
    }
    for (uint32_t left = lanes; left; left &= left - 1) {
        int lane = bc_sim_first_lane(left);
        const bc_sim_instruction *own = bc_sim_op_of(warp, op, lane);
        bc_sim_output(warp, own, RESULT)[lane] = results[lane];
        if (own->operands[IN_RANGE] != BC_SIM_DISCARD_PREDICATE)
            bc_sim_set_predicate(warp, own, IN_RANGE, 1u << lane, in_range);
    }
    bool is_clean = !warp->block->checked || (!warp->tainted && !(wanted & ~lanes));
    return is_clean || shuffle_taint(warp, op, lanes, sources);
}

/* What a group's lanes bring to an instruction whose results depend on them all. */
typedef struct {
    uint32_t lanes;
    uint64_t values[BC_SIM_LANES];
} offers;

/* A rule gives one lane's outputs. */
typedef struct {
    void (*apply)(const bc_sim_instruction *op, const offers *group, int lane, uint64_t *out);
    bool is_personal; /* lanes may get different results */
} rule;

static uint32_t offering(const offers *group, uint64_t value) {
    uint32_t lanes = 0;
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        lanes |= (uint32_t)(group->values[lane] == value) << lane;
    return lanes & group->lanes;
}

typedef enum { BALLOT = 1, ALL, ANY, UNANIMOUS } vote_mode;

static void count_votes(const bc_sim_instruction *op, const offers *group, int lane, uint64_t *out) {
    (void)lane;
    uint32_t yes = offering(group, 1);
    const uint32_t results[] = {
        [BALLOT] = yes, [ALL] = yes == group->lanes, [ANY] = yes != 0, [UNANIMOUS] = yes == group->lanes || !yes};
    out[0] = results[op->variant];
}

static void find_peers(const bc_sim_instruction *op, const offers *group, int lane, uint64_t *out) {
    uint32_t peers = offering(group, group->values[lane]);
    out[1] = peers == group->lanes;
    out[0] = op->variant == ANY || out[1] ? peers : 0;
}

static void fold(const bc_sim_instruction *op, const offers *group, int lane, uint64_t *out) {
    out[0] = group->values[lane];
    for (uint32_t left = group->lanes & ~(1u << lane); left; left &= left - 1)
        out[0] = op->formula(op, (uint64_t[]){out[0], group->values[bc_sim_first_lane(left)]});
}

static void choose_leader(const bc_sim_instruction *op, const offers *group, int lane, uint64_t *out) {
    (void)op;
    out[0] = (uint64_t)bc_sim_first_lane(group->lanes);
    out[1] = out[0] == (uint64_t)lane;
}

static const rule vote = {count_votes, false}, match = {find_peers, true}, reduce = {fold, false},
                  elect = {choose_leader, true};

/* One tainted offer taints all results. In a ballot it taints only its own bit. */
static bc_sim_taint taint_of_offers(const bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    bc_sim_taint all = {0};
    for (; lanes && warp->tainted; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        bc_sim_taint own = bc_sim_taint_of(warp, bc_sim_op_of(warp, op, lane), op->output_count, lane);
        if (!own.bits)
            continue;
        own.bits = op->variant == BALLOT ? all.bits | 1u << lane : UINT32_MAX;
        own.padding = BC_SIM_DATA;
        all = own;
    }
    return all;
}

static bool confer(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    const rule *how = op->detail;
    offers group = {.lanes = lanes};
    for (uint32_t left = lanes; left; left &= left - 1) {
        int lane = bc_sim_first_lane(left);
        group.values[lane] = bc_sim_read_lane(warp, bc_sim_op_of(warp, op, lane), op->output_count, lane);
    }
    bc_sim_taint taint = taint_of_offers(warp, op, lanes);
    uint64_t out[2] = {0};
    for (uint32_t left = lanes; left; left &= left - 1) {
        int lane = bc_sim_first_lane(left);
        const bc_sim_instruction *own = bc_sim_op_of(warp, op, lane);
        if (left == lanes || how->is_personal)
            how->apply(op, &group, lane, out);
        for (int i = 0; i < op->output_count; i++) {
            bc_sim_write_lane(warp, own, i, lane, out[i]);
            if (warp->tainted && !bc_sim_set_taint(warp, own, i, lane, taint))
                return false;
        }
    }
    return true;
}

static bool sync_lanes(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    (void)op;
    bc_sim_order_sync_lanes(warp, lanes);
    return true;
}

static bool active_mask(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    for (uint32_t left = lanes; left; left &= left - 1)
        bc_sim_write_lane(warp, op, 0, bc_sim_first_lane(left), lanes);
    return true;
}

enum { B32 = BC_SIM_SET(U32), B64 = BC_SIM_SET(U64), PRED = BC_SIM_SET(PRED) };
#define SHUFFLE(mode) B32, 0, "T|Ptuuu", .run = shuffle, .kind = BC_SIM_MEMBERS, .variant = (mode)
#define BY(how) .run = confer, .kind = BC_SIM_MEMBERS, .detail = &(how)

const bc_sim_opcode bc_sim_collective_opcodes[] = {
    {"bar.warp.sync", 0, 0, "u", .run = sync_lanes, .kind = BC_SIM_MEMBERS},
    {"shfl.sync.up", SHUFFLE(UP)},
    {"shfl.sync.down", SHUFFLE(DOWN)},
    {"shfl.sync.bfly", SHUFFLE(BUTTERFLY)},
    {"shfl.sync.idx", SHUFFLE(INDEXED)},
    {"vote.sync.ballot", B32, 0, "Tpu", BY(vote), .variant = BALLOT},
    {"vote.sync.all", PRED, 0, "Tpu", BY(vote), .variant = ALL},
    {"vote.sync.any", PRED, 0, "Tpu", BY(vote), .variant = ANY},
    {"vote.sync.uni", PRED, 0, "Tpu", BY(vote), .variant = UNANIMOUS},
    {"match.sync.any", B32 | B64, 0, "Utu", BY(match), .variant = ANY},
    {"match.sync.all", B32 | B64, 0, "U|Ptu", BY(match), .variant = ALL},
    {"redux.sync.add", BC_SIM_INT32, 0, "Ttu", BY(reduce), .formula = bc_sim_combine_add, .arch = 80},
    {"redux.sync.min", BC_SIM_INT32, 0, "Ttu", BY(reduce), .formula = bc_sim_combine_min, .arch = 80},
    {"redux.sync.max", BC_SIM_INT32, 0, "Ttu", BY(reduce), .formula = bc_sim_combine_max, .arch = 80},
    {"redux.sync.and", B32, 0, "Ttu", BY(reduce), .formula = bc_sim_combine_bits, .arch = 80},
    {"redux.sync.or", B32, 0, "Ttu", BY(reduce), .formula = bc_sim_combine_bits, .arch = 80},
    {"redux.sync.xor", B32, 0, "Ttu", BY(reduce), .formula = bc_sim_combine_bits, .arch = 80},
    {"elect.sync", 0, 0, "U|Pu", BY(elect), .arch = 90},
    {"activemask", B32, 0, "T", .run = active_mask},
    {0},
};
