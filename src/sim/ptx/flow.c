#include "sim/ptx/flow.h"

#include "base/memory.h"

static bool jumps(const bc_sim_instruction *op) {
    return op->kind == BC_SIM_BRANCH || op->kind == BC_SIM_SWITCH || op->kind == BC_SIM_EXIT;
}

static const bc_sim_instruction *last_of(const bc_sim_flow *flow, uint32_t stretch) {
    return &flow->kernel->code[flow->stretches[stretch].end - 1];
}

uint32_t bc_sim_successor_count(const bc_sim_flow *flow, uint32_t stretch) {
    const bc_sim_instruction *last = last_of(flow, stretch);
    return last->target_count + (!jumps(last) || last->guard != BC_SIM_TRUE);
}

uint32_t bc_sim_successor(const bc_sim_flow *flow, uint32_t stretch, uint32_t which) {
    const bc_sim_instruction *last = last_of(flow, stretch);
    return which < last->target_count ? flow->stretch_at[flow->kernel->targets[last->offset + which]] : stretch + 1;
}

static void find_stretches(bc_sim_flow *flow) {
    const bc_sim_kernel *kernel = flow->kernel;
    uint32_t *is_target = flow->stretch_at; /* each mark is read just before it is overwritten */
    for (size_t i = 0; i < kernel->target_count; i++)
        is_target[kernel->targets[i]] = true;
    for (uint32_t pc = 0; pc < kernel->length; pc++) {
        if (pc == 0 || is_target[pc] || jumps(&kernel->code[pc - 1]))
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
    uint32_t rank = (uint32_t)flow->kernel->length, depth = 1;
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
                flow->kernel->code[pc].rank = --rank;
        }
    }
}

bool bc_sim_analyze(bc_sim_kernel *kernel, bc_sim_fault *fault) {
    bc_sim_flow flow = {.kernel = kernel,
                        .stretches = bc_sim_new(kernel->length, sizeof *flow.stretches, fault),
                        .stretch_at = bc_sim_new(kernel->length, sizeof *flow.stretch_at, fault)};
    uint32_t *stack = bc_sim_new(kernel->length, sizeof *stack, fault);
    bool *seen = bc_sim_new(kernel->length, sizeof *seen, fault);
    bool ok = flow.stretches && flow.stretch_at && stack && seen;
    if (ok) {
        find_stretches(&flow);
        rank_instructions(&flow, stack, seen);
        ok = bc_sim_share_slots(&flow, fault);
    }
    bc_free(flow.stretches);
    bc_free(flow.stretch_at);
    bc_free(stack);
    bc_free(seen);
    return ok;
}
