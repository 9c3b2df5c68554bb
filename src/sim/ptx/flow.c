#include "sim/ptx/flow.h"

#include "base/memory.h"

static bool jumps(const bc_sim_instruction *op) {
    return op->kind == BC_SIM_BRANCH || op->kind == BC_SIM_SWITCH || op->kind == BC_SIM_EXIT;
}

static const bc_sim_instruction *last_of(const bc_sim_flow *flow, uint32_t stretch) {
    return &flow->code[flow->stretches[stretch].end - 1];
}

static uint32_t target_of(const bc_sim_flow *flow, const bc_sim_instruction *op, uint32_t which) {
    return flow->kernel->targets[(uint32_t)op->offset + which] - (uint32_t)(flow->code - flow->kernel->code);
}

uint32_t bc_sim_successor_count(const bc_sim_flow *flow, uint32_t stretch) {
    const bc_sim_instruction *last = last_of(flow, stretch);
    return last->target_count + (!jumps(last) || last->guard != BC_SIM_TRUE);
}

uint32_t bc_sim_successor(const bc_sim_flow *flow, uint32_t stretch, uint32_t which) {
    const bc_sim_instruction *last = last_of(flow, stretch);
    return which < last->target_count ? flow->stretch_at[target_of(flow, last, which)] : stretch + 1;
}

static void find_stretches(bc_sim_flow *flow) {
    uint32_t *is_target = flow->stretch_at; /* each mark is read just before it is overwritten */
    for (const bc_sim_instruction *op = flow->code; op < flow->code + flow->length; op++)
        for (uint32_t i = 0; i < op->target_count; i++)
            is_target[target_of(flow, op, i)] = true;
    for (uint32_t pc = 0; pc < flow->length; pc++) {
        if (pc == 0 || is_target[pc] || jumps(&flow->code[pc - 1]))
            flow->stretches[flow->count++].begin = pc;
        flow->stretches[flow->count - 1].end = pc + 1;
        flow->stretch_at[pc] = flow->count - 1;
    }
}

/* The last successor, in the order of the text, that the search has not seen; 0 if there is none. */
static uint32_t unseen_successor(const bc_sim_flow *flow, uint32_t stretch, const bool *seen) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < bc_sim_successor_count(flow, stretch); i++) {
        uint32_t next = bc_sim_successor(flow, stretch, i);
        found = !seen[next] && next > found ? next : found;
    }
    return found;
}

/* Ranks in reverse postorder, which puts both arms of an `if` before the place where they join, wherever the compiler
 * wrote them. Searching late successors first also puts a loop's body before what follows the loop. */
static void rank_instructions(const bc_sim_flow *flow, uint32_t *stack, bool *seen) {
    uint32_t rank = flow->length, depth = 1;
    stack[0] = 0;
    seen[0] = true;
    while (depth > 0) {
        uint32_t next = unseen_successor(flow, stack[depth - 1], seen);
        if (next) {
            seen[next] = true;
            stack[depth++] = next;
        } else {
            bc_sim_stretch finished = flow->stretches[stack[--depth]];
            for (uint32_t pc = finished.end; pc-- > finished.begin;)
                flow->code[pc].rank = --rank;
        }
    }
}

bool bc_sim_analyze(bc_sim_kernel *kernel, uint32_t begin, bc_sim_registers registers, uint32_t *slot_end,
                    bc_sim_fault *fault) {
    uint32_t length = (uint32_t)kernel->length - begin;
    bc_sim_flow flow = {kernel, kernel->code + begin, length,
                        .stretches = bc_sim_new(length, sizeof *flow.stretches, fault),
                        .stretch_at = bc_sim_new(length, sizeof *flow.stretch_at, fault)};
    uint32_t *stack = bc_sim_new(length, sizeof *stack, fault);
    bool *seen = bc_sim_new(length, sizeof *seen, fault);
    bool ok = flow.stretches && flow.stretch_at && stack && seen;
    if (ok) {
        find_stretches(&flow);
        rank_instructions(&flow, stack, seen);
        ok = bc_sim_share_slots(&flow, registers, slot_end, fault);
    }
    bc_free(flow.stretches);
    bc_free(flow.stretch_at);
    bc_free(stack);
    bc_free(seen);
    return ok;
}
