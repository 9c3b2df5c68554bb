/* The kernels of training.cu. Compiles as C and as CUDA. */
#pragma once

#include "arguments.h"
#include "ops/formulas/loss.h"
#include "ops/formulas/optimizer.h"

typedef struct {
    uint64_t from, to;
    uint64_t probabilities; /* the gradient's second input */
    uint32_t rows, columns;
    uint32_t team; /* threads per row: a power of two */
} bc_softmax_args;

typedef struct {
    double loss, correct;
} bc_loss_sums;

typedef struct {
    uint64_t outputs, targets, gradient, totals;
    uint64_t partials; /* a bc_loss_sums per block, unless there is only one block */
    bc_loss loss;
    uint32_t classes; /* targets are one i32 per row */
    bc_divisor columns;
    uint32_t team, blocks;
} bc_loss_args;

typedef struct {
    uint64_t from, to;
    uint64_t partials; /* a double per block, unless there is only one block */
    uint64_t count;
    uint32_t blocks;
} bc_norm_args;

typedef struct {
    uint64_t gradients, state, squared_norm, decays, weights, slots;
    uint64_t count;
    bc_optimizer optimizer;
} bc_update_args;

typedef struct {
    uint64_t state;
    uint32_t samples;
} bc_advance_args;

/* clang-format off */
#define BC_TRAINING_KERNELS(X) \
    X(training, softmax,          bc_softmax_args, softmax) \
    X(training, softmax_gradient, bc_softmax_args, softmax_gradient) \
    X(training, categorical_loss, bc_loss_args,    categorical_loss) \
    X(training, element_loss,     bc_loss_args,    element_loss) \
    X(training, finish_loss,      bc_loss_args,    finish_loss) \
    X(training, squared_norm,     bc_norm_args,    squared_norm) \
    X(training, finish_norm,      bc_norm_args,    finish_norm) \
    X(training, update,           bc_update_args,  update) \
    X(training, advance,          bc_advance_args, advance)
/* clang-format on */

#define BC_TRAINING_ARGUMENTS                                                                                          \
    bc_softmax_args softmax;                                                                                           \
    bc_loss_args loss;                                                                                                 \
    bc_norm_args norm;                                                                                                 \
    bc_update_args update;                                                                                             \
    bc_advance_args advance;
