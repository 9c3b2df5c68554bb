/* Tiles are chosen by a cost model, so a kernel can drop out of the op cases unnoticed. Here every kernel must be in
 * the plan of some case, as the op tests plan it. */
#include "gpu/gpu.h"
#include "gpu/plan.h"
#include "ops/cases.h"
#include "support/testing.h"

/* The other ops that a case runs along with its own. */
static const bc_op_id companions[][2] = {
    {BC_OP_CONV, BC_OP_CONV_DATA_GRADIENT},    {BC_OP_CONV, BC_OP_CONV_WEIGHT_GRADIENT},
    {BC_OP_MAX_POOL, BC_OP_MAX_POOL_GRADIENT}, {BC_OP_AVERAGE_POOL, BC_OP_AVERAGE_POOL_GRADIENT},
    {BC_OP_SOFTMAX, BC_OP_SOFTMAX_GRADIENT},   {BC_OP_UPDATE, BC_OP_ADVANCE},
};

static void mark_kernels(const bc_case *op_case, bc_op_id id, bc_math math, bool reached[BC_KERNEL_COUNT]) {
    bc_op_kind kind = {.id = id};
    bc_tensor tensor = {.type = BC_F32, .count = op_case->count};
    bc_op op = {.kind = &kind, .as = op_case->as, .in = {&tensor, &tensor}, .out = {&tensor, &tensor}};
    if (op_case->op == BC_OP_CONV)
        op.as.conv = (bc_conv){bc_case_window(&op_case->shape), op_case->shape.filters};
    if (op_case->op == BC_OP_MAX_POOL || op_case->op == BC_OP_AVERAGE_POOL)
        op.as.pooling = (bc_pooling){.window = bc_case_window(&op_case->shape)};
    bc_gpu_plan plan;
    bc_error err;
    assert_ok(bc_gpu_plan_op((bc_gpu_target){BC_USUAL_SM_COUNT, math}, &op, &plan, &err), &err);
    for (int i = 0; i < plan.count; i++)
        reached[plan.launches[i].kernel] = true;
}

static void mark_case(const bc_case *op_case, bc_math math, bool reached[BC_KERNEL_COUNT]) {
    mark_kernels(op_case, op_case->op, math, reached);
    for (int i = 0; i < BC_COUNT(companions); i++)
        if (companions[i][0] == op_case->op)
            mark_kernels(op_case, companions[i][1], math, reached);
    if (op_case->op == BC_OP_UPDATE && op_case->as.optimizer.clip_norm > 0)
        mark_kernels(op_case, BC_OP_SQUARED_NORM, math, reached);
}

static void every_kernel_is_reached_by_an_op_case(void **state) {
    (void)state;
    bool reached[BC_KERNEL_COUNT] = {false};
    for (int i = 0; i < bc_case_count; i++) {
        mark_case(&bc_cases[i], BC_MATH_fp32, reached);
        mark_case(&bc_cases[i], BC_MATH_tf32, reached);
    }
    int unreached = 0;
    for (int kernel = 0; kernel < BC_KERNEL_COUNT; kernel++)
        if (!reached[kernel]) {
            print_error("no row of tests/ops/cases.c runs %s\n", bc_kernels[kernel].name);
            unreached++;
        }
    assert_int_equal(unreached, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kernel_is_reached_by_an_op_case)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
