/* The geometry that convolution and pooling layers share. */
#include "layers/layer.h"

#include <inttypes.h>

bool bc_expect_image(const bc_layer *layer, bc_options *options) {
    bc_option_refuse(options, "data_format", "channels_last");
    bc_shape input = layer->input;
    if (input.rank == 2)
        bc_options_fail(options, NULL,
                        "it needs [height, width, channels] but gets %s; give grey images their channel: "
                        "[%" PRId64 ", %" PRId64 ", 1]",
                        bc_shape_text(input).text, input.dims[0], input.dims[1]);
    else if (input.rank != 3)
        bc_options_fail(options, NULL,
                        "it needs [height, width, channels] but gets %s; move it before any flatten, or put a reshape "
                        "in front of it",
                        bc_shape_text(input).text);
    return input.rank == 3;
}

typedef struct {
    int64_t span, padded, out, pad_before;
} axis;

/* `same` pads just enough for ceil(extent / stride) outputs, and puts an odd pixel at the end. */
static axis slide(int64_t extent, int64_t size, int64_t stride, int64_t dilation, bool same, int64_t padding) {
    int64_t span = (size - 1) * dilation + 1;
    int64_t total = same ? bc_max(0, (bc_ceil_div(extent, stride) - 1) * stride + span - extent) : 2 * padding;
    return (axis){span, extent + total, (extent + total - span) / stride + 1, total / 2};
}

bc_window bc_read_window(const bc_layer *layer, bc_options *options, bc_pair size, bc_pair stride, bc_pair dilation,
                         bool *explicit_padding) {
    static const char *const modes[] = {"valid", "same"};
    const bc_node *node = bc_option_or(options, "padding", "valid");
    *explicit_padding = node && (node->kind == BC_LIST || node->text[0] < 'A');
    bc_pair padding = bc_as_pair(options, *explicit_padding ? node : NULL, 0, BC_MAX_WINDOW);
    bool same = !*explicit_padding && bc_as_name(options, node, BC_CHOICES("padding", modes, "causal")) == 1;
    if (!bc_expect_image(layer, options) || !bc_options_ok(options))
        return (bc_window){0};

    const int64_t *dims = layer->input.dims;
    axis rows = slide(dims[0], size.h, stride.h, dilation.h, same, padding.h);
    axis columns = slide(dims[1], size.w, stride.w, dilation.w, same, padding.w);
    if (rows.span > rows.padded || columns.span > columns.padded)
        bc_options_fail(options, NULL, "its %" PRId64 "x%" PRId64 " window does not fit its input %s; %s", rows.span,
                        columns.span, bc_shape_text(layer->input).text,
                        dims[0] <= 4 && dims[1] > 4 && dims[1] == dims[2]
                            ? "shapes are channels last: [height, width, channels]"
                            : "use `padding: same`, a smaller window or a larger input, or remove a layer that shrinks "
                              "the image");
    else if (bc_max(rows.padded, columns.padded) > INT32_MAX / 2)
        bc_options_fail(options, NULL, "its padded input passes the limit of 2^30 pixels a side; use a smaller one");
    return (bc_window){
        .n = 1,
        .h = (int32_t)dims[0],
        .w = (int32_t)dims[1],
        .c = (int32_t)dims[2],
        .out_h = (int32_t)rows.out,
        .out_w = (int32_t)columns.out,
        .size_h = size.h,
        .size_w = size.w,
        .stride_h = stride.h,
        .stride_w = stride.w,
        .dilation_h = dilation.h,
        .dilation_w = dilation.w,
        .pad_top = (int32_t)rows.pad_before,
        .pad_left = (int32_t)columns.pad_before,
    };
}
