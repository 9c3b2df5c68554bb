/* What a kind of layer provides, and the helpers that kinds share. To add one, write its bc_layer_kind in the file of
 * its family and list it in kinds.c. */
#pragma once

#include "config/choice.h"
#include "layers/initializer.h"
#include "ops/ops.h"

typedef struct {
    const char *suffix; /* PyTorch's: weight, bias */
    bc_shape shape;     /* as it lies in memory: outputs first, input channels last */
    bc_initializer initializer;
    int64_t offset; /* in floats, into the weights and, if trainable, the gradients */
} bc_weight;

/* What any layer may end in. */
typedef struct {
    bc_activation pointwise;
    bool softmax;
} bc_layer_activation;

enum { BC_MAX_LAYER_WEIGHTS = 2 };

typedef struct bc_layer_kind bc_layer_kind;

typedef struct {
    const bc_layer_kind *kind;
    const char *name;
    bc_place place;
    bool trainable;
    bc_shape input, output; /* of one sample */
    bc_layer_activation activation;
    bc_weight weights[BC_MAX_LAYER_WEIGHTS];
    int weight_count;
    bc_attributes as; /* of its op, as far as they do not depend on the batch */
} bc_layer;

/* The program that layers are being lowered into. */
typedef struct {
    bc_program *program;
    int32_t samples;
    bool training;
    uint64_t seed;
    bc_tensor *step_state;
} bc_lowering;

struct bc_layer_kind {
    const char *spellings; /* see bc_same_name */
    const char *shorthand; /* the option that `kind: VALUE` sets, or NULL */
    bool only_reshapes;    /* it changes no value */
    bool takes_bytes;      /* `lower` accepts a u8 input */
    /* Reads the options, and sets what follows from them and from `layer->input`. `output` starts as `input`. */
    void (*configure)(bc_layer *layer, bc_options *options);
    /* Emits all but the closing activation; NULL if there is nothing else. */
    bc_tensor *(*lower)(const bc_layer *layer, const bc_lowering *lowering, bc_tensor *x);
};

extern const bc_layer_kind bc_layer_dense, bc_layer_conv2d;
extern const bc_layer_kind bc_layer_max_pooling2d, bc_layer_average_pooling2d;
extern const bc_layer_kind bc_layer_global_max_pooling2d, bc_layer_global_average_pooling2d;
extern const bc_layer_kind bc_layer_activation_by_name, bc_layer_relu, bc_layer_leaky_relu, bc_layer_softmax;
extern const bc_layer_kind bc_layer_flatten, bc_layer_reshape, bc_layer_rescaling, bc_layer_dropout;

/* The kind that an entry of `layers` names; see bc_pick_choice. */
const bc_layer_kind *bc_pick_layer_kind(bc_options *options, bc_node *entry);

bc_layer_activation bc_as_activation(bc_options *options, const bc_node *node);

/* Fails unless the layer's input is [height, width, channels]. */
bool bc_expect_image(const bc_layer *layer, bc_options *options);

/* Reads `padding` and slides a window over the layer's input, for one sample. `explicit_padding` tells a number
 * from `same` and `valid`. */
bc_window bc_read_window(const bc_layer *layer, bc_options *options, bc_pair size, bc_pair stride, bc_pair dilation,
                         bool *explicit_padding);

enum { BC_MAX_WINDOW = 1 << 15 }; /* of sizes, strides, dilations and paddings: their products fit 32 bits */

/* The layer's own random stream. It follows the name, so that adding a layer changes no other's numbers. */
bc_random_key bc_layer_key(const bc_layer *layer, uint64_t seed, bc_random_use use);
