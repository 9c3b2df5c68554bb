/* Convolution, which also serves dense layers. */
#pragma once

#include "ops/program.h"

/* A trainable `weights` or `bias` must come with its `gradient` tensor set. */
bc_tensor *bc_emit_conv(bc_program *program, bc_conv conv, bc_tensor *x, bc_tensor *weights, bc_tensor *bias);
