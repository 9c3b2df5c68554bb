/* Matrices that are never built. Element (i, j) lies at offset(rows, i) + offset(columns, j), and each axis is three
 * nested loops. That is enough to see an image as its matrix of patches: rows run over (image, y, x) and columns over
 * (tap row, tap column, channel). */
#pragma once

#include "ops/formulas/activation.h"

typedef struct {
    int64_t size, stride;
} bc_loop;

typedef struct {
    bc_loop outer, middle, inner;
} bc_axis;

typedef struct {
    const float *data;
    bc_axis rows, columns;
} bc_matrix;

/* c = epilogue(a b + bias). The order of each element's sum depends on the shapes alone. */
typedef struct {
    bc_matrix a, b;
    float *c;
    bc_axis c_rows;    /* the elements of a row are adjacent */
    int64_t splits;    /* the sum is cut into this many parts, and each gets a dense c of its own, one after another */
    const float *bias; /* per column, or NULL */
    bc_epilogue epilogue;
    const float *saved; /* laid out like c; for BC_EPILOGUE_DERIVATIVE */
} bc_product;

/* Joins loops that continue one another, so that the inner one is as long as it can be. */
bc_axis bc_nested_axis(bc_loop outer, bc_loop middle, bc_loop inner);

BC_INLINE bc_axis bc_plain_axis(int64_t size, int64_t stride) {
    return (bc_axis){{1, 0}, {1, 0}, {size, stride}};
}

BC_INLINE int64_t bc_axis_size(const bc_axis *axis) {
    return axis->outer.size * axis->middle.size * axis->inner.size;
}

BC_INLINE bool bc_axis_is_plain(const bc_axis *axis) {
    return axis->outer.size == 1 && axis->middle.size == 1;
}

BC_INLINE bc_matrix bc_dense_matrix(const float *data, int64_t rows, int64_t columns) {
    return (bc_matrix){data, bc_plain_axis(rows, columns), bc_plain_axis(columns, 1)};
}

BC_INLINE bc_matrix bc_transposed(bc_matrix matrix) {
    return (bc_matrix){matrix.data, matrix.columns, matrix.rows};
}
