/* Softmax and the losses. Workers share the rows, and vectors run along each. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/vectorized/vector.h"

/* Passes over a NaN, which then shows in the exponentials. */
static float row_maximum(const float *x, int64_t count) {
    vec best = vec_all(-INFINITY);
    int64_t whole = count - count % LANES;
    for (int64_t i = 0; i < whole; i += LANES)
        best = vec_select(vec_load(x + i) > best, vec_load(x + i), best);
    float largest = -INFINITY;
    for (int lane = 0; whole > 0 && lane < LANES; lane++)
        largest = best[lane] > largest ? best[lane] : largest;
    for (int64_t i = whole; i < count; i++)
        largest = x[i] > largest ? x[i] : largest;
    return largest;
}

static int64_t first_place_of(float value, const float *x, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (x[i] == value)
            return i;
    return 0;
}

/* Returns the sum of exp(x - shift), and keeps the terms if `terms` is given. */
static float sum_exponentials(const float *x, float shift, int64_t count, float *terms) {
    vec sums = vec_all(0.0f);
    for (int64_t i = 0; i < count; i += LANES) {
        int lanes = lanes_left(i, count);
        float values[LANES];
        vec_store(values, vec_load_some(x + i, lanes));
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            values[lane] = expf(lane < lanes ? values[lane] - shift : -INFINITY);
        sums += vec_load(values);
        if (terms)
            vec_store_some(terms + i, vec_load(values), lanes);
    }
    return vec_sum(sums);
}

static void run_softmax(const bc_cpu_task *task) {
    int64_t columns = task->op->as.matrices.columns;
    bc_range rows = bc_share(task->worker, task->op->as.matrices.rows);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const float *x = (const float *)bc_host_data(task->op->in[0]) + row * columns;
        float *y = (float *)bc_host_data(task->op->out[0]) + row * columns;
        float scale = 1.0f / sum_exponentials(x, row_maximum(x, columns), columns, y);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            y[i] *= scale;
    }
}

/* dx = y (dy - dy . y) */
static void run_softmax_gradient(const bc_cpu_task *task) {
    int64_t columns = task->op->as.matrices.columns;
    bc_range rows = bc_share(task->worker, task->op->as.matrices.rows);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const float *dy = (const float *)bc_host_data(task->op->in[0]) + row * columns;
        const float *y = (const float *)bc_host_data(task->op->in[1]) + row * columns;
        float *dx = (float *)bc_host_data(task->op->out[0]) + row * columns;
        float dot = 0.0f;
#pragma omp simd reduction(+ : dot)
        for (int64_t i = 0; i < columns; i++)
            dot += dy[i] * y[i];
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            dx[i] = y[i] * (dy[i] - dot);
    }
}

typedef struct {
    const float *outputs, *targets;
    float *gradient; /* or NULL */
} loss_piece;

typedef struct {
    float loss, correct;
} piece_result;

static piece_result categorical_row(bc_loss loss, loss_piece row) {
    const float *z = row.outputs;
    int64_t columns = loss.columns;
    float largest = row_maximum(z, columns), sum = sum_exponentials(z, largest, columns, row.gradient);
    float log_sum = logf(sum), total = 0.0f, weight = 0.0f;
#pragma omp simd reduction(+ : total, weight)
    for (int64_t i = 0; i < columns; i++) {
        float target = bc_smooth_label(&loss, row.targets[i]);
        total += target * (log_sum + (largest - z[i]));
        weight += target;
    }
    if (row.gradient) {
        float scale = weight / sum, per_row = 1.0f / (float)loss.rows;
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            row.gradient[i] = (row.gradient[i] * scale - bc_smooth_label(&loss, row.targets[i])) * per_row;
    }
    int64_t wanted = first_place_of(row_maximum(row.targets, columns), row.targets, columns);
    return (piece_result){total, first_place_of(largest, z, columns) == wanted ? 1.0f : 0.0f};
}

/* The other losses treat every element alike, so with dense targets they go by stretches that ignore the rows. */
enum { LOSS_STRETCH = 512 };

