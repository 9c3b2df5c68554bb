/* mbarrier: a barrier in 8 bytes of shared memory, on which cuda::barrier and cuda::pipeline are built. To the race
 * check an arrival is an atomic that releases, and a test is a load that acquires. */
#include "sim/machine/mbarrier.h"
#include "sim/isa/opcode.h"
#include "sim/machine/atomic.h"

#include <string.h>

/* PTX leaves the layout open. An arrival's token is the state that it found. */
typedef struct {
    uint64_t pending : 20;
    uint64_t expected : 20;
    uint64_t bytes_due : 21; /* wraps below zero when a copy ends before it is announced */
    uint64_t phase : 1;
    uint64_t mark : 2;
} state;

enum { MOST_ARRIVALS = (1 << 20) - 1, VALID = 2 };
enum { DROPS = 1, MUST_NOT_COMPLETE = 2, EXPECTS_BYTES = 4, COMPLETES_BYTES = 8, BY_PARITY = 1 };

static state state_of(uint64_t bits) {
    state value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static bool load_state(bc_sim_warp *warp, const bc_sim_instruction *op, int lane, const uint8_t *cell, state *value) {
    memcpy(value, cell, sizeof *value);
    return value->mark == VALID ||
           bc_sim_trap(warp, op, lane, BC_SIM_LAUNCH_FAILED, "mbarrier.init has not made these bytes a barrier");
}

static bool initialize(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    bool invalidates = op->operand_count == 1;
    state fresh[BC_SIM_LANES] = {0};
    for (uint32_t left = lanes; left; left &= left - 1) {
        int lane = bc_sim_first_lane(left);
        uint32_t count = invalidates ? 1 : bc_sim_input(warp, op, 1)[lane];
        if (count < 1 || count > MOST_ARRIVALS)
            return bc_sim_trap(warp, op, lane, BC_SIM_ILLEGAL_INSTRUCTION,
                               "an mbarrier expects 1 to %d arrivals, not %u", MOST_ARRIVALS, count);
        fresh[lane] = (state){count, count, 0, 0, invalidates ? 0 : VALID};
    }
    uint8_t *where[BC_SIM_LANES];
    if (!bc_sim_locate_atomic(warp, op, lanes, BC_SIM_WRITE, sizeof(state), fresh, where))
        return false;
    for (; lanes; lanes &= lanes - 1)
        memcpy(where[bc_sim_first_lane(lanes)], &fresh[bc_sim_first_lane(lanes)], sizeof(state));
    return true;
}

static bool arrive_lane(bc_sim_warp *warp, const bc_sim_instruction *op, int lane, uint8_t *cell, uint32_t count) {
    state now;
    if (!load_state(warp, op, lane, cell, &now))
        return false;
    if (count > now.pending || (count == now.pending && op->variant & MUST_NOT_COMPLETE))
        return bc_sim_trap(warp, op, lane, BC_SIM_LAUNCH_FAILED, "%u arrivals are too many: the phase lacks only %u",
                           count, (unsigned)now.pending);
    if (op->output_count) {
        uint64_t token;
        memcpy(&token, &now, sizeof token);
        bc_sim_write_lane(warp, op, 0, lane, token);
    }
    now.expected -= op->variant & DROPS ? count : 0;
    now.pending -= count;
    if (op->variant & (EXPECTS_BYTES | COMPLETES_BYTES)) {
        uint32_t bytes = bc_sim_input(warp, op, op->operand_count - 1)[lane];
        now.bytes_due += op->variant & EXPECTS_BYTES ? bytes : -bytes;
    }
    if (now.pending == 0 && now.bytes_due == 0) {
        now.pending = now.expected;
        now.phase++;
    }
    memcpy(cell, &now, sizeof now);
    warp->block->worker->changes++;
    return true;
}

bool bc_sim_mbarrier_arrive(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, uint32_t count) {
    uint8_t *where[BC_SIM_LANES];
    if (!bc_sim_locate_atomic(warp, op, lanes, BC_SIM_UPDATE, sizeof(state), NULL, where))
        return false;
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        bool has_count = op->operand_count > 2 && !(op->variant & EXPECTS_BYTES);
        if (!arrive_lane(warp, op, lane, where[lane], has_count ? bc_sim_input(warp, op, 2)[lane] : count))
            return false;
    }
    return true;
}

