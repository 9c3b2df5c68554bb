#include "train/feeder.h"

static bc_target_kind targets_of(bc_loss_kind loss) {
    if (loss == BC_LOSS_CATEGORICAL)
        return BC_TARGETS_CLASSES;
    return loss == BC_LOSS_BINARY ? BC_TARGETS_BINARY : BC_TARGETS_VALUES;
}

bc_status bc_feeder_open(bc_feeder *feeder, const bc_definition *definition, bc_model *model, const bc_source *source,
                         bc_mode mode, const bc_warnings *warnings, bc_error *err) {
    *feeder = (bc_feeder){.mode = mode};
    bc_data_needs needs = {definition->network.input, definition->network.output, BC_TARGETS_NONE};
    if (mode != BC_PREDICT) {
        BC_TRY(bc_require_loss(definition, err));
        needs.targets = targets_of((bc_loss_kind)definition->recipe.loss.kind);
    }
    BC_TRY(bc_dataset_open(source, &needs, warnings, &feeder->dataset, err));
    feeder->format = bc_dataset_format(feeder->dataset);
    feeder->samples = bc_dataset_samples(feeder->dataset);
    BC_TRY(bc_model_reserve(model, mode, feeder->format, feeder->samples, err));
    int64_t batch_size = bc_min(definition->recipe.batch_size, feeder->samples);
    return bc_batches_open(feeder->dataset, batch_size, &feeder->batches, err);
}

void bc_feeder_close(bc_feeder *feeder) {
    bc_batches_close(feeder->batches);
    bc_dataset_close(feeder->dataset);
    *feeder = (bc_feeder){0};
}