BC_INLINE piece_result stretch_as(bc_loss_kind kind, bc_loss loss, loss_piece stretch, int64_t count) {
    loss.kind = (int32_t)kind;
    float per_element = 1.0f / ((float)loss.rows * (float)loss.columns), total = 0.0f, correct = 0.0f;
#pragma omp simd reduction(+ : total, correct)
    for (int64_t i = 0; i < count; i++) {
        bc_element_result element = bc_element_loss(&loss, stretch.outputs[i], stretch.targets[i]);
        total += element.loss;
        correct += element.correct;
    }
    if (stretch.gradient) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            stretch.gradient[i] = bc_element_loss(&loss, stretch.outputs[i], stretch.targets[i]).slope * per_element;
    }
    return (piece_result){total, correct};
}

static piece_result elementwise_stretch(bc_loss loss, loss_piece stretch, int64_t count) {
    if (loss.kind == BC_LOSS_BINARY)
        return stretch_as(BC_LOSS_BINARY, loss, stretch, count);
    return loss.kind == BC_LOSS_SQUARED ? stretch_as(BC_LOSS_SQUARED, loss, stretch, count)
                                        : stretch_as(BC_LOSS_ABSOLUTE, loss, stretch, count);
}

static int64_t piece_length(const bc_op *op) {
    return op->as.loss.kind == BC_LOSS_CATEGORICAL || op->in[1]->type == BC_I32 ? op->as.loss.columns : LOSS_STRETCH;
}

/* A result per row or stretch, then the one-hot rows that class numbers stand for. */
static int64_t loss_workspace(const bc_op *op, const bc_cpu_variant *variant) {
    (void)variant;
    int64_t one_hot_bytes = op->in[1]->type == BC_I32 ? bc_tensor_bytes(op->in[0]) : 0;
    return bc_ceil_div(op->in[0]->count, piece_length(op)) * (int64_t)sizeof(piece_result) + one_hot_bytes;
}

static const float *one_hot_row(const bc_op *op, int64_t row) {
    const bc_loss *loss = &op->as.loss;
    int32_t label = ((const int32_t *)bc_host_data(op->in[1]))[row];
    float *one_hot = (float *)((piece_result *)bc_host_data(op->workspace) + loss->rows) + row * loss->columns;
    for (int32_t i = 0; i < loss->columns; i++)
        one_hot[i] = i == label ? 1.0f : 0.0f;
    return one_hot;
}

static void run_loss(const bc_cpu_task *task) {
    const bc_op *op = task->op;
    const bc_loss loss = op->as.loss;
    const float *outputs = bc_host_data(op->in[0]);
    float *gradient = bc_host_data(op->out[0]);
    piece_result *results = bc_host_data(op->workspace);
    bool categorical = loss.kind == BC_LOSS_CATEGORICAL;
    int64_t count = op->in[0]->count, length = piece_length(op), pieces = bc_ceil_div(count, length);
    bc_range mine = bc_share(task->worker, pieces);
    for (int64_t i = mine.begin; i < mine.end; i++) {
        int64_t at = i * length;
        const float *targets = op->in[1]->type == BC_I32 ? one_hot_row(op, i) : (float *)bc_host_data(op->in[1]) + at;
        loss_piece piece = {outputs + at, targets, gradient ? gradient + at : NULL};
        results[i] =
            categorical ? categorical_row(loss, piece) : elementwise_stretch(loss, piece, bc_min(length, count - at));
    }
    bc_barrier(); /* one worker adds all the pieces, in order */
    if (task->worker.index > 0)
        return;
    double total = 0.0, correct = 0.0, terms_per_row = categorical ? 1 : loss.columns;
    for (int64_t i = 0; i < pieces; i++) {
        total += results[i].loss;
        correct += results[i].correct;
    }
    bc_loss_totals *totals = bc_host_data(op->out[1]);
    totals->loss += total / terms_per_row;
    totals->correct += correct / terms_per_row;
    totals->rows += loss.rows;
}

#define LOSS_KERNELS                                                                                                   \
    [BC_OP_SOFTMAX] = {.run = run_softmax}, [BC_OP_SOFTMAX_GRADIENT] = {.run = run_softmax_gradient},                  \
    [BC_OP_LOSS] = {.run = run_loss, .workspace_bytes = loss_workspace},
