/* The warp scheduler.
 *
 * Lanes that take different branches become separate paths. The path whose instruction has the lowest rank runs first,
 * and paths merge when they meet, so lanes reconverge as early as they can. As on a card, nothing depends on that:
 * an instruction that needs other lanes parks its path until they come. */
#include "sim/machine/warp.h"

#include <fenv.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

uint64_t bc_sim_read_lane(const bc_sim_warp *warp, const bc_sim_instruction *op, int operand, int lane) {
    if (op->types[operand] == BC_SIM_PRED)
        return bc_sim_predicate(warp, op, operand) >> lane & 1;
    const uint32_t *words = bc_sim_input(warp, op, operand);
    uint64_t high = bc_sim_is_wide(op, operand) ? words[BC_SIM_LANES + lane] : 0;
    return bc_sim_extend(op->types[operand], high << 32 | words[lane]);
}

void bc_sim_write_lane(bc_sim_warp *warp, const bc_sim_instruction *op, int operand, int lane, uint64_t value) {
    if (op->types[operand] == BC_SIM_PRED) {
        bc_sim_set_predicate(warp, op, operand, 1u << lane, -(uint32_t)(value & 1));
        return;
    }
    uint32_t *words = bc_sim_output(warp, op, operand);
    value = bc_sim_extend(op->types[operand], value);
    words[lane] = (uint32_t)value;
    if (bc_sim_is_wide(op, operand))
        words[BC_SIM_LANES + lane] = (uint32_t)(value >> 32);
}

/* The instruction's text on one line, with single spaces. */
static void quote(const bc_sim_instruction *op, char *text, size_t capacity) {
    size_t length = 0;
    for (const char *c = op->text; *c && *c != ';' && length + 1 < capacity; c++) {
        if (*c > ' ')
            text[length++] = *c;
        else if (length > 0 && text[length - 1] != ' ')
            text[length++] = ' ';
    }
    text[length] = '\0';
}

bool bc_sim_trap(bc_sim_warp *warp, const bc_sim_instruction *op, int lane, bc_sim_result code, const char *format,
                 ...) {
    char cause[384];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    char text[160];
    quote(op, text, sizeof text);
    bc_sim_block *block = warp->block;
    bc_sim_slot *tid = &warp->slots[BC_SIM_TID];
    return bc_sim_fail(&block->fault, code, "kernel %s, block (%u, %u, %u), thread (%u, %u, %u), PTX line %u `%s`: %s",
                       block->kernel->name, block->index[0], block->index[1], block->index[2], tid[0][lane],
                       tid[1][lane], tid[2][lane], op->line, text, cause);
}

/* Lanes that join a waiting path wake it, to look again at whether it has all it needs. */
static void add_path(bc_sim_warp *warp, uint32_t pc, uint32_t lanes, bool waiting) {
    if (!lanes)
        return;
    for (bc_sim_path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->pc == pc) {
            path->lanes |= lanes;
            path->waiting = false;
            return;
        }
    }
    warp->paths[warp->path_count++] = (bc_sim_path){pc, lanes, waiting};
}

/* The path to run next, or NULL if all are waiting. */
static bc_sim_path *first_ready_path(bc_sim_warp *warp, const bc_sim_instruction *code) {
    bc_sim_path *first = NULL;
    for (bc_sim_path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (!path->waiting && (!first || code[path->pc].rank < code[first->pc].rank))
            first = path;
    return first;
}

/* The lanes that must be at a synchronizing instruction before it can run. */
static uint32_t lanes_needed(const bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    if (op->kind == BC_SIM_WHOLE_WARP)
        return BC_SIM_ALL_LANES;
    const uint32_t *members = bc_sim_input(warp, op, op->operand_count - 1);
    uint32_t needed = 0;
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        needed |= members[lane] & -(lanes >> lane & 1);
    return needed & warp->alive;
}

static bool run_rounded(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    fesetround(modes[op->rounding]);
    bool ok = op->run(warp, op, lanes);
    fesetround(FE_TONEAREST);
    return ok;
}

static bool run_switch(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    const uint32_t *choice = bc_sim_input(warp, op, 0);
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        if (choice[lane] >= op->target_count)
            return bc_sim_trap(warp, op, lane, BC_SIM_ILLEGAL_INSTRUCTION, "branch to target %u of %u", choice[lane],
                               op->target_count);
        add_path(warp, warp->block->kernel->targets[op->offset + choice[lane]], 1u << lane, false);
    }
    return true;
}

/* Deals with lanes that cannot simply go on to the next instruction. */
static bool divert(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    const bc_sim_kernel *kernel = warp->block->kernel;
    switch (op->kind) {
    case BC_SIM_BRANCH:
        add_path(warp, kernel->targets[op->offset], lanes, false);
        return true;
    case BC_SIM_SWITCH:
        return run_switch(warp, op, lanes);
    case BC_SIM_EXIT:
        warp->alive &= ~lanes;
        for (uint32_t i = 0; i < warp->path_count; i++)
            warp->paths[i].waiting = false; /* nobody waits for a lane that has exited */
        return true;
    default:
        add_path(warp, (uint32_t)(op - kernel->code), lanes, true);
        return true;
    }
}

