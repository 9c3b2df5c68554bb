/* Reverse-mode differentiation: walk the ops backwards and let each emit its own gradient. */
#include "graph/passes.h"

void bc_differentiate(bc_program *program) {
    for (int i = program->op_count - 1; i >= 0; i--) {
        bc_op *op = &program->ops[i];
        if (!op->kind->gradient || !op->out[0]->needs_gradient || !op->out[0]->gradient)
            continue;
        program->layer = op->layer;
        op->kind->gradient(program, op);
    }
}
