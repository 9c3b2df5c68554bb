/* The kernels of pointwise.cu. Compiles as C and as CUDA. */
#pragma once

#include "arguments.h"
#include "ops/formulas/step.h"

enum { BC_TRANSPOSE_TILE = 32 }; /* the side of the square that one block turns */

typedef struct {
    uint64_t from, new_mask;
    bc_destination result;
    uint32_t count;
} bc_activation_args;

typedef struct {
    uint64_t from;
    bc_destination result;
    uint32_t count, from_type;
    float scale, offset;
} bc_rescale_args;

typedef struct {
    uint64_t from, state;
    bc_destination result;
    bc_dropout dropout;
    uint32_t count;
    bc_divisor sample_count;
} bc_dropout_args;

typedef struct {
    uint64_t from, to;
    uint32_t type, rows, columns;
    bc_divisor row_tiles, column_tiles;
} bc_transpose_args;

/* clang-format off */
#define BC_POINTWISE_KERNELS(X) \
    X(pointwise, activation_by4, bc_activation_args, activation<4>) \
    X(pointwise, activation_by8, bc_activation_args, activation<8>) \
    X(pointwise, rescale_by4,    bc_rescale_args,    rescale<4>) \
    X(pointwise, rescale_by8,    bc_rescale_args,    rescale<8>) \
    X(pointwise, dropout_by4,    bc_dropout_args,    dropout<4>) \
    X(pointwise, dropout_by8,    bc_dropout_args,    dropout<8>) \
    X(pointwise, transpose,      bc_transpose_args,  transpose)
/* clang-format on */

#define BC_POINTWISE_ARGUMENTS                                                                                         \
    bc_activation_args activation;                                                                                     \
    bc_rescale_args rescale;                                                                                           \
    bc_dropout_args dropout;                                                                                           \
    bc_transpose_args transpose;
