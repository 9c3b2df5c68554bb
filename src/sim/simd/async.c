/* cp.async. A copy poisons its destination when it is issued, and moves its data only when a wait covers it. */
#include "sim/simd/locate.h"

#include "base/memory.h"

/* cp.async [to], [from], bytes, and then the bytes to read or a predicate that says to read none. */
enum { TO, FROM, BYTES, SOURCE_SIZE };

static uint8_t zeros[16];

static bc_sim_pending_copy *copy_at(const bc_sim_warp *warp, uint32_t age) {
    return &warp->copies[(warp->first_copy + age) & (warp->copy_capacity - 1)];
}

static bool grow_ring(bc_sim_warp *warp) {
    uint32_t capacity = warp->copy_capacity ? 2 * warp->copy_capacity : 8;
    bc_sim_pending_copy *copies = bc_sim_new(capacity, sizeof *copies, &warp->block->fault);
    if (!copies)
        return false;
    for (uint32_t age = 0; age < warp->copy_count; age++)
        copies[age] = *copy_at(warp, age);
    bc_free(warp->copies);
    warp->copies = copies;
    warp->copy_capacity = capacity;
    warp->first_copy = 0;
    return true;
}

/* Sorts the lanes into those that read all of their bytes, which it returns, and those that read only some. */
BC_SIM_INLINE uint32_t whole_lanes(const bc_sim_warp *warp, const bc_sim_instruction *op, bc_sim_pending_copy *copy) {
    copy->partial = 0;
    if (op->operand_count <= SOURCE_SIZE)
        return copy->lanes;
    if (op->types[SOURCE_SIZE] == BC_SIM_PRED)
        return copy->lanes & ~bc_sim_predicate(warp, op, SOURCE_SIZE);
    const uint32_t *sizes = bc_sim_input(warp, op, SOURCE_SIZE);
    bc_sim_slot whole, empty;
    for (int lane = 0; lane < BC_SIM_LANES; lane++) {
        whole[lane] = -(uint32_t)(sizes[lane] == copy->bytes);
        empty[lane] = -(uint32_t)(sizes[lane] == 0);
    }
    copy->partial = copy->lanes & ~bc_sim_collect(whole) & ~bc_sim_collect(empty);
    return copy->lanes & bc_sim_collect(whole);
}

static bool locate_partial_lanes(bc_sim_warp *warp, const bc_sim_instruction *op, bc_sim_pending_copy *copy) {
    for (uint32_t left = copy->partial; left; left &= left - 1) {
        int lane = bc_sim_first_lane(left);
        uint32_t size = bc_sim_input(warp, op, SOURCE_SIZE)[lane];
        if (size > copy->bytes)
            return bc_sim_trap(warp, op, lane, BC_SIM_ILLEGAL_INSTRUCTION, "a copy of %u bytes cannot read %u",
                               copy->bytes, size);
        bc_sim_access access = {FROM, op->source_offset, BC_SIM_GLOBAL, size, copy->bytes, false};
        copy->size[lane] = size;
        copy->from[lane] = bc_sim_locate_lane(warp, op, &access, lane);
        if (!copy->from[lane])
            return false;
    }
    return true;
}

BC_SIM_INLINE bool issue(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, uint32_t bytes) {
    if (warp->copy_count == warp->copy_capacity && !grow_ring(warp))
        return false;
    bc_sim_pending_copy *copy = copy_at(warp, warp->copy_count++);
    copy->lanes = lanes;
    copy->bytes = bytes;
    memcpy(copy->group, warp->commits, sizeof copy->group);

    bc_sim_access to = {TO, op->offset, BC_SIM_SHARED, bytes, bytes, true};
    bc_sim_access from = {FROM, op->source_offset, BC_SIM_GLOBAL, bytes, bytes, false};
    uint32_t whole = whole_lanes(warp, op, copy);
    if (!bc_sim_locate(warp, op, to, lanes, warp->block->sink, copy->to))
        return false;
    if (!whole)
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            copy->from[lane] = zeros;
    else if (!bc_sim_locate(warp, op, from, whole, zeros, copy->from))
        return false;
    if (copy->partial && !locate_partial_lanes(warp, op, copy))
        return false;

    static const uint32_t poison[] = {BC_SIM_POISON, BC_SIM_POISON, BC_SIM_POISON, BC_SIM_POISON};
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        memcpy(copy->to[lane], poison, bytes);
    return true;
}

