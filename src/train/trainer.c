#include "train/trainer.h"

#include <inttypes.h>

#include "base/system.h"
#include "model/training_state.h"

bc_status bc_trainer_open(bc_trainer *trainer, const bc_definition *definition, bc_backend *backend, const char *out,
                          const bc_warnings *warnings, bc_error *err) {
    *trainer = (bc_trainer){.definition = definition};
    const bc_data_settings *data = &definition->data;
    const char *config = definition->document.root->place.origin;
    if (data->train.kind == BC_SOURCE_NONE)
        return bc_fail(err, BC_ERR_INPUT,
                       "%s: there is no data to train on; add `data: {train: {x: FILE, y: FILE}}`, or pass "
                       "--set 'data.train={x: FILE, y: FILE}'",
                       config);
    if (definition->network.trainable_floats == 0)
        return bc_fail(err, BC_ERR_INPUT,
                       "%s: the model has no trainable weights; add a dense or conv2d layer, or "
                       "remove a `trainable: false`",
                       config);

    BC_TRY(bc_model_create(definition, backend, &trainer->model, err));
    BC_TRY(bc_feeder_open(&trainer->train, definition, trainer->model, &data->train, BC_TRAIN, warnings, err));
    if (data->validation.kind != BC_SOURCE_NONE)
        BC_TRY(bc_feeder_open(&trainer->validation, definition, trainer->model, &data->validation, BC_EVALUATE,
                              warnings, err));
    BC_TRY(bc_model_start(trainer->model, warnings, err));
    const bc_recipe *recipe = &definition->recipe;
    int64_t epochs_needed = bc_ceil_div(recipe->max_steps, bc_pass_steps(definition, &trainer->train));
    trainer->epochs = bc_min(recipe->epochs, epochs_needed);
    if (recipe->max_steps != UINT32_MAX && recipe->epochs == 1 && epochs_needed > 1)
        bc_warn(warnings, "the one epoch ends before max_steps is reached; set train.epochs to %" PRId64 " to reach it",
                epochs_needed);
    return bc_run_folder_create(&trainer->folder, out, definition, err);
}

void bc_trainer_close(bc_trainer *trainer) {
    bc_feeder_close(&trainer->train);
    bc_feeder_close(&trainer->validation);
    bc_model_destroy(trainer->model);
    bc_run_folder_close(&trainer->folder);
}

static bc_status run_passes(bc_trainer *trainer, bc_pass_observer observer, bc_epoch_result *result, bc_error *err) {
    const bc_definition *definition = trainer->definition;
    bc_pass *train = &result->train;
    bc_step_state state = {.updates = (uint32_t)trainer->steps,
                           .epoch = (uint32_t)train->epoch,
                           .learning_rate = (float)result->learning_rate};
    BC_TRY(bc_model_set_state(trainer->model, state, err));
    train->total_steps =
        bc_min(bc_pass_steps(definition, &trainer->train), definition->recipe.max_steps - trainer->steps);
    bc_status status = bc_run_pass(trainer->model, definition, &trainer->train, observer, train, err);
    trainer->steps += train->steps;
    if (status != BC_OK || !trainer->validation.dataset)
        return status;
    result->validation.total_steps = bc_pass_steps(definition, &trainer->validation);
    return bc_run_pass(trainer->model, definition, &trainer->validation, observer, &result->validation, err);
}

bc_status bc_trainer_run_epoch(bc_trainer *trainer, bc_pass_observer observer, bc_error *err) {
    double started = bc_seconds();
    bc_pass fresh = {.epoch = trainer->last.train.epoch + 1, .epochs = trainer->epochs};
    bc_epoch_result result = {fresh, fresh, trainer->definition->recipe.optimizer.learning_rate, 0};
    bc_status status = run_passes(trainer, observer, &result, err);
    if (status != BC_OK && status != BC_INTERRUPTED)
        return status;
    BC_TRY(bc_model_save(trainer->model, trainer->folder.weights_path, err));
    if (status == BC_INTERRUPTED)
        return bc_fail(err, BC_INTERRUPTED, "interrupted after %s steps; the weights so far are in %s",
                       bc_count_text(trainer->steps).text, trainer->folder.weights_path);
    result.seconds = bc_seconds() - started;
    trainer->last = result;
    return bc_run_folder_add_epoch(&trainer->folder, &result, err);
}
