/* A network's weights on the host: one array of `weight_floats`, laid out as on the device.
 * Files hold them under PyTorch's names and in PyTorch's layouts. */
#pragma once

#include "layers/network.h"

/* `values` must start zeroed: the gaps between tensors are never written. */
void bc_weights_initialize(const bc_network *network, uint64_t seed, float *values);
bc_status bc_weights_load(const bc_network *network, const char *path, const bc_warnings *warnings, float *values,
                          bc_error *err);
bc_status bc_weights_save(const bc_network *network, const float *values, const char *path, bc_error *err);

/* The first layer with a NaN or an infinity among its weights, or NULL. */
const bc_layer *bc_weights_find_broken(const bc_network *network, const float *values);
