#include "graph/uses.h"

static void add_reader(bc_use *use, int op) {
    use->last_reader = op;
    use->readers++;
}

bc_use *bc_find_uses(const bc_program *program) {
    bc_use *uses = bc_alloc((size_t)program->tensor_count, sizeof *uses);
    if (!uses)
        return NULL;
    for (int i = 0; i < program->tensor_count; i++)
        uses[i] = (bc_use){BC_NO_OP, BC_NO_OP, 0};
    for (int i = 0; i < program->op_count; i++) {
        const bc_op *op = &program->ops[i];
        for (int k = 0; k < BC_MAX_INPUTS; k++)
            if (op->in[k])
                add_reader(bc_use_of(uses, program, op->in[k]), i);
        for (int k = 0; k < BC_MAX_OUTPUTS; k++) {
            if (op->out[k] && op->kind->updates >> k & 1)
                add_reader(bc_use_of(uses, program, op->out[k]), i);
            if (op->out[k])
                bc_use_of(uses, program, op->out[k])->writer = i;
        }
    }
    if (program->result)
        add_reader(bc_use_of(uses, program, program->result), program->op_count);
    return uses;
}
