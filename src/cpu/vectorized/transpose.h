/* Transposition, a square of LANES x LANES floats at a time, in registers. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/vectorized/vector.h"

/* Reads `rows` x `columns` floats, at most a square, and writes `columns` x `stored`; what lies past `rows` is zero. */
static void transpose_square(const float *from, int64_t from_stride, int rows, int columns, float *to,
                             int64_t to_stride, int stored) {
    vec square[LANES];
    if (rows == LANES && columns == LANES) {
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = vec_load(from + i * from_stride);
        vec_transpose(square);
        UNROLLED for (int i = 0; i < LANES; i++) vec_store(to + i * to_stride, square[i]);
        return;
    }
    float in[LANES][LANES] = {0}, out[LANES][LANES];
    for (int i = 0; i < rows; i++)
        vec_store(in[i], vec_load_some(from + i * from_stride, columns));
    transpose_square(in[0], LANES, LANES, LANES, out[0], LANES, LANES);
    for (int i = 0; i < columns; i++)
        vec_store_some(to + i * to_stride, vec_load(out[i]), stored);
}

static void run_transpose(const bc_cpu_task *task) {
    const float *x = bc_host_data(task->op->in[0]);
    float *y = bc_host_data(task->op->out[0]);
    int64_t rows = task->op->as.matrices.rows, columns = task->op->as.matrices.columns;
    int64_t bands = bc_ceil_div(columns, LANES);
    bc_range share = bc_share(task->worker, task->op->as.matrices.count * bands);
    for (int64_t band = share.begin; band < share.end; band++) {
        int64_t start = band / bands * rows * columns, column = band % bands * LANES;
        for (int64_t row = 0; row < rows; row += LANES)
            transpose_square(x + start + row * columns + column, columns, lanes_left(row, rows),
                             lanes_left(column, columns), y + start + column * rows + row, rows, lanes_left(row, rows));
    }
}

#define TRANSPOSE_KERNELS [BC_OP_TRANSPOSE] = {.run = run_transpose},
