#include "gpu/destination.h"

static bc_status plan_op(bc_gpu_target target, const bc_op *op, bc_gpu_plan *plan, bc_error *err) {
    (void)target, (void)op, (void)plan, (void)err;
    return BC_OK;
}

const bc_gpu_planner bc_gpu_batch_norm = {.plan = plan_op};
