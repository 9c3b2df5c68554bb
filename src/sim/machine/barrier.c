#include "sim/machine/barrier.h"

#include "sim/checks/skipping.h"
#include "sim/isa/opcode.h"
#include "sim/machine/describe.h"

/* bar.red d, number, threads, vote. The other forms lack the first and the last, and `threads` may be left out. */
typedef enum { SYNC, ARRIVE, COUNT_VOTES, ALL_VOTES, ANY_VOTE } barrier_mode;

static bool is_counted(const bc_sim_instruction *op) {
    return op->operand_count - 2 * op->output_count == 2;
}

static const bc_sim_instruction *op_at(const bc_sim_warp *warp, const bc_sim_path *path) {
    return &warp->block->kernel->code[path->pc];
}

static uint32_t number_at(const bc_sim_warp *warp, const bc_sim_path *path) {
    const bc_sim_instruction *op = op_at(warp, path);
    return bc_sim_input(warp, op, op->output_count)[bc_sim_first_lane(path->lanes)];
}

static uint32_t bit_of(const bc_sim_warp *warp) {
    return 1u << warp->first_thread / BC_SIM_LANES;
}

static bool either_is_aligned(const bc_sim_instruction *a, const bc_sim_instruction *b) {
    return (a->flags | b->flags) & BC_SIM_ALIGNED;
}

static bool hand_out_votes(bc_sim_warp *warp, const bc_sim_barrier *barrier) {
    for (const bc_sim_path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        const bc_sim_instruction *op = op_at(warp, path);
        uint32_t result = op->variant == ALL_VOTES  ? barrier->votes == barrier->voters
                          : op->variant == ANY_VOTE ? barrier->votes > 0
                                                    : barrier->votes;
        for (uint32_t left = op->output_count ? path->lanes : 0; left; left &= left - 1) {
            bc_sim_write_lane(warp, op, 0, bc_sim_first_lane(left), result);
            if (warp->tainted && !bc_sim_set_taint(warp, op, 0, bc_sim_first_lane(left), (bc_sim_taint){0}))
                return false;
        }
    }
    return true;
}

/* A barrier for the whole block does not wait for threads that have exited, but they must not have gone round it. */
static bool check_exits(bc_sim_block *block, const bc_sim_barrier *barrier) {
    if (barrier->expected)
        return true;
    bc_sim_warp *waiter = &block->warps[__builtin_ctz(barrier->waiting)];
    for (bc_sim_warp *warp = block->warps; warp < block->warps + block->warp_count; warp++)
        if (warp->alive != warp->present && !bc_sim_check_exits(waiter, barrier->op, waiter->alive, warp, ~warp->alive))
            return false;
    return true;
}

static bool try_to_complete(bc_sim_block *block, bc_sim_barrier *barrier) {
    bool wants_all = !barrier->expected || barrier->expected == block->warp_count * BC_SIM_LANES;
    if (wants_all ? block->living & ~barrier->arrived
                  : bc_sim_count_lanes(barrier->arrived) * BC_SIM_LANES < barrier->expected)
        return true;
    if (!check_exits(block, barrier))
        return false;
    bool all_wait = barrier->waiting == block->living;
    if (all_wait)
        bc_sim_order_sync_block(block);
    for (uint32_t left = barrier->waiting; left; left &= left - 1) {
        bc_sim_warp *warp = &block->warps[__builtin_ctz(left)];
        if (!all_wait)
            bc_sim_order_depart(warp, &barrier->outlook);
        if (!hand_out_votes(warp, barrier))
            return false;
        bc_sim_release_lanes(warp, warp->alive);
    }
    *barrier = (bc_sim_barrier){0};
    return true;
}

/* Whether the warp's paths may arrive together. Only barrier.sync without .aligned may be met in several places. */
static bool check_paths(bc_sim_warp *warp) {
    const bc_sim_path *first = warp->paths;
    for (const bc_sim_path *path = first + 1; path < first + warp->path_count; path++)
        if (either_is_aligned(op_at(warp, first), op_at(warp, path)) ||
            number_at(warp, first) != number_at(warp, path) ||
            op_at(warp, first)->variant != op_at(warp, path)->variant)
            return bc_sim_trap(warp, op_at(warp, first), bc_sim_first_lane(first->lanes), BC_SIM_LAUNCH_FAILED,
                               "divergent barrier: lanes 0x%08x of the same warp wait at %s", path->lanes,
                               bc_sim_instruction_words(op_at(warp, path)).text);
    return true;
}

/* Whether the warp may join those that are at the barrier. */
static bool check_company(bc_sim_warp *warp, const bc_sim_instruction *op, const bc_sim_barrier *barrier,
                          uint32_t expected) {
    const char *problem = NULL;
    if (barrier->arrived & bit_of(warp))
        problem = "this warp arrives a second time at a barrier that has not completed";
    else if (!expected && op != barrier->op && either_is_aligned(op, barrier->op))
        problem = "divergent barrier";
    else if (expected != barrier->expected && (expected | barrier->expected) != warp->block->warp_count * BC_SIM_LANES)
        problem = "the warps at this barrier disagree on its number of threads";
    else if (op->output_count != barrier->op->output_count)
        problem = "a barrier cannot be bar.red for some warps only";
    return !problem ||
           bc_sim_trap(warp, op, bc_sim_first_lane(warp->alive), BC_SIM_LAUNCH_FAILED, "%s: warp %d arrived at %s",
                       problem, __builtin_ctz(barrier->arrived), bc_sim_instruction_words(barrier->op).text);
}

