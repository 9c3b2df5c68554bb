/* The optimizer's ops. Limit: memory bandwidth, or the divider where the weights fit the cache. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/vectorized/vector.h"

enum { NORM_BLOCK = 4096 }; /* floats whose squares are summed by one worker */

static int64_t squared_norm_workspace(const bc_op *op, const bc_cpu_variant *variant) {
    (void)variant;
    return bc_ceil_div(op->in[0]->count, NORM_BLOCK) * (int64_t)sizeof(float);
}

static void run_squared_norm(const bc_cpu_task *task) {
    const float *x = bc_host_data(task->op->in[0]);
    float *block_sums = bc_host_data(task->op->workspace);
    int64_t count = task->op->in[0]->count, blocks = bc_ceil_div(count, NORM_BLOCK);
    bc_range share = bc_share(task->worker, blocks);
    for (int64_t block = share.begin; block < share.end; block++) {
        vec sums = vec_all(0.0f);
        for (int64_t i = block * NORM_BLOCK; i < bc_min((block + 1) * NORM_BLOCK, count); i += LANES) {
            vec values = vec_load_some(x + i, lanes_left(i, count));
            sums = vec_fma(values, values, sums);
        }
        block_sums[block] = vec_sum(sums);
    }
    bc_barrier(); /* one worker adds all the blocks, in order */
    if (task->worker.index > 0)
        return;
    double total = 0.0;
    for (int64_t block = 0; block < blocks; block++)
        total += block_sums[block];
    *(float *)bc_host_data(task->op->out[0]) = (float)total;
}

/* In a function of its own, because a struct declared inside a simd loop stops the compiler from vectorizing it. */
BC_INLINE void update_one(const bc_optimizer *optimizer, bc_update_factors factors, bool decays, float gradient,
                          float *weight, float *slots, int64_t slot_stride) {
    bc_weight_state state = {.weight = *weight};
    UNROLLED for (int slot = 0; slot < BC_MAX_SLOTS; slot++) state.slot[slot] =
        slot < optimizer->slots ? slots[slot * slot_stride] : 0.0f;
    state = bc_update_weight(optimizer, factors, decays, gradient, state);
    *weight = state.weight;
    UNROLLED for (int slot = 0; slot < BC_MAX_SLOTS; slot++) if (slot < optimizer->slots) slots[slot * slot_stride] =
        state.slot[slot];
}

/* `kind` and `slot_count` are constants wherever this is inlined, which leaves a loop without branches. */
BC_INLINE void update_as(const bc_cpu_task *task, bc_optimizer_kind kind, int slot_count) {
    const bc_op *op = task->op;
    const float *gradients = bc_host_data(op->in[0]), *squared_norm = bc_host_data(op->in[2]);
    const uint8_t *decay_mask = bc_host_data(op->in[3]);
    float *weights = bc_host_data(op->out[0]), *slots = bc_host_data(op->out[1]);
    const bc_update_factors factors =
        bc_update_factors_for(&op->as.optimizer, bc_host_data(op->in[1]), squared_norm ? *squared_norm : 0.0f);
    bc_optimizer optimizer = op->as.optimizer;
    optimizer.kind = (int32_t)kind;
    optimizer.slots = slot_count;
    int64_t count = op->out[0]->count;
    bc_range chunks = bc_share(task->worker, count / BC_WEIGHT_CHUNK);
    for (int64_t chunk = chunks.begin; chunk < chunks.end; chunk++) {
        bool decays = !decay_mask || decay_mask[chunk];
#pragma omp simd
        for (int64_t i = chunk * BC_WEIGHT_CHUNK; i < (chunk + 1) * BC_WEIGHT_CHUNK; i++)
            update_one(&optimizer, factors, decays, gradients[i], weights + i, slot_count ? slots + i : NULL, count);
    }
}

static void run_update(const bc_cpu_task *task) {
    int32_t kind = task->op->as.optimizer.kind, slots = task->op->as.optimizer.slots;
    if (kind == BC_SGD && slots == 0)
        update_as(task, BC_SGD, 0);
    else if (kind == BC_SGD)
        update_as(task, BC_SGD, 1);
    else if (kind == BC_ADAM && slots == 2)
        update_as(task, BC_ADAM, 2);
    else if (kind == BC_ADAM)
        update_as(task, BC_ADAM, 3);
    else if (slots == 1)
        update_as(task, BC_RMSPROP, 1);
    else if (slots == 2)
        update_as(task, BC_RMSPROP, 2);
    else
        update_as(task, BC_RMSPROP, 3);
}

static void run_advance(const bc_cpu_task *task) {
    if (task->worker.index == 0)
        bc_step_advance(bc_host_data(task->op->out[0]), task->op->as.samples);
}

#define UPDATE_KERNELS                                                                                                 \
    [BC_OP_SQUARED_NORM] = {.run = run_squared_norm, .workspace_bytes = squared_norm_workspace},                       \
    [BC_OP_UPDATE] = {.run = run_update}, [BC_OP_ADVANCE] = {.run = run_advance},
