/* Tiles are chosen by a cost model, so a kernel can drop out of the op cases unnoticed. Here every kernel in the
 * fatbins must be in the plan of a case that is both exact and ragged, as the op tests plan it. */
#include <stdio.h>
#include <string.h>

#include "gpu/code.h"
#include "gpu/gpu.h"
#include "gpu/plan.h"
#include "ops/cases.h"
#include "support/testing.h"

typedef struct {
    bc_math math;
    bc_dtype type;
} arithmetic;

static const arithmetic arithmetics[] = {
    {BC_MATH_fp32, BC_F32}, {BC_MATH_tf32, BC_F32}, {BC_MATH_tf32, BC_F16}, {BC_MATH_tf32, BC_BF16}};

/* The other ops that a case runs along with its own. */
static const bc_op_id companions[][2] = {
    {BC_OP_CONV, BC_OP_CONV_DATA_GRADIENT},    {BC_OP_CONV, BC_OP_CONV_WEIGHT_GRADIENT},
    {BC_OP_MAX_POOL, BC_OP_MAX_POOL_GRADIENT}, {BC_OP_AVERAGE_POOL, BC_OP_AVERAGE_POOL_GRADIENT},
    {BC_OP_SOFTMAX, BC_OP_SOFTMAX_GRADIENT},   {BC_OP_UPDATE, BC_OP_ADVANCE},
};

/* A product must end inside a tile along all three axes, and anything else inside a block. */
static bool is_ragged(const bc_case *op_case, const bc_launch *launch) {
    const bc_gemm_tile *tile = &bc_kernels[launch->kernel].tile;
    const bc_gemm_args *gemm = &launch->args.gemm;
    if (tile->rows > 0)
        return gemm->rows % tile->rows != 0 && gemm->columns % tile->columns != 0 &&
               (int64_t)gemm->depth * gemm->element_bytes % BC_GEMM_STEP_BYTES != 0;
    if (launch->kernel == BC_KERNEL_add_splits)
        return launch->args.splits.count % BC_BLOCK_THREADS != 0;
    int64_t count = bc_case_input_count(op_case);
    return count > BC_BLOCK_THREADS && count % BC_BLOCK_THREADS != 0;
}

/* A split product leaves that to add_splits. A weight gradient has none. */
static bool runs_its_epilogue(const bc_launch *launch) {
    return launch->splits == 1 || bc_kernels[launch->kernel].tile.pass == BC_PASS_weight_gradient;
}

static void mark_kernels(const bc_case *op_case, bc_op_id id, arithmetic how, bool tested[BC_KERNEL_COUNT]) {
    bc_op_kind kind = {.id = id};
    bc_tensor tensor = {.type = how.type, .count = op_case->count};
    bc_tensor sums = {.type = BC_F32, .count = op_case->count},
              *result = id == BC_OP_CONV_WEIGHT_GRADIENT ? &sums : &tensor;
    bc_op op = {.kind = &kind, .as = op_case->as, .in = {&tensor, &tensor}, .out = {result, &sums}};
    if (op_case->op == BC_OP_CONV)
        op.as.conv = (bc_conv){bc_case_window(&op_case->shape), op_case->shape.filters};
    if (op_case->op == BC_OP_MAX_POOL || op_case->op == BC_OP_AVERAGE_POOL)
        op.as.pooling = (bc_pooling){.window = bc_case_window(&op_case->shape)};
    bc_gpu_plan plan;
    bc_error err;
    assert_ok(bc_gpu_plan_op((bc_gpu_target){BC_USUAL_SM_COUNT, how.math}, &op, &plan, &err), &err);
    for (int i = 0; i < plan.count; i++)
        tested[plan.launches[i].kernel] |=
            is_ragged(op_case, &plan.launches[i]) && runs_its_epilogue(&plan.launches[i]);
}

static void mark_case(const bc_case *op_case, arithmetic how, bool tested[BC_KERNEL_COUNT]) {
    if (!bc_case_is_exact(op_case) || !bc_case_takes(op_case, how.type))
        return;
    mark_kernels(op_case, op_case->op, how, tested);
    for (int i = 0; i < BC_COUNT(companions); i++)
        if (companions[i][0] == op_case->op)
            mark_kernels(op_case, companions[i][1], how, tested);
    if (op_case->op == BC_OP_UPDATE && op_case->as.optimizer.clip_norm > 0)
        mark_kernels(op_case, BC_OP_SQUARED_NORM, how, tested);
}

static void every_kernel_has_an_exact_case_of_a_ragged_shape(void **state) {
    (void)state;
    bool tested[BC_KERNEL_COUNT] = {false};
    for (int i = 0; i < bc_case_count; i++)
        for (int k = 0; k < BC_COUNT(arithmetics); k++)
            mark_case(&bc_cases[i], arithmetics[k], tested);
    int untested = 0;
    for (int kernel = 0; kernel < BC_KERNEL_COUNT; kernel++)
        if (!tested[kernel]) {
            print_error("no exact row of tests/ops/cases.c runs %s on a ragged shape, epilogue and all\n",
                        bc_kernels[kernel].name);
            untested++;
        }
    assert_int_equal(untested, 0);
}

static bool is_in_the_table(const char *name) {
    for (int kernel = 0; kernel < BC_KERNEL_COUNT; kernel++)
        if (strcmp(bc_kernels[kernel].name, name) == 0)
            return true;
    return false;
}

/* The test above goes by the table, so a kernel that was defined beside it would escape. */
static void the_fatbins_hold_no_kernel_that_the_table_lacks(void **state) {
    (void)state;
    bc_error err;
    if (bc_code_require(&err) != BC_OK)
        skip();
    for (int family = 0; family < BC_FAMILY_COUNT; family++) {
        bc_buffer ptx = bc_code_ptx((bc_family)family, INT32_MAX);
        assert_false(ptx.failed);
        const char *entry = strstr(ptx.data, ".entry ");
        assert_non_null(entry);
        for (; entry; entry = strstr(entry + 1, ".entry ")) {
            char name[100] = "";
            if (sscanf(entry, ".entry %99[^(]", name) != 1 || !is_in_the_table(name))
                fail_msg("the kernel %s is not listed in cuda/kernels.h", name);
        }
        bc_buffer_free(&ptx);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_has_an_exact_case_of_a_ragged_shape),
        cmocka_unit_test(the_fatbins_hold_no_kernel_that_the_table_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
