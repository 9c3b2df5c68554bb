/* Max and average pooling, over a window or over the whole image. */
#include "layers/layer.h"

static void configure_windowed(bc_layer *layer, bc_options *options) {
    bc_pair size = bc_as_pair(options, bc_option_or(options, "pool_size", "2"), 1, BC_MAX_WINDOW);
    const bc_node *strides = bc_option(options, "strides");
    bc_pair stride = strides ? bc_as_pair(options, strides, 1, BC_MAX_WINDOW) : size;
    bool explicit_padding = false;
    bc_window window = bc_read_window(layer, options, size, stride, (bc_pair){1, 1}, &explicit_padding);
    if (window.pad_top >= size.h || window.pad_left >= size.w)
        bc_options_fail(options, NULL, "some windows would hold only padding; keep padding below pool_size");
    layer->output = (bc_shape){3, {window.out_h, window.out_w, window.c}};
    /* A number pads with zeros that count, as in PyTorch; `same` averages the real pixels, as in Keras. */
    layer->as.pooling = (bc_pooling){window, explicit_padding};
}

static void configure_global(bc_layer *layer, bc_options *options) {
    bool keep_axes = bc_as_flag(options, bc_option_or(options, "keepdims", "false"));
    if (!bc_expect_image(layer, options))
        return;
    int32_t h = (int32_t)layer->input.dims[0], w = (int32_t)layer->input.dims[1], c = (int32_t)layer->input.dims[2];
    layer->output = keep_axes ? (bc_shape){3, {1, 1, c}} : (bc_shape){1, {c}};
    layer->as.pooling.window = (bc_window){
        .n = 1,
        .h = h,
        .w = w,
        .c = c,
        .out_h = 1,
        .out_w = 1,
        .size_h = h,
        .size_w = w,
        .stride_h = h,
        .stride_w = w,
        .dilation_h = 1,
        .dilation_w = 1,
    };
}

static bc_pooling batch_pooling(const bc_layer *layer, const bc_lowering *lowering) {
    bc_pooling pooling = layer->as.pooling;
    pooling.window.n = lowering->samples;
    return pooling;
}

static bc_tensor *lower_max(const bc_layer *layer, const bc_lowering *lowering, bc_tensor *x) {
    return bc_emit_max_pool(lowering->program, batch_pooling(layer, lowering), x);
}

static bc_tensor *lower_average(const bc_layer *layer, const bc_lowering *lowering, bc_tensor *x) {
    return bc_emit_average_pool(lowering->program, batch_pooling(layer, lowering), x);
}

const bc_layer_kind bc_pooling_layers[] = {
    {.spellings = "max_pooling2d|max_pool2d",
     .shorthand = "pool_size",
     .configure = configure_windowed,
     .lower = lower_max},
    {.spellings = "average_pooling2d|avg_pool2d",
     .shorthand = "pool_size",
     .configure = configure_windowed,
     .lower = lower_average},
    {.spellings = "global_max_pooling2d|global_max_pool2d", .configure = configure_global, .lower = lower_max},
    {.spellings = "global_average_pooling2d|global_avg_pool2d", .configure = configure_global, .lower = lower_average},
    {0},
};
