/* One block: its memory, and its warps taking turns from barrier to barrier. */
#include "sim/machine/warp.h"

#include "base/memory.h"

#include <string.h>

enum { CACHE_LINE = 64 };

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static void fill(uint32_t *slot, uint32_t value) {
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        slot[lane] = value;
}

/* Hands out aligned pieces of the block's storage. With no storage yet, it only adds up their sizes. */
static void *carve(const bc_sim_block *block, size_t *used, size_t size) {
    size_t start = *used;
    *used += round_up(size, CACHE_LINE);
    if (!block->storage)
        return NULL;
    return (char *)block->storage + (-(uintptr_t)block->storage & (CACHE_LINE - 1)) + start;
}

/* Returns the bytes of storage needed. The constants come first: a slot that follows them is always readable. */
static size_t divide_storage(bc_sim_block *block) {
    const bc_sim_kernel *kernel = block->kernel;
    size_t used = 0;
    bc_sim_slot *pool = carve(block, &used, kernel->constant_count * sizeof(bc_sim_slot));
    for (uint32_t i = 0; i < block->warp_count; i++) {
        bc_sim_warp *warp = &block->warps[i];
        warp->constants = pool ? pool + kernel->constant_count : NULL;
        warp->slots = carve(block, &used, (kernel->slot_count + 1) * sizeof(bc_sim_slot));
        warp->predicates = carve(block, &used, kernel->predicate_count * sizeof(uint32_t));
    }
    block->bytes[BC_SIM_SHARED] = carve(block, &used, block->shared_bytes);
    block->bytes[BC_SIM_LOCAL] = carve(block, &used, (size_t)block->local_stride * block->thread_count);
    block->bytes[BC_SIM_PARAM] = block->launch->params;
    for (int space = BC_SIM_SHARED; space < BC_SIM_GLOBAL; space++)
        block->regions[space] = carve(block, &used, kernel->layouts[space].count * sizeof(bc_sim_region));
    return used + CACHE_LINE;
}

/* The size of a space's dynamic variable. Our frames are far larger than a card's, so the stack is too. */
static uint32_t dynamic_size(const bc_sim_launch *launch, bc_sim_space space) {
    if (space == BC_SIM_SHARED)
        return launch->dynamic_shared;
    const bc_sim_layout *layout = &launch->kernel->layouts[space];
    for (size_t i = 0; i < layout->count; i++)
        if (layout->variables[i].dynamic)
            return (uint32_t)bc_min(16 * (int64_t)(launch->stack_limit ? launch->stack_limit : 1024), 512 << 10);
    return 0;
}

static uint32_t space_size(const bc_sim_launch *launch, bc_sim_space space) {
    return (uint32_t)round_up(launch->kernel->layouts[space].bytes, CACHE_LINE) + dynamic_size(launch, space);
}

static void place_variables(bc_sim_block *block, bc_sim_space space) {
    const bc_sim_layout *layout = &block->kernel->layouts[space];
    for (size_t i = 0; i < layout->count; i++) {
        const bc_sim_variable *variable = &layout->variables[i];
        block->regions[space][i] = (bc_sim_region){
            .address = variable->address,
            .size = variable->dynamic ? dynamic_size(block->launch, space) : variable->size,
            .host = block->bytes[space] + (variable->dynamic ? round_up(layout->bytes, CACHE_LINE) : variable->offset),
            .name = variable->name,
        };
    }
}

/* Sets the special registers that are the same in every block. */
static void number_threads(bc_sim_warp *warp, const bc_sim_launch *launch) {
    const uint32_t *size = launch->block;
    for (uint32_t lane = 0; lane < BC_SIM_LANES; lane++) {
        uint32_t thread = warp->first_thread + lane;
        warp->slots[BC_SIM_TID][lane] = thread % size[0];
        warp->slots[BC_SIM_TID + 1][lane] = thread / size[0] % size[1];
        warp->slots[BC_SIM_TID + 2][lane] = thread / size[0] / size[1];
        warp->slots[BC_SIM_LANE_ID][lane] = lane;
    }
    for (int axis = 0; axis < 3; axis++) {
        fill(warp->slots[BC_SIM_NTID + axis], size[axis]);
        fill(warp->slots[BC_SIM_NCTAID + axis], launch->grid[axis]);
    }
}

bool bc_sim_block_open(bc_sim_block *block, const bc_sim_launch *launch, const bc_sim_memory *memory) {
    const bc_sim_kernel *kernel = launch->kernel;
    *block = (bc_sim_block){.launch = launch, .kernel = kernel, .memory = memory};
    block->thread_count = launch->block[0] * launch->block[1] * launch->block[2];
    block->warp_count = (block->thread_count + BC_SIM_LANES - 1) / BC_SIM_LANES;
    block->shared_bytes = space_size(launch, BC_SIM_SHARED);
    block->local_stride = (uint32_t)round_up(space_size(launch, BC_SIM_LOCAL), CACHE_LINE);
    block->warps = bc_sim_new(block->warp_count, sizeof *block->warps, &block->fault);
    if (!block->warps)
        return false;
    block->storage = bc_sim_new(divide_storage(block), 1, &block->fault);
    if (!block->storage)
        return false;
    divide_storage(block);

    for (int space = BC_SIM_SHARED; space < BC_SIM_GLOBAL; space++)
        place_variables(block, space);
    for (size_t i = 0; i < kernel->constant_count; i++)
        fill(*(block->warps[0].constants - 1 - i), kernel->constants[i]);
    for (uint32_t i = 0; i < block->warp_count; i++) {
        block->warps[i].block = block;
        block->warps[i].first_thread = i * BC_SIM_LANES;
        number_threads(&block->warps[i], launch);
    }
    return true;
}

