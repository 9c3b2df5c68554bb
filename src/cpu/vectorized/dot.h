/* The product as dot products, for a forward pass with very few rows or filters.
 * Mapping: vectors run along the sum, so the weights are read where they lie, and lanes are added up at the end.
 * Limit:   memory bandwidth at batch 1: each weight is read once and used once. */
#pragma once

#include "cpu/vectorized/pack.h"
#include "cpu/vectorized/result.h"

enum { DOT_ROWS = LANES == 16 ? 4 : 2, DOT_COLUMNS = 4 };
_Static_assert((int)DOT_COLUMNS <= (int)LANES, "a row of results is stored as one vector");

/* The micro-kernel would spend its time on transposing weights that few rows use, or on empty lanes. */
static bool suits_dots(const bc_product *p) {
    int64_t rows = bc_axis_size(&p->a.rows), columns = bc_axis_size(&p->b.columns);
    bc_loop run = p->a.columns.inner;
    if (p->splits > 1 || p->groups.count > 1 || p->moments || run.stride != 1 || run.size < LANES ||
        !is_column_major(&p->b))
        return false;
    return rows <= bc_min(32, bc_max(4, run.size / LANES)) || 4 * columns <= LANES;
}

typedef struct {
    const float *a[DOT_ROWS], *b[DOT_COLUMNS];
    vec sums[DOT_ROWS][DOT_COLUMNS];
} dot_tile;

BC_INLINE void add_dot_step(dot_tile *t, int rows, int64_t a_at, int64_t b_at, int lanes) {
    UNROLLED for (int j = 0; j < DOT_COLUMNS; j++) {
        vec b = vec_load_some(t->b[j] + b_at, lanes);
        UNROLLED for (int i = 0; i < rows; i++) t->sums[i][j] =
            vec_fma(vec_load_some(t->a[i] + a_at, lanes), b, t->sums[i][j]);
    }
}

/* `rows` is a constant wherever this is inlined. Columns past the last repeat it, and are not stored. */
BC_INLINE void multiply_dot_tile(const bc_product *p, int64_t first_row, int rows, int64_t first_column) {
    const bc_axis depth = p->a.columns;
    int columns = (int)bc_min(DOT_COLUMNS, p->b.columns.inner.size - first_column);
    int64_t a_rows[DOT_ROWS], c_rows[DOT_ROWS];
    list_offsets(&p->a.rows, first_row, rows, a_rows);
    list_offsets(&p->c_rows, first_row, rows, c_rows);
    dot_tile t;
    UNROLLED for (int i = 0; i < rows; i++) t.a[i] = p->a.data + a_rows[i];
    UNROLLED for (int j = 0; j < DOT_COLUMNS; j++) {
        t.b[j] = p->b.data + (first_column + bc_min(j, columns - 1)) * p->b.columns.inner.stride;
        UNROLLED for (int i = 0; i < rows; i++) t.sums[i][j] = vec_all(0.0f);
    }

    int64_t b_run = 0;
    for (int64_t outer = 0; outer < depth.outer.size; outer++)
        for (int64_t middle = 0; middle < depth.middle.size; middle++, b_run += depth.inner.size) {
            int64_t a_run = outer * depth.outer.stride + middle * depth.middle.stride, k = 0;
            for (; k + LANES <= depth.inner.size; k += LANES)
                add_dot_step(&t, rows, a_run + k, b_run + k, LANES);
            if (k < depth.inner.size)
                add_dot_step(&t, rows, a_run + k, b_run + k, lanes_left(k, depth.inner.size));
        }

    float totals[DOT_ROWS][LANES] = {0};
    UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int j = 0; j < DOT_COLUMNS; j++) totals[i][j] =
        vec_sum(t.sums[i][j]);
    for (int i = 0; i < rows; i++) {
        int64_t index = p->c_start + c_rows[i] + first_column;
        store_result(&p->c, index, first_column, vec_load(totals[i]), columns);
        apply_late_epilogue(&p->c, index, columns);
    }
}

static void multiply_by_dots(const bc_product *p, bc_worker worker) {
    int64_t rows = bc_axis_size(&p->a.rows), row_tiles = bc_ceil_div(rows, DOT_ROWS);
    bc_range share = bc_share(worker, row_tiles * bc_ceil_div(bc_axis_size(&p->b.columns), DOT_COLUMNS));
    for (int64_t i = share.begin; i < share.end; i++) {
        int64_t row = i % row_tiles * DOT_ROWS, column = i / row_tiles * DOT_COLUMNS;
        if (row + DOT_ROWS <= rows)
            multiply_dot_tile(p, row, DOT_ROWS, column);
        else
            for (; row < rows; row++)
                multiply_dot_tile(p, row, 1, column);
    }
}
