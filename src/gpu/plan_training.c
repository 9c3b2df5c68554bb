/* Plans for softmax, the losses and the update. */
#include "gpu/plan.h"

enum { MAX_SUMMING_BLOCKS = 1024 }; /* enough for any card, and quick for one block to add up */

/* Threads per row, so that each has about four columns. */
static uint32_t team_for(int64_t columns) {
    uint32_t team = 1;
    while (team < BC_BLOCK_THREADS && 4 * team < columns)
        team *= 2;
    return team;
}

static void plan_softmax(const bc_op *op, bc_gpu_plan *plan) {
    bc_matrices m = op->as.matrices;
    uint32_t team = team_for(m.columns);
    bc_kernel_id kernel = op->kind->id == BC_OP_SOFTMAX ? BC_KERNEL_softmax : BC_KERNEL_softmax_gradient;
    bc_gpu_add_launch(plan, kernel, bc_ceil_div(m.rows, BC_BLOCK_THREADS / team))->args.softmax = (bc_softmax_args){
        .from = op->in[0]->address,
        .to = op->out[0]->address,
        .probabilities = bc_address_of(op->in[1]),
        .rows = (uint32_t)m.rows,
        .columns = (uint32_t)m.columns,
        .team = team,
    };
}

/* One block does a few blocks' work sooner than a second kernel could add up their sums. */
static int64_t summing_blocks(int64_t wanted) {
    return wanted <= 4 ? 1 : bc_min(wanted, MAX_SUMMING_BLOCKS);
}

/* If the first launch has several blocks, gives each room for its sum and adds the kernel that finishes them. */
static void finish_sums(bc_gpu_plan *plan, bc_kernel_id finish, size_t sum_bytes) {
    const bc_launch *first = &plan->launches[0];
    if (first->blocks == 1)
        return;
    plan->workspace_bytes = first->blocks * (int64_t)sum_bytes;
    bc_gpu_add_launch(plan, finish, 1)->args = first->args;
}

static void plan_loss(const bc_op *op, bc_gpu_plan *plan) {
    bc_loss loss = op->as.loss;
    bool by_rows = loss.kind == BC_LOSS_CATEGORICAL;
    uint32_t team = team_for(loss.columns);
    int64_t blocks = summing_blocks(by_rows ? bc_ceil_div(loss.rows, BC_BLOCK_THREADS / team)
                                            : bc_gpu_blocks((int64_t)loss.rows * loss.columns, 4));
    bc_launch *launch = bc_gpu_add_launch(plan, by_rows ? BC_KERNEL_categorical_loss : BC_KERNEL_element_loss, blocks);
    launch->args.loss = (bc_loss_args){
        .outputs = op->in[0]->address,
        .targets = op->in[1]->address,
        .gradient = bc_address_of(op->out[0]),
        .totals = op->out[1]->address,
        .partials = bc_address_of(op->workspace),
        .loss = loss,
        .classes = op->in[1]->type == BC_I32,
        .columns = bc_divisor_of(loss.columns),
        .team = team,
        .blocks = (uint32_t)blocks,
    };
    finish_sums(plan, BC_KERNEL_finish_loss, sizeof(bc_loss_sums));
}

static void plan_squared_norm(const bc_op *op, bc_gpu_plan *plan) {
    int64_t count = op->in[0]->count, blocks = summing_blocks(bc_ceil_div(bc_gpu_blocks(count, 4), 4));
    bc_gpu_add_launch(plan, BC_KERNEL_squared_norm, blocks)->args.norm = (bc_norm_args){
        .from = op->in[0]->address,
        .to = op->out[0]->address,
        .partials = bc_address_of(op->workspace),
        .count = (uint64_t)count,
        .blocks = (uint32_t)blocks,
    };
    finish_sums(plan, BC_KERNEL_finish_norm, sizeof(double));
}

static void plan_update(const bc_op *op, bc_gpu_plan *plan) {
    int64_t count = op->out[0]->count;
    bc_gpu_add_launch(plan, BC_KERNEL_update, bc_max(bc_gpu_blocks(count, 4), 1))->args.update = (bc_update_args){
        .gradients = op->in[0]->address,
        .state = op->in[1]->address,
        .squared_norm = bc_address_of(op->in[2]),
        .decays = bc_address_of(op->in[3]),
        .weights = op->out[0]->address,
        .slots = bc_address_of(op->out[1]),
        .count = (uint64_t)count,
        .optimizer = op->as.optimizer,
    };
}

static void plan_advance(const bc_op *op, bc_gpu_plan *plan) {
    bc_gpu_add_launch(plan, BC_KERNEL_advance, 1)->args.advance =
        (bc_advance_args){.state = op->out[0]->address, .samples = op->as.samples};
}

static bc_status plan_op(bc_gpu_target target, const bc_op *op, bc_gpu_plan *plan, bc_error *err) {
    (void)target, (void)err;
    if (bc_op_has_16_bits(op))
        return BC_OK;
    switch (op->kind->id) {
    case BC_OP_SOFTMAX:
    case BC_OP_SOFTMAX_GRADIENT:
        plan_softmax(op, plan);
        break;
    case BC_OP_LOSS:
        plan_loss(op, plan);
        break;
    case BC_OP_SQUARED_NORM:
        plan_squared_norm(op, plan);
        break;
    case BC_OP_UPDATE:
        plan_update(op, plan);
        break;
    case BC_OP_ADVANCE:
        plan_advance(op, plan);
        break;
    default:
        break;
    }
    return BC_OK;
}

const bc_gpu_planner bc_gpu_training = {.plan = plan_op};
