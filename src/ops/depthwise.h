/* Depthwise convolution: each output channel is a filter over one input channel. */
#pragma once

#include "ops/program.h"

/* `conv.filters` is a multiple of the input's channels, and output f reads input f / (filters / channels).
 * The weights are [size_h][size_w][filters], and f32 whatever the type of `x`.
 * A trainable `weights` or `bias` must come with its `gradient` tensor set. */
bc_tensor *bc_emit_depthwise(bc_program *program, bc_conv conv, bc_tensor *x, bc_tensor *weights, bc_tensor *bias);
