/* The kernels of joining.cu. Compiles as C and as CUDA. */
#pragma once

#include "arguments.h"
#include "ops/formulas/joining.h"

typedef struct {
    uint64_t a, b, new_mask;
    bc_destination result;
    uint32_t count, multiplies;
} bc_pair_args;

typedef struct {
    uint64_t x, repeated; /* a broadcast has no x */
    bc_destination result;
    uint32_t count;
    bc_divisor inner, middle;
} bc_repeat_args;

/* The grid's y splits each sum, and split k's results lie k * count elements on. */
typedef struct {
    uint64_t a, b;
    bc_destination result;
    uint32_t type;  /* the bc_dtype of a and b */
    uint32_t count; /* of the sums */
    uint32_t middle;
    bc_divisor inner;
    uint32_t sharers; /* threads per sum: a power of two */
} bc_sum_args;

/* Column c of the result, from `start` on, is column c + shift of a matrix `pitch` wide. */
typedef struct {
    uint64_t from;
    uint32_t start, pitch;
    int32_t shift;
} bc_part;

typedef struct {
    bc_part parts[BC_MAX_PARTS]; /* those not in use start past every column */
    bc_destination result;
    uint32_t count;
    bc_divisor columns;
} bc_columns_args;

/* clang-format off */
#define BC_JOINING_KERNELS(X) \
    X(joining, pair_by4,         bc_pair_args,    pair<4>) \
    X(joining, pair_by8,         bc_pair_args,    pair<8>) \
    X(joining, repeat_by1,       bc_repeat_args,  repeat<1>) \
    X(joining, repeat_by4,       bc_repeat_args,  repeat<4>) \
    X(joining, repeat_by8,       bc_repeat_args,  repeat<8>) \
    X(joining, sum_middle_by1,   bc_sum_args,     sum_middle<1>) \
    X(joining, sum_middle_by4,   bc_sum_args,     sum_middle<4>) \
    X(joining, sum_middle_by8,   bc_sum_args,     sum_middle<8>) \
    X(joining, sum_rows,         bc_sum_args,     sum_rows) \
    X(joining, copy_columns_by1, bc_columns_args, copy_columns<1>) \
    X(joining, copy_columns_by4, bc_columns_args, copy_columns<4>) \
    X(joining, copy_columns_by8, bc_columns_args, copy_columns<8>)
/* clang-format on */

#define BC_JOINING_ARGUMENTS                                                                                           \
    bc_pair_args pair;                                                                                                 \
    bc_repeat_args repeat;                                                                                             \
    bc_sum_args sum;                                                                                                   \
    bc_columns_args columns;