void bc_sim_block_close(bc_sim_block *block) {
    for (uint32_t i = 0; block->warps && i < block->warp_count; i++)
        bc_free(block->warps[i].copies);
    bc_free(block->warps);
    bc_free(block->storage);
}

static void start_warp(bc_sim_warp *warp) {
    const bc_sim_block *block = warp->block;
    const bc_sim_kernel *kernel = block->kernel;
    for (int axis = 0; axis < 3; axis++)
        fill(warp->slots[BC_SIM_CTAID + axis], block->index[axis]);
    for (size_t i = 0; i < kernel->unwritten_count; i++)
        fill(warp->slots[kernel->unwritten[i]], BC_SIM_POISON);
    bc_sim_poison(warp->predicates, kernel->predicate_count * sizeof *warp->predicates);
    warp->predicates[BC_SIM_TRUE] = BC_SIM_ALL_LANES;

    uint32_t threads = block->thread_count - warp->first_thread;
    warp->alive = threads >= BC_SIM_LANES ? BC_SIM_ALL_LANES : (1u << threads) - 1;
    warp->paths[0] = (bc_sim_path){.lanes = warp->alive};
    warp->path_count = 1;
    warp->copy_count = 0;
    warp->clock = 0;
    fill(warp->commits, 0);
}

static const bc_sim_instruction *barrier_of(const bc_sim_warp *warp) {
    return &warp->block->kernel->code[warp->paths[0].pc];
}

static uint32_t barrier_operand(const bc_sim_warp *warp, int operand) {
    return bc_sim_input(warp, barrier_of(warp), operand)[bc_sim_first_lane(warp->alive)];
}

static bool is_waiting(const bc_sim_warp *warp) {
    return warp->path_count > 0 && warp->paths[0].waiting;
}

/* Whether two warps wait together: a barrier with a thread count goes by its number, any other by its place. */
static bool wait_together(const bc_sim_warp *a, const bc_sim_warp *b) {
    bool counted = barrier_of(a)->operand_count == 2 && barrier_of(b)->operand_count == 2;
    return (counted || barrier_of(a) == barrier_of(b)) && barrier_operand(a, 0) == barrier_operand(b, 0);
}

/* Lets the warps at this warp's barrier go on, if enough of them are there. */
static bool try_barrier(bc_sim_block *block, const bc_sim_warp *warp) {
    uint32_t arrived = 0, living = 0;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        living |= (uint32_t)(block->warps[i].path_count > 0) << i;
        arrived |= (uint32_t)(is_waiting(&block->warps[i]) && wait_together(warp, &block->warps[i])) << i;
    }
    bool counted = barrier_of(warp)->operand_count == 2;
    if (counted ? (uint32_t)__builtin_popcount(arrived) * BC_SIM_LANES < barrier_operand(warp, 1) : arrived != living)
        return false;
    for (; arrived; arrived &= arrived - 1) {
        bc_sim_path *path = &block->warps[__builtin_ctz(arrived)].paths[0];
        path->pc++;
        path->waiting = false;
    }
    return true;
}

static bool report_barrier(bc_sim_block *block, bc_sim_warp *warp) {
    const bc_sim_instruction *op = barrier_of(warp);
    int lane = bc_sim_first_lane(warp->alive);
    for (uint32_t i = 0; i < block->warp_count && op->operand_count == 1; i++)
        if (is_waiting(&block->warps[i]) && !wait_together(warp, &block->warps[i]))
            return bc_sim_trap(warp, op, lane, BC_SIM_LAUNCH_FAILED, "divergent barrier: warp %u waits at line %u", i,
                               barrier_of(&block->warps[i])->line);
    return bc_sim_trap(warp, op, lane, BC_SIM_LAUNCH_FAILED, "deadlock: too few threads reach this barrier");
}

bool bc_sim_block_run(bc_sim_block *block, uint64_t number) {
    const uint32_t *grid = block->launch->grid;
    block->index[0] = (uint32_t)(number % grid[0]);
    block->index[1] = (uint32_t)(number / grid[0] % grid[1]);
    block->index[2] = (uint32_t)(number / grid[0] / grid[1]);
    bc_sim_poison(block->bytes[BC_SIM_SHARED], block->shared_bytes);
    bc_sim_poison(block->bytes[BC_SIM_LOCAL], (size_t)block->local_stride * block->thread_count);
    for (uint32_t i = 0; i < block->warp_count; i++)
        start_warp(&block->warps[i]);

    for (;;) {
        /* Odd blocks run their warps backwards, so that a missing barrier cannot be saved by one lucky order. */
        for (uint32_t i = 0; i < block->warp_count; i++)
            if (!bc_sim_run_warp(&block->warps[number % 2 ? block->warp_count - 1 - i : i]))
                return false;
        bc_sim_warp *stuck = NULL;
        bool released = false;
        for (bc_sim_warp *warp = block->warps; warp < block->warps + block->warp_count && !released; warp++) {
            if (is_waiting(warp)) {
                released = try_barrier(block, warp);
                stuck = stuck ? stuck : warp;
            }
        }
        if (!released)
            return !stuck || report_barrier(block, stuck);
    }
}

bool bc_sim_print(bc_sim_warp *warp, const char *text, size_t length) {
    bc_buffer_format(&warp->block->text, "%.*s", (int)length, text);
    return !warp->block->text.failed || bc_sim_fail(&warp->block->fault, BC_SIM_OUT_OF_MEMORY, "no room for printf");
}
