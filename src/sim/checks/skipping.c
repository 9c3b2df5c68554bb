#include "sim/checks/skipping.h"

#include "sim/checks/habits.h"
#include "sim/machine/describe.h"
#include "sim/simd/lanes.h"

/* A search through the code. Both arrays have an item for each instruction. */
typedef struct {
    const bc_sim_kernel *kernel;
    bool *seen;
    uint32_t *stack;
    size_t depth;
} search;

static void push(search *s, uint32_t pc) {
    if (pc < s->kernel->length && !s->seen[pc]) {
        s->seen[pc] = true;
        s->stack[s->depth++] = pc;
    }
}

static bool reaches(search *s, uint32_t from, uint32_t to) {
    memset(s->seen, 0, s->kernel->length * sizeof *s->seen);
    s->depth = 0;
    for (push(s, from); s->depth > 0 && !s->seen[to];) {
        uint32_t pc = s->stack[--s->depth];
        const bc_sim_instruction *op = &s->kernel->code[pc];
        for (uint32_t i = 0; bc_sim_jumps(op) && i < op->target_count; i++)
            push(s, s->kernel->targets[op->offset + i]);
        if (bc_sim_falls_through(op))
            push(s, pc + 1);
    }
    return s->seen[to];
}

/* Whether `work` can only come after `pc`. False too, with the fault set, if memory is short. */
static bool is_past(bc_sim_block *block, uint32_t pc, uint32_t work) {
    uint64_t pair = (uint64_t)(pc + 1) << 32 | work;
    uint64_t *fair = &block->worker->fair_exits[(pc * 31 + work) % BC_SIM_REMEMBERED_EXITS];
    if (*fair == pair)
        return false;
    size_t length = block->kernel->length;
    search s = {block->kernel, bc_sim_new(length, sizeof *s.seen, &block->fault),
                bc_sim_new(length, sizeof *s.stack, &block->fault), 0};
    bool past = s.seen && s.stack && !reaches(&s, work, pc) && reaches(&s, pc, work);
    bc_free(s.seen);
    bc_free(s.stack);
    *fair = past ? 0 : pair;
    return past;
}

bool bc_sim_check_exits(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, bc_sim_warp *other,
                        uint32_t gone) {
    bc_sim_block *block = warp->block;
    bool is_barrier = op->kind == BC_SIM_BARRIER;
    for (uint32_t *excused = &other->excused[is_barrier]; (gone &= ~*excused);) {
        int lane = bc_sim_first_lane(gone);
        uint32_t work = other->last_work[lane], alike = gone & bc_sim_lanes_holding(other->last_work, work);
        if (is_past(block, bc_sim_pc(warp, op), work))
            return bc_sim_trap(
                warp, op, bc_sim_first_lane(lanes), BC_SIM_LAUNCH_FAILED,
                "%s: lanes 0x%08x of warp %u never come here; %s goes on to %s",
                is_barrier ? "divergent barrier" : "lanes of the mask are missing", alike,
                other->first_thread / BC_SIM_LANES,
                bc_sim_thread_words(block->launch, block->number, other->first_thread + (uint32_t)lane).text,
                bc_sim_instruction_words(&block->kernel->code[work]).text);
        if (block->fault.code)
            return false;
        *excused |= alike;
    }
    return true;
}
