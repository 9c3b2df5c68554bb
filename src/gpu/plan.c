/* Plans for every op but the convolutions. */
#include "gpu/plan.h"

enum {
    MAX_SUMMING_BLOCKS = 1024, /* of a loss or a norm: enough for any card, and quick for one block to add up */
    BUSY_THREADS_PER_SM = 1024,
};

bc_launch *bc_gpu_add_launch(bc_gpu_plan *plan, bc_kernel_id kernel, int64_t blocks) {
    bc_launch *launch = &plan->launches[plan->count++];
    *launch = (bc_launch){.kernel = kernel, .blocks = blocks, .splits = 1};
    return launch;
}

/* Sharing stops when the card is full, when a share would be too short to repay the barrier, or when a block would be
 * left with fewer than the 8 neighbouring results that fill a memory sector. */
uint32_t bc_gpu_sharers(bc_gpu_target target, int64_t results, int64_t terms) {
    int64_t sharers = 1, most = BC_BLOCK_THREADS / bc_min(results, 8);
    while (results * sharers < target.sm_count * BUSY_THREADS_PER_SM && terms >= 16 * sharers && 2 * sharers <= most)
        sharers *= 2;
    return (uint32_t)sharers;
}

static int64_t blocks_for_quads(int64_t count) {
    return bc_ceil_div(count, 4 * BC_BLOCK_THREADS);
}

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

static void plan_activation(const bc_op *op, bc_gpu_plan *plan) {
    bc_epilogue_kind kind = op->kind->id == BC_OP_ACTIVATION ? BC_EPILOGUE_ACTIVATE : BC_EPILOGUE_DERIVATIVE;
    int64_t count = op->out[0]->count;
    bc_gpu_add_launch(plan, BC_KERNEL_activation, blocks_for_quads(count))->args.activation = (bc_activation_args){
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
    bc_gpu_add_launch(plan, BC_KERNEL_rescale, blocks_for_quads(count))->args.rescale = (bc_rescale_args){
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
    bc_gpu_add_launch(plan, BC_KERNEL_dropout, blocks_for_quads(count))->args.dropout = (bc_dropout_args){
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
                                            : blocks_for_quads((int64_t)loss.rows * loss.columns));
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
    int64_t count = op->in[0]->count, blocks = summing_blocks(bc_ceil_div(blocks_for_quads(count), 4));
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
    bc_gpu_add_launch(plan, BC_KERNEL_update, bc_max(blocks_for_quads(count), 1))->args.update = (bc_update_args){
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

static bool axis_fits(int64_t extent, int64_t outputs, int64_t size, int64_t stride, int64_t dilation, int64_t pad) {
    return pad >= 0 && extent + pad <= INT32_MAX && (outputs - 1) * stride + (size - 1) * dilation < INT32_MAX;
}

/* Kernels keep coordinates and tap numbers in 32 bits. */
static bc_status check_window(const bc_window *w, bc_error *err) {
    if (axis_fits(w->h, w->out_h, w->size_h, w->stride_h, w->dilation_h, w->pad_top) &&
        axis_fits(w->w, w->out_w, w->size_w, w->stride_w, w->dilation_w, w->pad_left) &&
        (int64_t)w->size_h * w->size_w <= INT32_MAX)
        return BC_OK;
    return bc_fail(err, BC_ERR_INPUT,
                   "the window or the padded image spans more than %s pixels; use a smaller size, stride or dilation",
                   bc_count_text(INT32_MAX).text);
}

static bool absent_or(const bc_tensor *tensor, bc_dtype type) {
    return !tensor || tensor->type == type;
}

static bool takes_16_bits(const bc_op *op) {
    bc_dtype operands = op->in[0]->type, result = op->out[0]->type;
    if (!absent_or(op->in[1], operands) || !absent_or(op->in[2], BC_F32) || !absent_or(op->out[1], BC_F32) ||
        !absent_or(op->in[BC_EPILOGUE_INPUT], result))
        return false;
    switch (op->kind->id) {
    case BC_OP_CONV:
    case BC_OP_CONV_DATA_GRADIENT:
        return result == operands || result == BC_F32;
    case BC_OP_CONV_WEIGHT_GRADIENT:
        return result == BC_F32;
    case BC_OP_ACTIVATION:
    case BC_OP_ACTIVATION_GRADIENT:
        return result == operands;
    default:
        return false;
    }
}

bc_status bc_gpu_plan_op(bc_gpu_target target, const bc_op *op, bc_gpu_plan *plan, bc_error *err) {
    *plan = (bc_gpu_plan){0};
    if (bc_op_has_16_bits(op) && !takes_16_bits(op))
        return bc_fail(err, BC_ERR_DEVICE, "no kernel computes it on these 16-bit tensors; use fp32 or tf32");
    switch (op->kind->id) {
    case BC_OP_CONV:
    case BC_OP_CONV_DATA_GRADIENT:
    case BC_OP_CONV_WEIGHT_GRADIENT:
        BC_TRY(check_window(&op->as.conv.window, err));
        bc_gpu_plan_conv(target, op, plan);
        break;
    case BC_OP_MAX_POOL:
    case BC_OP_MAX_POOL_GRADIENT:
    case BC_OP_AVERAGE_POOL:
    case BC_OP_AVERAGE_POOL_GRADIENT:
        BC_TRY(check_window(&op->as.pooling.window, err));
        plan_pooling(target, op, plan);
        break;
    case BC_OP_ACTIVATION:
    case BC_OP_ACTIVATION_GRADIENT:
        plan_activation(op, plan);
        break;
    case BC_OP_SOFTMAX:
    case BC_OP_SOFTMAX_GRADIENT:
        plan_softmax(op, plan);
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
    case BC_OP_COUNT:
        break;
    }
    if (plan->count == 0)
        return bc_fail(err, BC_ERR_DEVICE, "there is no GPU kernel for this shape; use --device cpu");
    return BC_OK;
}

bool bc_gpu_can_fuse(const bc_op *op) {
    switch (op->kind->id) {
    case BC_OP_CONV:
        return op->epilogue.kind != BC_EPILOGUE_DERIVATIVE;
    case BC_OP_CONV_DATA_GRADIENT:
    case BC_OP_MAX_POOL_GRADIENT:
    case BC_OP_AVERAGE_POOL_GRADIENT:
        return op->epilogue.kind != BC_EPILOGUE_ACTIVATE;
    default:
        return op->epilogue.kind == BC_EPILOGUE_NONE;
    }
}
