/* dense and conv2d. Both lower to the one convolution op. */
#include "layers/layer.h"

static void read_weights(bc_layer *layer, bc_options *options, bc_shape kernel) {
    layer->activation = bc_as_activation(options, bc_option_or(options, "activation", "linear"));
    layer->weight_count = bc_as_flag(options, bc_option_or(options, "use_bias", "true")) ? 2 : 1;
    layer->weights[0] = bc_read_weight(options, BC_WEIGHT_KEYS("weight", "kernel", "glorot_uniform"), kernel);
    layer->weights[1] =
        bc_read_weight(options, BC_WEIGHT_KEYS("bias", "bias", "zeros"), (bc_shape){1, {kernel.dims[0]}});
    bc_option_refuse(options, "activity_regularizer", NULL);
    bc_option_refuse(options, "lora_rank", NULL);
}

static void configure_dense(bc_layer *layer, bc_options *options) {
    int64_t units = bc_as_integer(options, bc_option_required(options, "units"), 1, INT32_MAX);
    int64_t features = bc_shape_last(layer->input);
    read_weights(layer, options, (bc_shape){2, {units, features}});
    layer->output.dims[layer->output.rank - 1] = units;
    /* As in Keras it acts on the last axis, so each position along the others is one more 1x1 image. */
    bc_window single_pixels = {
        .n = (int32_t)(bc_shape_count(layer->input) / features),
        .h = 1,
        .w = 1,
        .c = (int32_t)features,
        .out_h = 1,
        .out_w = 1,
        .size_h = 1,
        .size_w = 1,
        .stride_h = 1,
        .stride_w = 1,
        .dilation_h = 1,
        .dilation_w = 1,
    };
    layer->as.conv = (bc_conv){single_pixels, (int32_t)units, 1};
}

static void configure_conv2d(bc_layer *layer, bc_options *options) {
    int64_t filters = bc_as_integer(options, bc_option_required(options, "filters"), 1, INT32_MAX);
    bc_pair size = bc_as_pair(options, bc_option_required(options, "kernel_size"), 1, BC_MAX_WINDOW);
    bc_pair stride = bc_as_pair(options, bc_option_or(options, "strides", "1"), 1, BC_MAX_WINDOW);
    bc_pair dilation = bc_as_pair(options, bc_option_or(options, "dilation_rate", "1"), 1, BC_MAX_WINDOW);
    bc_option_refuse(options, "groups", "1");
    bool explicit_padding = false;
    bc_window window = bc_read_window(layer, options, size, stride, dilation, &explicit_padding);
    read_weights(layer, options, (bc_shape){4, {filters, size.h, size.w, window.c}});
    layer->output = (bc_shape){3, {window.out_h, window.out_w, filters}};
    layer->as.conv = (bc_conv){window, (int32_t)filters, 1};
}

static bc_tensor *lower_linear(const bc_layer *layer, const bc_lowering *lowering, bc_tensor *x) {
    bc_conv conv = layer->as.conv;
    conv.window.n *= lowering->samples;
    bc_tensor *kernel = bc_operand_tensor(layer, lowering, 0);
    return bc_emit_conv(lowering->program, conv, x, kernel, bc_weight_tensor(layer, lowering, 1));
}

const bc_layer_kind bc_linear_layers[] = {
    {.spellings = "dense",
     .shorthand = "units",
     .configure = configure_dense,
     .intake = BC_TAKES_ACTIVATIONS,
     .lower = lower_linear},
    {.spellings = "conv2d|convolution2d",
     .configure = configure_conv2d,
     .intake = BC_TAKES_ACTIVATIONS,
     .lower = lower_linear},
    {0},
};
