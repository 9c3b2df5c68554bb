/* The passes on their own, with a back end that only answers questions. */
#include "support/testing.h"

#include "base/text.h"
#include "graph/passes.h"
#include "ops/ops.h"

static bool fuses_into_conv(bc_backend *self, const bc_op *op) {
    (void)self;
    return op->kind->id == BC_OP_CONV || op->kind->id == BC_OP_CONV_DATA_GRADIENT;
}

static bc_status bind_with_workspace(bc_backend *self, const bc_op *op, bc_binding *binding, bc_error *err) {
    (void)self, (void)err;
    *binding = (bc_binding){.workspace_bytes = op->kind->flops ? 1000 : 0, .launches = 1};
    return BC_OK;
}

static bc_backend backend = {.fuses = fuses_into_conv, .bind = bind_with_workspace};

static bc_tensor *dense(bc_program *program, bc_tensor *x, int32_t units, bool trainable) {
    bc_conv conv = {{1, 1, 1, (int32_t)x->count, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0}, units, 1};
    bc_tensor *weights = bc_persistent(program, BC_IN_WEIGHTS, 0, BC_F32, x->count * units);
    weights->needs_gradient = trainable;
    weights->gradient = trainable ? bc_persistent(program, BC_IN_GRADIENTS, 0, BC_F32, weights->count) : NULL;
    return bc_emit_conv(program, conv, x, weights, NULL);
}

static bc_tensor *activate(bc_program *program, bc_activation_kind kind, bc_tensor *x) {
    return bc_emit_activation(program, (bc_activation){.kind = kind}, x);
}

static bc_tensor *start(bc_program *program) {
    bc_error err;
    assert_ok(bc_program_init(program, 400, &err), &err);
    return bc_persistent(program, BC_IN_BATCH, 0, BC_F32, 100);
}

static void finish_training(bc_program *program, bc_tensor *outputs) {
    bc_error err;
    bc_loss loss = {BC_LOSS_SQUARED, 1, (int32_t)outputs->count, 0};
    bc_emit_loss(program, loss, outputs, bc_persistent(program, BC_IN_BATCH, 512, BC_F32, outputs->count),
                 bc_persistent(program, BC_IN_STATE, 0, BC_U8, sizeof(bc_loss_totals)));
    bc_differentiate(program);
    assert_ok(bc_fuse(program, &backend, &err), &err);
}

/* Checks the ops' names, with a + after each that has an epilogue, and frees the program. */
static void expect_ops(bc_program *program, const char *expected) {
    bc_buffer names = {0};
    for (int i = 0; i < program->op_count; i++)
        bc_buffer_format(&names, "%s%s%s", i ? " " : "", program->ops[i].kind->name,
                         program->ops[i].epilogue.kind == BC_EPILOGUE_NONE ? "" : "+");
    assert_string_equal(names.data, expected);
    bc_buffer_free(&names);
    bc_program_free(program);
}

static void relu_fuses_both_ways(void **state) {
    (void)state;
    bc_program p;
    bc_tensor *x = start(&p);
    finish_training(&p, dense(&p, activate(&p, BC_RELU, dense(&p, x, 8, true)), 2, true));
    expect_ops(&p, "conv+ conv loss conv_weight_gradient conv_data_gradient+ conv_weight_gradient");
}

static void an_input_that_backward_needs_is_not_fused_away(void **state) {
    (void)state;
    bc_program p;
    bc_tensor *x = start(&p);
    finish_training(&p, dense(&p, activate(&p, BC_GELU, dense(&p, x, 8, true)), 2, true));
    expect_ops(&p, "conv activation conv loss conv_weight_gradient conv_data_gradient+ conv_weight_gradient");
}

static void the_back_end_may_decline_and_an_op_takes_one_epilogue(void **state) {
    (void)state;
    bc_program p;
    bc_error err;
    bc_tensor *x = activate(&p, BC_RELU, bc_emit_softmax(&p, 10, start(&p)));
    p.result = activate(&p, BC_TANH, activate(&p, BC_RELU, dense(&p, x, 8, false)));
    assert_ok(bc_fuse(&p, &backend, &err), &err);
    expect_ops(&p, "softmax activation conv+ activation");
}