static bool copy_16_bytes(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    if (bc_sim_input(warp, op, BYTES)[0] != 16)
        return bc_sim_trap(warp, op, bc_sim_first_lane(lanes), BC_SIM_ILLEGAL_INSTRUCTION,
                           "cp.async copies 16 bytes, or with .ca also 4 or 8");
    return issue(warp, op, lanes, 16);
}

static bool copy_any_size(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    switch (bc_sim_input(warp, op, BYTES)[0]) {
    case 4:
        return issue(warp, op, lanes, 4);
    case 8:
        return issue(warp, op, lanes, 8);
    default:
        return copy_16_bytes(warp, op, lanes);
    }
}

static bool commit_group(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    (void)op;
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        warp->commits[lane] += bc_sim_spread(lanes, lane) & 1;
    return true;
}

BC_SIM_INLINE void deliver_all(const bc_sim_pending_copy *copy, size_t bytes) {
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        memcpy(copy->to[lane], copy->from[lane], bytes);
}

static void deliver(bc_sim_pending_copy *copy, uint32_t lanes) {
    if (lanes != copy->lanes || copy->partial) {
        for (uint32_t left = lanes; left; left &= left - 1) {
            int lane = bc_sim_first_lane(left);
            memset(copy->to[lane], 0, copy->bytes);
            memcpy(copy->to[lane], copy->from[lane], copy->partial >> lane & 1 ? copy->size[lane] : copy->bytes);
        }
        copy->partial |= lanes; /* keeps the other lanes off the path below, which would deliver these again */
    } else if (copy->bytes == 16) {
        deliver_all(copy, 16);
    } else if (copy->bytes == 8) {
        deliver_all(copy, 8);
    } else {
        deliver_all(copy, 4);
    }
    copy->lanes &= ~lanes;
}

/* Completes all but each lane's `spared` newest groups. */
static void complete(bc_sim_warp *warp, uint32_t lanes, uint32_t spared) {
    for (uint32_t age = 0; age < warp->copy_count; age++) {
        bc_sim_pending_copy *copy = copy_at(warp, age);
        bc_sim_slot old_enough;
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            old_enough[lane] = -(uint32_t)(warp->commits[lane] - copy->group[lane] > spared);
        uint32_t due = bc_sim_collect(old_enough) & lanes & copy->lanes;
        if (due)
            deliver(copy, due);
    }
    for (; warp->copy_count > 0 && !copy_at(warp, 0)->lanes; warp->copy_count--)
        warp->first_copy++;
}

static bool wait_group(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    complete(warp, lanes, bc_sim_input(warp, op, 0)[0]);
    return true;
}

static bool wait_all(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    commit_group(warp, op, lanes);
    complete(warp, lanes, 0);
    return true;
}

#define PREFETCH "L2::64B L2::128B L2::256B"

const bc_sim_opcode BC_SIM_VARIANT(bc_sim_async_opcodes)[] = {
    {"cp.async.ca.shared.global", 0, 0, "aau?u", PREFETCH, .run = copy_any_size, .arch = 80},
    {"cp.async.ca.shared.global", 0, 0, "aaup", PREFETCH, .run = copy_any_size, .arch = 80},
    {"cp.async.cg.shared.global", 0, 0, "aau?u", PREFETCH, .run = copy_16_bytes, .arch = 80},
    {"cp.async.cg.shared.global", 0, 0, "aaup", PREFETCH, .run = copy_16_bytes, .arch = 80},
    {"cp.async.commit_group", 0, 0, "", .run = commit_group, .arch = 80},
    {"cp.async.wait_group", 0, 0, "u", .run = wait_group, .arch = 80},
    {"cp.async.wait_all", 0, 0, "", .run = wait_all, .arch = 80},
    {0},
};