/* The simulator's inner loop: runs one path until it splits, waits, or reaches the rank of another. */
static bool run_path(bc_sim_warp *warp, bc_sim_path path, uint32_t rank_limit) {
    const bc_sim_kernel *kernel = warp->block->kernel;
    const uint32_t *predicates = warp->predicates;
    const bc_sim_instruction *op = &kernel->code[path.pc];
    while (op->rank < rank_limit) {
        uint32_t lanes = path.lanes & (predicates[op->guard] ^ op->guard_flip);
        if (!lanes) {
            op++;
        } else if (op->kind == BC_SIM_PLAIN || (op->kind == BC_SIM_WHOLE_WARP && lanes == BC_SIM_ALL_LANES) ||
                   (op->kind == BC_SIM_MEMBERS && !(lanes_needed(warp, op, lanes) & ~lanes))) {
            if (!op->run(warp, op, lanes))
                return false;
            op++;
        } else if (op->kind == BC_SIM_BRANCH && lanes == path.lanes) {
            op = &kernel->code[kernel->targets[op->offset]];
        } else if (op->kind == BC_SIM_ROUNDED) {
            if (!run_rounded(warp, op, lanes))
                return false;
            op++;
        } else {
            add_path(warp, (uint32_t)(op - kernel->code) + 1, path.lanes & ~lanes, false);
            return divert(warp, op, lanes);
        }
    }
    add_path(warp, (uint32_t)(op - kernel->code), path.lanes, false);
    return true;
}

/* bar.warp.sync, the one instruction of its kind with no result. */
static bool is_warp_barrier(const bc_sim_instruction *op) {
    return op->kind == BC_SIM_MEMBERS && op->output_count == 0;
}

/* Lanes may meet at different bar.warp.sync instructions. Lets such lanes go on, and says whether there were any. */
static bool release_warp_barriers(bc_sim_warp *warp, const bc_sim_instruction *code) {
    bc_sim_path paths[BC_SIM_LANES];
    uint32_t count = warp->path_count, arrived = 0;
    memcpy(paths, warp->paths, count * sizeof *paths);
    for (uint32_t i = 0; i < count; i++)
        if (is_warp_barrier(&code[paths[i].pc]))
            arrived |= paths[i].lanes;

    bool any = false;
    warp->path_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const bc_sim_instruction *op = &code[paths[i].pc];
        bool released = is_warp_barrier(op) && !(lanes_needed(warp, op, paths[i].lanes) & ~arrived);
        add_path(warp, paths[i].pc + released, paths[i].lanes, !released);
        any |= released;
    }
    return any;
}

/* Every path is waiting, and not for the block: says for what. */
static bool report_stuck(bc_sim_warp *warp, const bc_sim_instruction *code) {
    for (const bc_sim_path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        const bc_sim_instruction *op = &code[path->pc];
        int lane = bc_sim_first_lane(path->lanes);
        if (op->kind == BC_SIM_WHOLE_WARP)
            return bc_sim_trap(warp, op, lane, BC_SIM_ILLEGAL_INSTRUCTION,
                               "this needs the whole warp, but lanes 0x%08x are missing", ~path->lanes);
        if (op->kind == BC_SIM_MEMBERS)
            return bc_sim_trap(warp, op, lane, BC_SIM_LAUNCH_FAILED, "deadlock: lanes 0x%08x never arrive",
                               lanes_needed(warp, op, path->lanes) & ~path->lanes);
    }
    const bc_sim_path *paths = warp->paths;
    return bc_sim_trap(warp, &code[paths[0].pc], bc_sim_first_lane(paths[0].lanes), BC_SIM_LAUNCH_FAILED,
                       "divergent barrier: lanes 0x%08x of the same warp wait at line %u", paths[1].lanes,
                       code[paths[1].pc].line);
}

bool bc_sim_run_warp(bc_sim_warp *warp) {
    const bc_sim_instruction *code = warp->block->kernel->code;
    while (warp->path_count > 0) {
        bc_sim_path *first = first_ready_path(warp, code);
        if (first) {
            bc_sim_path path = *first;
            *first = warp->paths[--warp->path_count];
            const bc_sim_path *second = first_ready_path(warp, code);
            if (!run_path(warp, path, second ? code[second->pc].rank : UINT32_MAX))
                return false;
        } else if (warp->path_count == 1 && code[warp->paths[0].pc].kind == BC_SIM_BARRIER) {
            return true;
        } else if (!release_warp_barriers(warp, code)) {
            return report_stuck(warp, code);
        }
    }
    return true;
}
