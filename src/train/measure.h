/* The pass before training in which `normalization` layers learn their mean and variance. */
#pragma once

#include "train/feeder.h"

/* Gives their values to the BC_MEASURED weights that no file will fill. Call it before the model starts. The values are
 * allocated from `pool`, which must outlive that start. */
bc_status bc_measure_layers(const bc_definition *definition, bc_backend *backend, const bc_feeder *feeder,
                            bc_pool *pool, bc_error *err);
