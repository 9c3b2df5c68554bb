/* Every kind of layer. */
#include "layers/layer.h"

static const bc_layer_kind *const kinds[] = {
    &bc_layer_dense,
    &bc_layer_conv2d,
    &bc_layer_max_pooling2d,
    &bc_layer_average_pooling2d,
    &bc_layer_global_max_pooling2d,
    &bc_layer_global_average_pooling2d,
    &bc_layer_flatten,
    &bc_layer_reshape,
    &bc_layer_rescaling,
    &bc_layer_dropout,
    &bc_layer_activation_by_name,
    &bc_layer_relu,
    &bc_layer_leaky_relu,
    &bc_layer_softmax,
};

/* Keras's, so that nobody is asked whether by conv1d they meant conv2d. */
static const char unimplemented[] =
    "conv1d|conv3d|depthwise_conv2d|separable_conv2d|conv2d_transpose|embedding|lstm|gru|max_pooling1d|max_pooling3d|"
    "average_pooling1d|average_pooling3d|global_max_pooling1d|global_average_pooling1d|batch_normalization|"
    "layer_normalization|normalization|spatial_dropout2d|zero_padding2d|up_sampling2d|add|multiply|concatenate|"
    "residual|random_flip|random_translation|random_rotation|random_zoom|random_crop|random_brightness|"
    "random_contrast|random_erasing|prelu";

const bc_layer_kind *bc_pick_layer_kind(bc_options *options, bc_node *entry) {
    const char *spellings[BC_COUNT(kinds)];
    for (int i = 0; i < BC_COUNT(kinds); i++)
        spellings[i] = kinds[i]->spellings;
    return kinds[bc_pick_choice(options, entry, BC_CHOICES("layer", spellings, unimplemented))];
}