static void collect_votes(const bc_sim_warp *warp, bc_sim_barrier *barrier) {
    for (const bc_sim_path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        const bc_sim_instruction *op = op_at(warp, path);
        barrier->votes += bc_sim_count_lanes(bc_sim_predicate(warp, op, op->operand_count - 1) & path->lanes);
        barrier->voters += bc_sim_count_lanes(path->lanes);
    }
}

bool bc_sim_arrive(bc_sim_warp *warp) {
    bc_sim_block *block = warp->block;
    const bc_sim_instruction *op = op_at(warp, warp->paths);
    int lane = bc_sim_first_lane(warp->paths->lanes);
    uint32_t number = number_at(warp, warp->paths);
    uint32_t expected = is_counted(op) ? bc_sim_input(warp, op, op->output_count + 1)[lane] : 0;
    if (number >= BC_SIM_BARRIERS || expected % BC_SIM_LANES || (op->variant == ARRIVE && !expected))
        return bc_sim_trap(warp, op, lane, BC_SIM_ILLEGAL_INSTRUCTION,
                           "barrier %u for %u threads: barriers go from 0 to 15, and count whole warps", number,
                           expected);
    bc_sim_barrier *barrier = &block->barriers[number];
    if (!check_paths(warp) || (barrier->op && !check_company(warp, op, barrier, expected)))
        return false;
    if (!barrier->op)
        *barrier = (bc_sim_barrier){.op = op, .expected = expected};
    block->worker->counters.barriers++;
    barrier->arrived |= bit_of(warp);
    if (op->output_count)
        collect_votes(warp, barrier);
    if (expected || barrier->expected)
        bc_sim_order_arrive(warp, &barrier->outlook);
    if (op->variant == ARRIVE)
        bc_sim_release_lanes(warp, warp->alive);
    else
        barrier->waiting |= bit_of(warp);
    return try_to_complete(block, barrier);
}

bool bc_sim_leave_barriers(bc_sim_warp *warp) {
    bc_sim_block *block = warp->block;
    block->living &= ~bit_of(warp);
    for (bc_sim_barrier *barrier = block->barriers; barrier < block->barriers + BC_SIM_BARRIERS; barrier++)
        if (barrier->waiting && !try_to_complete(block, barrier))
            return false;
    return true;
}

bool bc_sim_report_barriers(bc_sim_block *block) {
    bc_sim_warp *warp = &block->warps[__builtin_ctz(block->living)];
    const bc_sim_instruction *op = op_at(warp, warp->paths);
    const bc_sim_barrier *barrier = &block->barriers[number_at(warp, warp->paths)];
    int lane = bc_sim_first_lane(warp->paths->lanes);
    uint32_t elsewhere = block->living & ~barrier->waiting;
    if (!elsewhere)
        return bc_sim_trap(warp, op, lane, BC_SIM_LAUNCH_FAILED,
                           "deadlock: the barrier waits for %u threads, and only %u reach it", barrier->expected,
                           bc_sim_count_lanes(barrier->arrived) * BC_SIM_LANES);
    const bc_sim_warp *other = &block->warps[__builtin_ctz(elsewhere)];
    return bc_sim_trap(warp, op, lane, BC_SIM_LAUNCH_FAILED, "deadlock: warp %d waits at another barrier, at %s",
                       __builtin_ctz(elsewhere), bc_sim_instruction_words(op_at(other, other->paths)).text);
}

static const char *imply_aligned(bc_sim_instruction *op, const bc_sim_kernel *kernel) {
    (void)kernel;
    op->flags |= BC_SIM_ALIGNED;
    return NULL;
}

enum { U32 = BC_SIM_SET(U32), PRED = BC_SIM_SET(PRED) };

/* bar is short for barrier.aligned. */
#define BOTH_SPELLINGS(form, type, operands, mode)                                                                     \
    {"bar." form, type, 0, operands, "cta", .kind = BC_SIM_BARRIER, .variant = (mode), .prepare = imply_aligned}, {    \
        "barrier." form, type, 0, operands, "cta aligned", .kind = BC_SIM_BARRIER, .variant = (mode)                   \
    }

const bc_sim_opcode bc_sim_barrier_opcodes[] = {
    BOTH_SPELLINGS("sync", 0, "u?u", SYNC),
    BOTH_SPELLINGS("arrive", 0, "uu", ARRIVE),
    BOTH_SPELLINGS("red.popc", U32, "Tup", COUNT_VOTES),
    BOTH_SPELLINGS("red.popc", U32, "Tuup", COUNT_VOTES),
    BOTH_SPELLINGS("red.and", PRED, "Tup", ALL_VOTES),
    BOTH_SPELLINGS("red.and", PRED, "Tuup", ALL_VOTES),
    BOTH_SPELLINGS("red.or", PRED, "Tup", ANY_VOTE),
    BOTH_SPELLINGS("red.or", PRED, "Tuup", ANY_VOTE),
    {0},
};
