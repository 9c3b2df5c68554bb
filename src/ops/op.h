/* Tensors and ops: the language that layers are lowered to and that back ends run. */
#pragma once

#include "base/shape.h"
#include "ops/formulas/activation.h"
#include "ops/formulas/loss.h"
#include "ops/formulas/optimizer.h"
#include "ops/formulas/step.h"
#include "ops/formulas/window.h"

/* A place in a back end's memory: a host pointer on the CPU, a device pointer on a card. */
typedef uint64_t bc_address;

typedef enum {
    BC_IN_ARENA,     /* lives for part of one step */
    BC_IN_WEIGHTS,   /* the rest outlive the step, and programs share them */
    BC_IN_GRADIENTS, /* laid out like the trainable weights */
    BC_IN_OPTIMIZER,
    BC_IN_STATE,
    BC_IN_BATCH,
    BC_REGION_COUNT,
} bc_region;

/* Activations and single weights stay within this many elements, so kernels may index them in 32 bits. */
#define BC_MAX_ELEMENTS INT32_MAX

/* Dense, channels last, aligned to BC_ALIGNMENT. Shapes belong to the ops, so a reshape is no op at all. */
typedef struct bc_tensor {
    bc_dtype type;
    int64_t count;
    bc_region region;
    int64_t offset;     /* bytes into the region; the memory plan chooses those in the arena */
    bc_address address; /* known once the regions are allocated */
    bool needs_gradient;
    struct bc_tensor *gradient;
} bc_tensor;

BC_INLINE int64_t bc_tensor_bytes(const bc_tensor *tensor) {
    return tensor->count * bc_dtype_size(tensor->type);
}

/* Operands are `in` and `out` in the order given, f32 unless noted; [bracketed] ones may be NULL.
 * Outputs are overwritten unless marked "updated". On a card, convolutions and activations also take one 16-bit type
 * throughout, but for the bias and the gradients of weights; y and dx of a convolution may then still be f32. */
typedef enum {
    BC_OP_CONV,                  /* x, weights, [bias] -> y */
    BC_OP_CONV_DATA_GRADIENT,    /* dy, weights -> dx */
    BC_OP_CONV_WEIGHT_GRADIENT,  /* dy, x -> dweights, [dbias] */
    BC_OP_MAX_POOL,              /* x -> y, [winners: r * size_w + s; u8 for windows of up to 256, else i32] */
    BC_OP_MAX_POOL_GRADIENT,     /* dy, winners -> dx */
    BC_OP_AVERAGE_POOL,          /* x -> y */
    BC_OP_AVERAGE_POOL_GRADIENT, /* dy -> dx */
    BC_OP_ACTIVATION,            /* x -> y */
    BC_OP_ACTIVATION_GRADIENT,   /* dy, saved (see bc_derivative) -> dx */
    BC_OP_SOFTMAX,               /* x -> y, along each row */
    BC_OP_SOFTMAX_GRADIENT,      /* dy, y -> dx */
    BC_OP_RESCALE,               /* x (u8 or f32) -> x * scale + offset */
    BC_OP_DROPOUT,               /* x, a bc_step_state -> y */
    BC_OP_TRANSPOSE,             /* x[count][rows][columns] -> y[count][columns][rows] */
    BC_OP_LOSS,                  /* outputs, targets (or one i32 class per row) ->
                                  * [gradient of the mean over rows], a bc_loss_totals (updated) */
    BC_OP_SQUARED_NORM,          /* x -> the sum of its squares */
    BC_OP_UPDATE,                /* gradients, a bc_step_state, [squared norm], [u8 per BC_WEIGHT_CHUNK: it decays; NULL
                                  * if all do] -> weights (updated), [slots[slot][weight] (updated)].
                                  * The count is a multiple of BC_WEIGHT_CHUNK. */
    BC_OP_ADVANCE,               /* -> a bc_step_state (updated) */
    BC_OP_COUNT,
} bc_op_id;

typedef struct {
    int32_t count, rows, columns;
} bc_matrices;

typedef struct {
    float scale, offset;
} bc_rescale;

typedef union {
    bc_conv conv;
    bc_pooling pooling;
    bc_activation activation;
    bc_matrices matrices; /* softmax (whose count is 1) and transpose */
    bc_rescale rescale;
    bc_dropout dropout;
    bc_loss loss;
    bc_optimizer optimizer;
    uint32_t samples; /* advance */
} bc_attributes;

enum {
    BC_MAX_INPUTS = 5,
    BC_MAX_OUTPUTS = 2,
    BC_EPILOGUE_INPUT = BC_MAX_INPUTS - 1, /* the saved tensor of BC_EPILOGUE_DERIVATIVE */
};

typedef struct bc_op bc_op;
typedef struct bc_program bc_program;

/* What an op means, apart from any kernel. */
typedef struct {
    bc_op_id id;
    const char *name;
    bool in_place; /* out[0] may be the very bytes of in[0], so kernels must not mark either `restrict` */
    /* Emits the ops that turn out[0]'s gradient into those of the inputs that need one. */
    void (*gradient)(bc_program *program, bc_op *op);
    int64_t (*flops)(const bc_op *op); /* NULL: about one per element written */
} bc_op_kind;

struct bc_op {
    const bc_op_kind *kind;
    const char *layer;
    bc_attributes as;
    bc_epilogue epilogue;
    bc_tensor *in[BC_MAX_INPUTS], *out[BC_MAX_OUTPUTS];
    bc_tensor *workspace; /* scratch that the back end asked for, holding garbage; else NULL */
};

int64_t bc_op_flops(const bc_op *op);
bool bc_op_has_16_bits(const bc_op *op); /* in any operand */
