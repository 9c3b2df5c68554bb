/* From an op to its launches: which kernels, on what grid, with what arguments. No driver is involved, and the choice
 * depends only on shapes and on bc_gpu_target, never on timing, so it is the same in every run. */
#pragma once

#include "arguments.h"
#include "base/error.h"
#include "gpu/kernel_table.h"
#include "ops/op.h"

/* All that a plan knows of the card. */
typedef struct {
    int sm_count;
    bc_math math; /* of products of f32 tensors */
} bc_gpu_target;

typedef struct {
    bc_kernel_id kernel;
    int64_t blocks, splits; /* the grid's x and y */
    union {
        bc_gemm_args gemm;
        bc_splits_args splits;
        bc_pool_args pool;
        bc_activation_args activation;
        bc_rescale_args rescale;
        bc_dropout_args dropout;
        bc_transpose_args transpose;
        bc_softmax_args softmax;
        bc_loss_args loss;
        bc_norm_args norm;
        bc_update_args update;
        bc_advance_args advance;
    } args;
} bc_launch;

typedef struct {
    bc_launch launches[2];
    int count;
    int64_t workspace_bytes;
} bc_gpu_plan;

/* Before the op's tensors have addresses, everything but the addresses in the plan is already final. */
bc_status bc_gpu_plan_op(bc_gpu_target target, const bc_op *op, bc_gpu_plan *plan, bc_error *err);

bool bc_gpu_can_fuse(const bc_op *op);

/* The rest is shared by plan.c and plan_conv.c. */

void bc_gpu_plan_conv(bc_gpu_target target, const bc_op *op, bc_gpu_plan *plan);

bc_launch *bc_gpu_add_launch(bc_gpu_plan *plan, bc_kernel_id kernel, int64_t blocks);

/* How many threads should share each of `results` sums of `terms` terms. */
uint32_t bc_gpu_sharers(bc_gpu_target target, int64_t results, int64_t terms);

static inline bc_address bc_address_of(const bc_tensor *tensor) {
    return tensor ? tensor->address : 0;
}

/* The op's first output, with its epilogue. */
static inline bc_destination bc_destination_of(const bc_op *op) {
    return (bc_destination){.to = op->out[0]->address,
                            .saved = bc_address_of(op->in[BC_EPILOGUE_INPUT]),
                            .type = op->out[0]->type,
                            .epilogue = op->epilogue};
}
