/* A data set, checked against the model before the first step. */
#pragma once

#include "base/error.h"
#include "base/shape.h"
#include "config/source.h"

typedef enum {
    BC_TARGETS_NONE,    /* prediction: any targets in the source are ignored */
    BC_TARGETS_CLASSES, /* per row of the output, a class number, or a one-hot or soft row that sums to 1 */
    BC_TARGETS_BINARY,  /* per output, a number from 0 to 1 */
    BC_TARGETS_VALUES,  /* per output, any finite number */
} bc_target_kind;

typedef struct {
    bc_shape input, output; /* of one sample */
    bc_target_kind targets;
} bc_data_needs;

typedef struct bc_dataset bc_dataset;

/* Fails with BC_ERR_INPUT, naming the file and the row, unless every sample suits the model. */
bc_status bc_dataset_open(const bc_source *source, const bc_data_needs *needs, const bc_warnings *warnings,
                          bc_dataset **dataset, bc_error *err);
void bc_dataset_close(bc_dataset *dataset); /* accepts NULL */

int64_t bc_dataset_samples(const bc_dataset *dataset); /* from 1 to INT32_MAX */
bc_batch_format bc_dataset_format(const bc_dataset *dataset);

/* Converts the samples with these `count` indices into `batch`, which is aligned and laid out as the format says. */
void bc_dataset_gather(const bc_dataset *dataset, const int32_t *samples, int64_t count, void *batch);
