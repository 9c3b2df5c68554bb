/* Reverse-mode differentiation: walk the ops backwards and let each emit its own gradient. */
#include "graph/passes.h"

#include <assert.h>

void bc_differentiate(bc_program *program) {
    for (int i = program->op_count - 1; i >= 0; i--) {
        bc_op *op = &program->ops[i];
        if (!op->kind->gradient || !op->out[0]->gradient)
            continue;
        /* Layers form a chain, so no activation has two readers whose gradients would have to be added. */
        assert(op->in[0]->region != BC_IN_ARENA || !op->in[0]->gradient);
        program->layer = op->layer;
        op->kind->gradient(program, op);
    }
}
