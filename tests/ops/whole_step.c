/* A small network, op by op and then as one program. */
#include <string.h>

#include "graph/passes.h"
#include "ops/trials.h"

static const bc_family_tests *family_of(bc_op_id op) {
    return op == BC_OP_CONV ? &bc_conv_tests : op == BC_OP_MAX_POOL ? &bc_pooling_tests : &bc_pointwise_tests;
}

static void emit_network(bc_rig *rig) {
    static const bc_case layers[] = {
        {.op = BC_OP_RESCALE, .as.rescale = {0.5f, 0.1f}},
        {.op = BC_OP_CONV, .shape = {.n = 6, .h = 12, .w = 12, .c = 3, .filters = 16, .size = {3}, .same = true}},
        {.op = BC_OP_ACTIVATION, .as.activation = {.kind = BC_RELU}},
        {.op = BC_OP_MAX_POOL, .shape = {.n = 6, .h = 12, .w = 12, .c = 16, .size = {2}, .stride = {2}}},
        {.op = BC_OP_CONV, .shape = {.n = 6, .h = 6, .w = 6, .c = 16, .filters = 20, .size = {3}, .same = true}},
        {.op = BC_OP_ACTIVATION, .as.activation = {.kind = BC_GELU}},
        {.op = BC_OP_DROPOUT, .as.dropout = {{1, 2}, 6, 720, 0.25f}},
        {.op = BC_OP_CONV, .shape = {.n = 6, .h = 1, .w = 1, .c = 720, .filters = 10}},
    };
    const bc_loss loss = {.kind = BC_LOSS_CATEGORICAL, .rows = 6, .columns = 10};
    bc_tensor *x = bc_rig_random(rig, BC_REAL, 2, bc_case_input_count(&layers[1]));
    for (int i = 0; i < BC_COUNT(layers); i++)
        x = family_of(layers[i].op)
                ->emit(&(bc_subject){rig, rig->target, &layers[i], 0}, (bc_trial){.numbers = BC_REAL}, x);
    bc_emit_loss(&rig->program, loss, x, bc_rig_classes(rig, loss), rig->totals);
    bc_differentiate(&rig->program);
    bc_emit_advance(&rig->program, loss.rows, rig->state);
}

/* Runs the whole program from the bytes in `start`, and expects those in `end`. */
static void replay(bc_rig *rig, bc_backend *backend, int64_t arena_bytes, const void *start, const void *end,
                   int64_t bytes) {
    enum { RUNS = 2 };
    bc_error err;
    bc_address regions[BC_REGION_COUNT] = {0};
    void *executable = NULL, *got = bc_rig_alloc(rig, bytes, 1);
    assert_ok(backend->allocate(backend, arena_bytes, &regions[BC_IN_ARENA], &err), &err);
    assert_ok(backend->allocate(backend, bytes, &regions[BC_IN_STATE], &err), &err);
    assert_ok(bc_compile(&rig->program, backend, regions, &executable, &err), &err);
    for (int run = 0; run < RUNS; run++) {
        assert_ok(backend->write(backend, regions[BC_IN_STATE], start, bytes, &err), &err);
        assert_ok(backend->run(backend, executable, &err), &err);
        assert_ok(backend->read(backend, got, regions[BC_IN_STATE], bytes, &err), &err);
        if (memcmp(got, end, (size_t)bytes) != 0)
            fail_msg("the whole step differs from its ops run one by one (%s)", backend->description);
    }
    backend->discard(backend, executable);
    backend->release(backend, regions[BC_IN_STATE]);
    backend->release(backend, regions[BC_IN_ARENA]);
}

/* Lays the tensors that outlive the step side by side, and returns a copy of what their mirrors hold. */
static void *gather_state(bc_rig *rig, int64_t *bytes) {
    bc_tensor *first = rig->program.tensors, *end = first + rig->program.tensor_count;
    *bytes = 0;
    for (bc_tensor *tensor = first; tensor < end; tensor++)
        if (tensor->region == BC_IN_STATE) {
            tensor->offset = *bytes;
            *bytes += bc_round_up(bc_tensor_bytes(tensor), BC_ALIGNMENT);
        }
    uint8_t *state = bc_rig_alloc(rig, *bytes, 1);
    for (bc_tensor *tensor = first; tensor < end; tensor++)
        if (tensor->region == BC_IN_STATE)
            memcpy(state + tensor->offset, bc_rig_bytes(rig, tensor), (size_t)bc_tensor_bytes(tensor));
    return state;
}

/* In one arena, where tensors share bytes, a missing barrier or dependency shows as other bits. */
void bc_try_whole_step(bc_rig *rig, const bc_target *target) {
    bc_error err;
    int64_t bytes = 0, arena_bytes = 0;
    bc_rig_open(rig, target, "whole step", 1);
    emit_network(rig);
    assert_ok(bc_fuse(&rig->program, target->backend, &err), &err);
    const void *start = gather_state(rig, &bytes);
    bc_rig_check(rig);
    const void *end = gather_state(rig, &bytes);
    assert_ok(bc_plan_memory(&rig->program, &arena_bytes, &err), &err);
    replay(rig, target->backend, arena_bytes, start, end, bytes);
    for (int i = 0; i < BC_MAX_PEERS; i++)
        if (target->peers[i])
            replay(rig, target->peers[i], arena_bytes, start, end, bytes);
}