static void nothing_is_differentiated_below_the_first_trainable_weight(void **state) {
    (void)state;
    bc_program p;
    bc_tensor *x = activate(&p, BC_RELU, dense(&p, start(&p), 8, false));
    finish_training(&p, dense(&p, dense(&p, x, 8, true), 2, false));
    expect_ops(&p, "conv+ conv conv loss conv_data_gradient conv_weight_gradient");
}

static void write_tensor(const bc_tensor **owners, int64_t arena_bytes, const bc_tensor *tensor) {
    if (!tensor || tensor->region != BC_IN_ARENA)
        return;
    assert_int_equal(tensor->offset % BC_ALIGNMENT, 0);
    assert_true(tensor->offset + bc_tensor_bytes(tensor) <= arena_bytes);
    for (int64_t i = 0; i < bc_tensor_bytes(tensor); i++)
        owners[tensor->offset + i] = tensor;
}

static void expect_intact(const bc_tensor **owners, const bc_tensor *tensor) {
    for (int64_t i = 0; tensor && tensor->region == BC_IN_ARENA && i < bc_tensor_bytes(tensor); i++)
        assert_ptr_equal(owners[tensor->offset + i], tensor);
}

/* Plays the program on an arena that records which tensor last wrote each byte. */
static int64_t check_plan(bc_program *program) {
    bc_error err;
    int launches = 0;
    int64_t arena_bytes = 0;
    assert_ok(bc_bind(program, &backend, &launches, &err), &err);
    assert_int_equal(launches, program->op_count);
    assert_ok(bc_plan_memory(program, &arena_bytes, &err), &err);
    const bc_tensor **owners = bc_alloc((size_t)arena_bytes, sizeof(bc_tensor *));
    for (const bc_op *op = program->ops; op < program->ops + program->op_count; op++) {
        bool overwrites = op->kind->in_place && op->in[0]->offset == op->out[0]->offset;
        expect_intact(owners, op->in[0]);
        write_tensor(owners, arena_bytes, op->out[0]);
        write_tensor(owners, arena_bytes, op->out[1]);
        write_tensor(owners, arena_bytes, op->workspace);
        for (int k = overwrites ? 1 : 0; k < BC_MAX_INPUTS; k++)
            expect_intact(owners, op->in[k]);
        expect_intact(owners, op->out[0]);
        expect_intact(owners, op->out[1]);
    }
    expect_intact(owners, program->result);
    bc_free(owners);
    bc_program_free(program);
    return arena_bytes;
}

static void no_plan_overwrites_a_live_tensor(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        bc_random_key key = bc_random_seed(seed, BC_RANDOM_DATA);
        bc_program p;
        bc_tensor *x = start(&p);
        for (uint32_t i = 0; i < 30; i++) {
            uint32_t bits = bc_random_bits(key, i);
            bc_pooling pairs = {{1, 1, (int32_t)x->count, 1, 1, (int32_t)x->count - 1, 1, 2, 1, 1, 1, 1, 0, 0}, false};
            if (bits % 5 < 2)
                x = dense(&p, x, 40 + (int32_t)(bits >> 8) % 300, seed % 2 && bits % 7);
            else if (bits % 5 == 2)
                x = activate(&p, bits & 256 ? BC_RELU : BC_SILU, x);
            else
                x = bits % 5 == 3 ? bc_emit_rescale(&p, (bc_rescale){2, 0}, x) : bc_emit_max_pool(&p, pairs, x);
        }
        if (seed % 2)
            finish_training(&p, x);
        else
            p.result = x;
        check_plan(&p);
    }
}

static void prediction_needs_two_buffers_however_deep(void **state) {
    (void)state;
    bc_program p;
    bc_tensor *x = start(&p);
    for (int i = 0; i < 50; i++)
        x = activate(&p, BC_RELU, dense(&p, x, 1024, false));
    p.result = x;
    assert_int_equal(check_plan(&p), 2 * 4096 + 1024); /* and one workspace */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(relu_fuses_both_ways),
        cmocka_unit_test(an_input_that_backward_needs_is_not_fused_away),
        cmocka_unit_test(the_back_end_may_decline_and_an_op_takes_one_epilogue),
        cmocka_unit_test(nothing_is_differentiated_below_the_first_trainable_weight),
        cmocka_unit_test(no_plan_overwrites_a_live_tensor),
        cmocka_unit_test(prediction_needs_two_buffers_however_deep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
