/* A model on a device: its weights, and the steps that share them.
 * Reserve every kind of step, then start; from there on nothing is allocated on the device. */
#pragma once

#include "model/step.h"

typedef struct bc_model bc_model;

/* The definition and the back end must outlive the model. */
bc_status bc_model_create(const bc_definition *definition, bc_backend *backend, bc_model **model, bc_error *err);
void bc_model_destroy(bc_model *model); /* accepts NULL */

/* Plans the steps that a pass over `samples` takes: the full batch, and the short last one. */
bc_status bc_model_reserve(bc_model *model, bc_mode mode, bc_batch_format format, int64_t samples, bc_error *err);

/* For tests: the model will start with the checking memory plan of graph/isolated.h, which is slow. */
void bc_model_isolate_tensors(bc_model *model);

/* Allocates, loads or draws the weights, and compiles. */
bc_status bc_model_start(bc_model *model, const bc_warnings *warnings, bc_error *err);

int64_t bc_model_device_bytes(const bc_model *model);
const bc_step *bc_model_step(const bc_model *model, bc_step_kind kind); /* NULL unless reserved */

/* Queues one step on a batch, whose bytes may be reused on return. */
bc_status bc_model_run(bc_model *model, bc_step_kind kind, const void *batch, bc_error *err);

/* Runs a BC_PREDICT step and waits for its raw outputs. */
bc_status bc_model_predict(bc_model *model, bc_step_kind kind, const void *batch, float *outputs, bc_error *err);

bc_status bc_model_set_state(bc_model *model, bc_step_state state, bc_error *err);
bc_status bc_model_clear_totals(bc_model *model, bc_error *err);
bc_status bc_model_read_totals(bc_model *model, bc_loss_totals *totals, bc_error *err); /* waits for the device */

/* Refuses weights that are not finite, so that a diverged run cannot replace a good file. */
bc_status bc_model_save(bc_model *model, const char *path, bc_error *err);
