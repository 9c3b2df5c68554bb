/* A training run, from checking the data to the last epoch's weights. */
#pragma once

#include "train/run_folder.h"

typedef struct {
    const bc_definition *definition;
    bc_pool pool;
    bc_model *model;
    bc_feeder train, validation;
    bc_run_folder folder;
    int64_t epochs; /* that will be run, given max_steps, unless it stops early */
    bc_standing standing;
    bc_epoch_result last, best;
    int64_t skipped_updates; /* so far, in fp16 */
} bc_trainer;

/* Does everything that can fail before the first step; the folder is made last. `out` may be NULL.
 * Close the trainer afterwards, even on failure. */
bc_status bc_trainer_open(bc_trainer *trainer, const bc_definition *definition, bc_backend *backend, const char *out,
                          const bc_warnings *warnings, bc_error *err);
void bc_trainer_close(bc_trainer *trainer);

BC_INLINE bool bc_trainer_done(const bc_trainer *trainer) {
    return trainer->standing.epochs == trainer->epochs || trainer->standing.stopped_early;
}

/* Trains, validates, saves the weights and the metrics, and sets `last` and perhaps `best`.
 * If interrupted, it still saves the weights. */
bc_status bc_trainer_run_epoch(bc_trainer *trainer, bc_pass_observer observer, bc_error *err);
