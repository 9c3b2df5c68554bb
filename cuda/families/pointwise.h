/* The kernels of pointwise.cu. Compiles as C and as CUDA. */
#pragma once

#include "arguments.h"
#include "ops/formulas/step.h"

enum { BC_TRANSPOSE_TILE = 32 }; /* the side of the square that one block turns */

typedef struct {
    uint64_t from;
    bc_destination result;
    uint32_t count;
} bc_activation_args;

typedef struct {
    uint64_t from, to;
    uint32_t count, from_bytes;
    float scale, offset;
} bc_rescale_args;

typedef struct {
    uint64_t from, to, state;
    bc_dropout dropout;
    uint32_t count;
    bc_divisor sample_count;
} bc_dropout_args;

typedef struct {
    uint64_t from, to;
    uint32_t rows, columns;
    bc_divisor row_tiles, column_tiles;
} bc_transpose_args;

/* clang-format off */
#define BC_POINTWISE_KERNELS(X) \
    X(pointwise, activation, bc_activation_args, activation) \
    X(pointwise, rescale,    bc_rescale_args,    rescale) \
    X(pointwise, dropout,    bc_dropout_args,    dropout) \
    X(pointwise, transpose,  bc_transpose_args,  transpose)
/* clang-format on */

#define BC_POINTWISE_ARGUMENTS                                                                                         \
    bc_activation_args activation;                                                                                     \
    bc_rescale_args rescale;                                                                                           \
    bc_dropout_args dropout;                                                                                           \
    bc_transpose_args transpose;
