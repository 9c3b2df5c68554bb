/* Plans for the ops that touch each element once. */
#include "gpu/destination.h"

static void plan_activation(const bc_op *op, bc_gpu_plan *plan) {
    bc_epilogue_kind kind = op->kind->id == BC_OP_ACTIVATION ? BC_EPILOGUE_ACTIVATE : BC_EPILOGUE_DERIVATIVE;
    int64_t count = op->out[0]->count;
    bc_gpu_add_launch(plan, BC_KERNEL_activation, bc_gpu_blocks(count, 4))->args.activation = (bc_activation_args){
        .from = op->in[0]->address,
        .result = {.to = op->out[0]->address,
                   .saved = bc_address_of(op->in[1]),
                   .type = op->out[0]->type,
                   .epilogue = {kind, op->as.activation}},
        .count = (uint32_t)count,
    };
}

static void plan_rescale(const bc_op *op, bc_gpu_plan *plan) {
    int64_t count = op->out[0]->count;
    bc_gpu_add_launch(plan, BC_KERNEL_rescale, bc_gpu_blocks(count, 4))->args.rescale = (bc_rescale_args){
        .from = op->in[0]->address,
        .to = op->out[0]->address,
        .count = (uint32_t)count,
        .from_bytes = op->in[0]->type == BC_U8,
        .scale = op->as.rescale.scale,
        .offset = op->as.rescale.offset,
    };
}

static void plan_dropout(const bc_op *op, bc_gpu_plan *plan) {
    int64_t count = op->out[0]->count;
    bc_gpu_add_launch(plan, BC_KERNEL_dropout, bc_gpu_blocks(count, 4))->args.dropout = (bc_dropout_args){
        .from = op->in[0]->address,
        .to = op->out[0]->address,
        .state = op->in[1]->address,
        .dropout = op->as.dropout,
        .count = (uint32_t)count,
        .sample_count = bc_divisor_of(op->as.dropout.sample_count),
    };
}

static void plan_transpose(const bc_op *op, bc_gpu_plan *plan) {
    bc_matrices m = op->as.matrices;
    int64_t row_tiles = bc_ceil_div(m.rows, BC_TRANSPOSE_TILE),
            column_tiles = bc_ceil_div(m.columns, BC_TRANSPOSE_TILE);
    bc_launch *launch = bc_gpu_add_launch(plan, BC_KERNEL_transpose, m.count * row_tiles * column_tiles);
    launch->args.transpose = (bc_transpose_args){
        .from = op->in[0]->address,
        .to = op->out[0]->address,
        .rows = (uint32_t)m.rows,
        .columns = (uint32_t)m.columns,
        .row_tiles = bc_divisor_of(row_tiles),
        .column_tiles = bc_divisor_of(column_tiles),
    };
}

static bc_status plan_op(bc_gpu_target target, const bc_op *op, bc_gpu_plan *plan, bc_error *err) {
    (void)target, (void)err;
    switch (op->kind->id) {
    case BC_OP_ACTIVATION:
    case BC_OP_ACTIVATION_GRADIENT:
        plan_activation(op, plan);
        break;
    case BC_OP_RESCALE:
        plan_rescale(op, plan);
        break;
    case BC_OP_DROPOUT:
        plan_dropout(op, plan);
        break;
    case BC_OP_TRANSPOSE:
        plan_transpose(op, plan);
        break;
    default:
        break;
    }
    return BC_OK;
}

const bc_gpu_planner bc_gpu_pointwise = {.plan = plan_op};
