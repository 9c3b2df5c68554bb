/* Plans for pooling. */
#include "gpu/destination.h"
#include "gpu/widths.h"

static bc_kernel_id pooling_kernel(bc_op_id op, int by) {
    switch (op) {
    case BC_OP_MAX_POOL:
        return BC_ANY_WIDTH_KERNEL(max_pool, by);
    case BC_OP_MAX_POOL_GRADIENT:
        return BC_ANY_WIDTH_KERNEL(max_pool_gradient, by);
    case BC_OP_AVERAGE_POOL:
        return BC_ANY_WIDTH_KERNEL(average_pool, by);
    default:
        return BC_ANY_WIDTH_KERNEL(average_pool_gradient, by);
    }
}

static bool is_forward(const bc_op *op) {
    return op->kind->id == BC_OP_MAX_POOL || op->kind->id == BC_OP_AVERAGE_POOL;
}

static void plan_pooling(bc_gpu_target target, const bc_op *op, bc_gpu_plan *plan) {
    const bc_window *w = &op->as.pooling.window;
    bool forward = is_forward(op);
    int by = bc_width_within(op->out[0]->type, w->c);
    const bc_tensor *winners = forward ? op->out[1] : op->in[1];
    int64_t groups = w->c / by, height = forward ? w->out_h : w->h, width = forward ? w->out_w : w->w;
    int64_t count = w->n * height * width * groups;
    uint32_t sharers = forward ? bc_gpu_sharers(target, count, (int64_t)w->size_h * w->size_w) : 1;
    int64_t blocks = bc_ceil_div(count * sharers, BC_BLOCK_THREADS);
    bc_gpu_add_launch(plan, pooling_kernel(op->kind->id, by), blocks)->args.pool = (bc_pool_args){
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
    plan_pooling(target, op, plan);
    return BC_OK;
}

static unsigned fusions(const bc_op *op) {
    return is_forward(op) ? 0 : BC_FUSED_ADDEND | BC_FUSED_DERIVATIVE | BC_FUSED_READS_MASK;
}

const bc_gpu_planner bc_gpu_pooling = {plan_op, fusions};
