/* Ops that treat each element alone, and the epilogues. These are plain loops, which the compiler vectorizes.
 * An output may be the very same floats as an input. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/vectorized/vector.h"

/* y = f(x), or y = x f'(saved) where there is a `saved`. */
BC_INLINE void map_as(bc_activation_kind kind, bc_activation f, const float *x, const float *saved, float *y,
                      int64_t count) {
    f.kind = (int32_t)kind;
    if (saved) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            y[i] = x[i] * bc_derivative(f, saved[i]);
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            y[i] = bc_activate(f, x[i]);
    }
}

/* Each case names its kind as a constant, which takes the formulas' own switch out of the loop. */
static void map_activation(bc_activation f, const float *x, const float *saved, float *y, int64_t count) {
    switch ((bc_activation_kind)f.kind) {
    case BC_LINEAR:
        map_as(BC_LINEAR, f, x, saved, y, count);
        break;
    case BC_RELU:
        map_as(BC_RELU, f, x, saved, y, count);
        break;
    case BC_RECTIFIER:
        map_as(BC_RECTIFIER, f, x, saved, y, count);
        break;
    case BC_ELU:
        map_as(BC_ELU, f, x, saved, y, count);
        break;
    case BC_GELU:
        map_as(BC_GELU, f, x, saved, y, count);
        break;
    case BC_SILU:
        map_as(BC_SILU, f, x, saved, y, count);
        break;
    case BC_HARD_SWISH:
        map_as(BC_HARD_SWISH, f, x, saved, y, count);
        break;
    case BC_HARD_SIGMOID:
        map_as(BC_HARD_SIGMOID, f, x, saved, y, count);
        break;
    case BC_SIGMOID:
        map_as(BC_SIGMOID, f, x, saved, y, count);
        break;
    case BC_TANH:
        map_as(BC_TANH, f, x, saved, y, count);
        break;
    }
}

/* On `count` results from `first` on, which have just been stored and are still in the cache. */
BC_INLINE void apply_epilogue(const bc_epilogue *epilogue, float *results, const float *saved, int64_t first,
                              int64_t count) {
    if (epilogue->kind != BC_EPILOGUE_NONE)
        map_activation(epilogue->activation, results + first, saved ? saved + first : NULL, results + first, count);
}

/* Forwards and backwards. */
static void run_activation(const bc_cpu_task *task) {
    const bc_op *op = task->op;
    const float *x = bc_host_data(op->in[0]), *saved = bc_host_data(op->in[1]);
    float *y = bc_host_data(op->out[0]);
    bc_range share = bc_share_elements(task->worker, op->out[0]->count);
    map_activation(op->as.activation, x + share.begin, saved ? saved + share.begin : NULL, y + share.begin,
                   share.end - share.begin);
}

static void run_rescale(const bc_cpu_task *task) {
    const bc_op *op = task->op;
    const bc_rescale rescale = op->as.rescale;
    float *y = bc_host_data(op->out[0]);
    bc_range share = bc_share_elements(task->worker, op->out[0]->count);
    if (op->in[0]->type == BC_U8) {
        const uint8_t *x = bc_host_data(op->in[0]);
#pragma omp simd
        for (int64_t i = share.begin; i < share.end; i++)
            y[i] = (float)x[i] * rescale.scale + rescale.offset;
    } else {
        const float *x = bc_host_data(op->in[0]);
#pragma omp simd
        for (int64_t i = share.begin; i < share.end; i++)
            y[i] = x[i] * rescale.scale + rescale.offset;
    }
}

static void run_dropout(const bc_cpu_task *task) {
    const bc_op *op = task->op;
    const bc_dropout dropout = op->as.dropout;
    bc_range share = bc_share_elements(task->worker, op->out[0]->count);
    for (int64_t sample = share.begin / dropout.sample_count; sample * dropout.sample_count < share.end; sample++) {
        int64_t start = sample * dropout.sample_count;
        const float *x = (const float *)bc_host_data(op->in[0]) + start;
        float *y = (float *)bc_host_data(op->out[0]) + start;
        bc_random_key key = bc_dropout_key(&dropout, bc_host_data(op->in[1]), (uint32_t)sample);
        int begin = (int)bc_max(0, share.begin - start), end = (int)bc_min(dropout.sample_count, share.end - start);
#pragma omp simd
        for (int i = begin; i < end; i++)
            y[i] = x[i] * bc_dropout_factor(dropout.rate, key, (uint32_t)i);
    }
}

#define POINTWISE_KERNELS                                                                                              \
    [BC_OP_ACTIVATION] = {.run = run_activation}, [BC_OP_ACTIVATION_GRADIENT] = {.run = run_activation},               \
    [BC_OP_RESCALE] = {.run = run_rescale}, [BC_OP_DROPOUT] = {.run = run_dropout},
