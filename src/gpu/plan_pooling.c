/* Plans for pooling. */
#include "gpu/destination.h"

static bc_kernel_id pooling_kernel(bc_op_id op, bool by4) {
    switch (op) {
    case BC_OP_MAX_POOL:
        return by4 ? BC_KERNEL_max_pool_by4 : BC_KERNEL_max_pool_by1;
    case BC_OP_MAX_POOL_GRADIENT:
        return by4 ? BC_KERNEL_max_pool_gradient_by4 : BC_KERNEL_max_pool_gradient_by1;
    case BC_OP_AVERAGE_POOL:
        return by4 ? BC_KERNEL_average_pool_by4 : BC_KERNEL_average_pool_by1;
    default:
        return by4 ? BC_KERNEL_average_pool_gradient_by4 : BC_KERNEL_average_pool_gradient_by1;
    }
}

static void plan_pooling(bc_gpu_target target, const bc_op *op, bc_gpu_plan *plan) {
    const bc_window *w = &op->as.pooling.window;
    bool forward = op->kind->id == BC_OP_MAX_POOL || op->kind->id == BC_OP_AVERAGE_POOL, by4 = w->c % 4 == 0;
    const bc_tensor *winners = forward ? op->out[1] : op->in[1];
    int64_t groups = by4 ? w->c / 4 : w->c, height = forward ? w->out_h : w->h, width = forward ? w->out_w : w->w;
    int64_t count = w->n * height * width * groups;
    uint32_t sharers = forward ? bc_gpu_sharers(target, count, (int64_t)w->size_h * w->size_w) : 1;
    int64_t blocks = bc_ceil_div(count * sharers, BC_BLOCK_THREADS);
    bc_gpu_add_launch(plan, pooling_kernel(op->kind->id, by4), blocks)->args.pool = (bc_pool_args){
        .from = op->in[0]->address,
        .winners = bc_address_of(winners),
        .result = bc_destination_of(op),
        .pooling = op->as.pooling,
        .wide_winners = winners && winners->type == BC_I32,
        .count = (uint32_t)count,
        .groups = bc_divisor_of(groups),
        .w = bc_divisor_of(width),
        .h = bc_divisor_of(height),
        .stride_h = bc_divisor_of(w->stride_h),
        .stride_w = bc_divisor_of(w->stride_w),
        .sharers = sharers,
    };
}

static bc_status plan_op(bc_gpu_target target, const bc_op *op, bc_gpu_plan *plan, bc_error *err) {
    BC_TRY(bc_gpu_check_window(&op->as.pooling.window, err));
    if (!bc_op_has_16_bits(op))
        plan_pooling(target, op, plan);
    return BC_OK;
}

static unsigned fusions(const bc_op *op) {
    return op->kind->id == BC_OP_MAX_POOL || op->kind->id == BC_OP_AVERAGE_POOL ? 0 : BC_FUSED_DERIVATIVE;
}

const bc_gpu_planner bc_gpu_pooling = {plan_op, fusions};
