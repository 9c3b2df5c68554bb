/* Writing a model's outputs for people and for programs: a table, CSV, JSON or a raw .npy file. */
#pragma once

#include "base/file.h"
#include "cli/command.h"

typedef enum { BC_AS_TABLE, BC_AS_JSON, BC_AS_CSV, BC_AS_NPY } bc_prediction_form;

typedef struct {
    const bc_invocation *invocation;
    bc_prediction_form form;
    bc_file_writer *file; /* CSV and npy */
    json_t *rows;         /* JSON */
    bc_buffer text;       /* not yet written */
    double *values;       /* one sample's, as shown */
    int input_width, class_width;
    int64_t samples;
} bc_predictions;

/* Chooses the form from the arguments. Close afterwards, even on failure: an unfinished file is then removed. */
bc_status bc_predictions_open(bc_predictions *predictions, const bc_invocation *invocation, bc_error *err);
void bc_predictions_close(bc_predictions *predictions);

void bc_predictions_begin(bc_predictions *predictions, int64_t samples);
bc_status bc_predictions_add(bc_predictions *predictions, const char *input, int64_t row, const float *outputs,
                             bc_error *err);
bc_status bc_predictions_finish(bc_predictions *predictions, bc_error *err);
