/* No main loop has a bank conflict. Each product kernel sums one tile twice in the simulator, to two depths: all that
 * comes before and after the loop is the same, so the difference between the counts is the loop's. */
#include <string.h>

#include "gpu/code.h"
#include "gpu/gpu.h"
#include "gpu/plan.h"
#include "sim/rig.h"

enum { SIDE = 16, CHANNELS = 128, TENSOR_BYTES = 4 << 20, FEW_STEPS = 5, MANY_STEPS = 8 };

static bc_tensor zeros(bc_dtype type) {
    CUdeviceptr address = 0;
    assert_cuda(cuMemAlloc_v2(&address, TENSOR_BYTES));
    assert_cuda(cuMemsetD8_v2(address, 0, TENSOR_BYTES));
    return (bc_tensor){.type = type, .address = address};
}

/* The first block of a grid takes the first tile, whichever tile the arguments were planned for. */
static bc_gemm_args arguments_for(bc_gemm_tile tile) {
    static const bc_op_id ops[] = {[BC_PASS_forward] = BC_OP_CONV,
                                   [BC_PASS_data_gradient] = BC_OP_CONV_DATA_GRADIENT,
                                   [BC_PASS_weight_gradient] = BC_OP_CONV_WEIGHT_GRADIENT};
    bc_dtype type = tile.math == BC_MATH_fp16 ? BC_F16 : tile.math == BC_MATH_bf16 ? BC_BF16 : BC_F32;
    bc_tensor input = zeros(type), output = zeros(BC_F32), bias_gradient = zeros(BC_F32);
    bc_op_kind kind = {.id = ops[tile.pass], .family = BC_CONV_OPS};
    bc_op op = {
        .kind = &kind,
        .as.conv = {{1, SIDE, SIDE, CHANNELS, SIDE, SIDE, 3, 3, 1, 1, 1, 1, 1, 1}, CHANNELS, 1},
        .in = {&input, &input},
        .out = {&output, &bias_gradient},
        .workspace = &output,
    };
    bc_gpu_plan plan;
    bc_error err;
    assert_ok(bc_gpu_plan_op((bc_gpu_target){.sm_count = BC_USUAL_SM_COUNT}, &op, &plan, &err), &err);
    return plan.launches[0].args.gemm;
}

static bc_sim_counters count_one_block(CUfunction function, bc_gemm_args args, uint32_t steps) {
    bc_sim_counters counters;
    args.steps_per_split = steps;
    assert_cuda(cuLaunchKernel(function, 1, 1, 1, BC_GEMM_THREADS, 1, 1, 0, NULL, (void *[]){&args}, NULL));
    assert_cuda(cuCtxSynchronize());
    assert_cuda(cuSimLastCounters(&counters, sizeof counters));
    return counters;
}

static void check_kernel(CUmodule module, const bc_kernel *kernel) {
    CUfunction function;
    assert_cuda(cuModuleGetFunction(&function, module, kernel->name));
    bc_gemm_args args = arguments_for(kernel->tile);
    bc_sim_counters few = count_one_block(function, args, FEW_STEPS),
                    many = count_one_block(function, args, MANY_STEPS);
    assert_true(many.shared_load_requests > few.shared_load_requests);
    assert_true(many.shared_store_requests > few.shared_store_requests);
    if (many.shared_load_conflicts != few.shared_load_conflicts ||
        many.shared_store_conflicts != few.shared_store_conflicts)
        fail_msg("the loop of %s has bank conflicts", kernel->name);
}

static void no_main_loop_has_a_bank_conflict(void **state) {
    const char *card = *state;
    bc_error err;
    if (bc_code_require(&err) != BC_OK)
        skip();
    for (int family = 0; family < BC_FAMILY_COUNT; family++) {
        bc_rig_open(card, NULL);
        CUmodule module;
        assert_cuda(cuModuleLoadData(&module, bc_family_fatbin((bc_family)family)));
        for (const bc_kernel *kernel = bc_kernels; kernel < bc_kernels + BC_KERNEL_COUNT; kernel++) {
            bool built = strcmp(card, "sm_75") != 0 || !bc_math_needs_ampere(kernel->tile.math);
            if (kernel->family == (bc_family)family && kernel->tile.rows > 0 && built)
                check_kernel(module, kernel);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        {"no main loop has a bank conflict on sm_86", no_main_loop_has_a_bank_conflict, NULL, bc_rig_close, "sm_86"},
        {"no main loop has a bank conflict on sm_75", no_main_loop_has_a_bank_conflict, NULL, bc_rig_close, "sm_75"},
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
