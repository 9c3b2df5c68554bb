/* Fusion: a pointwise op becomes the epilogue of the op before it, which saves a trip through memory. */
#include "graph/passes.h"

/* The ops that can be an epilogue. Which ops can take one is for the back end to say. */
static const struct {
    bc_op_id op;
    bc_epilogue_kind epilogue;
} fusions[] = {
    {BC_OP_ACTIVATION, BC_EPILOGUE_ACTIVATE},
    {BC_OP_ACTIVATION_GRADIENT, BC_EPILOGUE_DERIVATIVE},
};

static bc_epilogue_kind as_epilogue(const bc_op *op) {
    for (int i = 0; i < BC_COUNT(fusions); i++)
        if (fusions[i].op == op->kind->id)
            return fusions[i].epilogue;
    return BC_EPILOGUE_NONE;
}

static bool try_to_fuse(bc_backend *backend, bc_op *producer, const bc_op *consumer) {
    bc_epilogue_kind kind = as_epilogue(consumer);
    if (kind == BC_EPILOGUE_NONE || producer->epilogue.kind != BC_EPILOGUE_NONE)
        return false;
    bc_op fused = *producer;
    fused.epilogue = (bc_epilogue){.kind = kind, .activation = consumer->as.activation};
    fused.in[BC_EPILOGUE_INPUT] = consumer->in[1];
    fused.out[0] = consumer->out[0];
    if (!backend->fuses(backend, &fused))
        return false;
    *producer = fused;
    return true;
}

bc_status bc_fuse(bc_program *program, bc_backend *backend, bc_error *err) {
    int *readers = bc_alloc((size_t)program->tensor_count, sizeof *readers);
    if (!readers)
        return bc_fail_memory(err);
    for (int i = 0; i < program->op_count; i++)
        for (int k = 0; k < BC_MAX_INPUTS; k++)
            if (program->ops[i].in[k])
                readers[program->ops[i].in[k] - program->tensors]++;
    if (program->result)
        readers[program->result - program->tensors]++;

    int kept = 0;
    for (int i = 0; i < program->op_count; i++) {
        const bc_op *op = &program->ops[i];
        const bc_tensor *between = op->in[0];
        /* The tensor between the two is never stored, so nobody else may want it. */
        bool private = kept > 0 && between && between == program->ops[kept - 1].out[0] &&
                       between->region == BC_IN_ARENA && readers[between - program->tensors] == 1;
        if (!private || !try_to_fuse(backend, &program->ops[kept - 1], op))
            program->ops[kept++] = *op;
    }
    program->op_count = kept;
    bc_free(readers);
    return BC_OK;
}
