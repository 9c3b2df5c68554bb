#include "cli/command.h"

#include "base/system.h"
#include "cli/predictions.h"
#include "train/feeder.h"

typedef struct {
    bc_invocation *invocation;
    const char **inputs;
    int input_count;
    bc_model *model;
    bc_feeder *feeders; /* one per input */
    float *outputs;     /* one batch's */
    bc_predictions predictions;
} prediction_job;

static bc_status predict_input(prediction_job *job, int index, bc_error *err) {
    const bc_feeder *feeder = &job->feeders[index];
    int64_t count = bc_shape_count(job->invocation->definition.network.output);
    bc_batches_start(feeder->batches, (bc_batch_order){.shuffle = false});
    for (int64_t row = 0; row < feeder->samples;) {
        if (bc_interrupted())
            return bc_fail(err, BC_INTERRUPTED, "interrupted");
        bc_batch batch = bc_batches_next(feeder->batches);
        BC_TRY(bc_model_predict(job->model, bc_feeder_step(feeder, batch), batch.bytes, job->outputs, err));
        for (int64_t i = 0; i < batch.samples; i++)
            BC_TRY(bc_predictions_add(&job->predictions, job->inputs[index], row++, job->outputs + i * count, err));
    }
    return BC_OK;
}

/* Every input is opened and checked before the first is predicted. */
static bc_status run_job(prediction_job *job, bc_error *err) {
    const bc_invocation *invocation = job->invocation;
    const bc_definition *definition = &invocation->definition;
    BC_TRY(bc_predictions_open(&job->predictions, invocation, err));
    BC_TRY(bc_model_create(definition, invocation->backend, &job->model, err));
    int64_t samples = 0;
    for (int i = 0; i < job->input_count; i++) {
        bc_source source = bc_source_from_words(invocation, &job->inputs[i], NULL);
        BC_TRY(
            bc_feeder_open(&job->feeders[i], definition, job->model, &source, BC_PREDICT, invocation->warnings, err));
        samples += job->feeders[i].samples;
    }
    BC_TRY(bc_model_start(job->model, invocation->warnings, err));
    bc_announce_weights(invocation);
    int64_t batch_size = bc_min(samples, definition->recipe.batch_size);
    job->outputs = bc_alloc((size_t)(batch_size * bc_shape_count(definition->network.output)), sizeof(float));
    if (!job->outputs)
        return bc_fail_memory(err);

    bc_predictions_begin(&job->predictions, samples);
    for (int i = 0; i < job->input_count; i++)
        BC_TRY(predict_input(job, i, err));
    return bc_predictions_finish(&job->predictions, err);
}

static bc_status predict(bc_invocation *invocation, bc_error *err) {
    const bc_arguments *arguments = invocation->arguments;
    prediction_job job = {
        .invocation = invocation, .inputs = arguments->words + 1, .input_count = arguments->word_count - 1};
    job.feeders = bc_alloc((size_t)job.input_count, sizeof *job.feeders);
    if (!job.feeders)
        return bc_fail_memory(err);
    bc_catch_interrupts(); /* so that a half-written file is removed */
    bc_status status = run_job(&job, err);
    bc_predictions_close(&job.predictions);
    for (int i = 0; i < job.input_count; i++)
        bc_feeder_close(&job.feeders[i]);
    bc_free(job.feeders);
    bc_free(job.outputs);
    bc_model_destroy(job.model);
    return status;
}

const bc_command bc_predict_command = {
    .name = "predict",
    .usage = "MODEL INPUT... [--output FILE]",
    .summary = "Run a model on new inputs",
    .details = "\nMODEL is a run's folder or a config. Each INPUT is an .npy file, FILE.npz:NAME, an\n"
               "IDX file or a CIFAR .bin file.\n\n"
               "  --output FILE     Write classes and probabilities to a .csv file, or the model's\n"
               "                    raw output to an .npy file (default: print a table)\n",
    .option = "--output",
    .min_words = 2,
    .max_words = INT32_MAX,
    .run = predict,
};