static bool arrive(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    return bc_sim_mbarrier_arrive(warp, op, lanes, 1);
}

static bool count_bytes(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    return bc_sim_mbarrier_arrive(warp, op, lanes, 0);
}

/* Whether the phase of a token, or the last phase of a parity, is over. */
static bool test(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    uint8_t *where[BC_SIM_LANES];
    if (!bc_sim_locate_atomic(warp, op, lanes, BC_SIM_READ, sizeof(state), NULL, where))
        return false;
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        uint64_t given = bc_sim_read_lane(warp, op, 2, lane);
        state now;
        if (!load_state(warp, op, lane, where[lane], &now))
            return false;
        uint64_t phase = op->variant == BY_PARITY ? given : (uint64_t)state_of(given).phase;
        bc_sim_write_lane(warp, op, 0, lane, (phase ^ now.phase) & 1);
    }
    return true;
}

static uint64_t pending_count(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return state_of(in[0]).pending;
}

const char *bc_sim_mbarrier_prepare(bc_sim_instruction *op, const bc_sim_kernel *kernel) {
    (void)kernel;
    if (!(op->flags & BC_SIM_RELAXED))
        op->flags |= op->run == test ? BC_SIM_ACQUIRE : BC_SIM_RELEASE;
    op->scope = BC_SIM_SCOPE_BLOCK;
    return NULL;
}

enum { B64 = BC_SIM_SET(U64) };
#define ORDERED(handler)                                                                                               \
    "shared shared::cluster cluster " BC_SIM_ORDERINGS, .run = (handler), .prepare = bc_sim_mbarrier_prepare

const bc_sim_opcode bc_sim_mbarrier_opcodes[] = {
    {"mbarrier.init", B64, 0, "au", "shared", .run = initialize, .arch = 80},
    {"mbarrier.inval", B64, 0, "a", ORDERED(initialize), .arch = 80},
    {"mbarrier.arrive", B64, 0, "Ta", ORDERED(arrive), .arch = 80},
    {"mbarrier.arrive", B64, 0, "Tau", ORDERED(arrive), .arch = 90},
    {"mbarrier.arrive.noComplete", B64, 0, "Tau", ORDERED(arrive), .variant = MUST_NOT_COMPLETE, .arch = 80},
    {"mbarrier.arrive_drop", B64, 0, "Ta", ORDERED(arrive), .variant = DROPS, .arch = 80},
    {"mbarrier.arrive_drop", B64, 0, "Tau", ORDERED(arrive), .variant = DROPS, .arch = 90},
    {"mbarrier.arrive_drop.noComplete", B64, 0, "Tau", ORDERED(arrive), .variant = DROPS | MUST_NOT_COMPLETE,
     .arch = 80},
    {"mbarrier.arrive.expect_tx", B64, 0, "Tau", ORDERED(arrive), .variant = EXPECTS_BYTES, .arch = 90},
    {"mbarrier.arrive_drop.expect_tx", B64, 0, "Tau", ORDERED(arrive), .variant = DROPS | EXPECTS_BYTES, .arch = 90},
    {"mbarrier.expect_tx", B64, 0, "au", ORDERED(count_bytes), .variant = EXPECTS_BYTES, .arch = 90},
    {"mbarrier.complete_tx", B64, 0, "au", ORDERED(count_bytes), .variant = COMPLETES_BYTES, .arch = 90},
    {"mbarrier.test_wait", B64, 0, "Pat", ORDERED(test), .arch = 80},
    {"mbarrier.test_wait.parity", B64, 0, "Pau", ORDERED(test), .variant = BY_PARITY, .arch = 80},
    {"mbarrier.try_wait", B64, 0, "Pat?u", ORDERED(test), .arch = 90},
    {"mbarrier.try_wait.parity", B64, 0, "Pau?u", ORDERED(test), .variant = BY_PARITY, .arch = 90},
    {"mbarrier.pending_count", B64, 0, "Ut", .formula = pending_count, .arch = 80},
    {0},
};
