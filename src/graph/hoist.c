/* Work that gives the same result in every run, such as folding batch norm into weights, goes to the front. */
#include <string.h>

#include "graph/passes.h"

static bool is_constant(const bc_op *op) {
    bool constant = op->in[0] && !op->kind->updates;
    for (int k = 0; k < BC_MAX_INPUTS; k++)
        constant &= !op->in[k] || op->in[k]->constant;
    for (int k = 0; k < BC_MAX_OUTPUTS; k++)
        constant &= !op->out[k] || op->out[k]->region == BC_IN_ARENA;
    return constant;
}

void bc_hoist_constants(bc_program *program) {
    for (int i = 0; i < program->op_count; i++) {
        bc_op op = program->ops[i], *slot = &program->ops[program->prologue_count];
        if (!is_constant(&op))
            continue;
        for (int k = 0; k < BC_MAX_OUTPUTS; k++)
            if (op.out[k])
                op.out[k]->constant = true;
        memmove(slot + 1, slot, (size_t)(i - program->prologue_count++) * sizeof op);
        *slot = op;
    }
}
