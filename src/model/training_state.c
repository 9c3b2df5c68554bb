#include "model/training_state.h"

#include <string.h>

#include "model/objective.h"

static bc_status write_decay_mask(bc_model *model, bc_error *err) {
    const bc_network *network = &bc_model_definition(model)->network;
    int64_t chunks = network->trainable_floats / BC_WEIGHT_CHUNK;
    uint8_t *mask = bc_alloc((size_t)chunks, 1);
    if (!mask)
        return bc_fail_memory(err);
    for (const bc_layer *layer = network->layers; layer < network->layers + network->layer_count; layer++)
        for (const bc_weight *weight = layer->weights; weight < layer->weights + layer->weight_count; weight++)
            if (bc_weight_trains(layer, weight) &&
                bc_weight_decays(&bc_model_definition(model)->recipe.optimizer, layer, weight))
                memset(mask + weight->offset / BC_WEIGHT_CHUNK, 1,
                       (size_t)bc_ceil_div(bc_shape_count(weight->shape), BC_WEIGHT_CHUNK));
    bc_status status = bc_model_write(model, BC_IN_STATE, BC_DECAY_MASK_OFFSET, mask, chunks, err);
    bc_free(mask);
    return status;
}

bc_status bc_model_prepare_state(bc_model *model, bc_error *err) {
    return bc_model_region_bytes(model, BC_IN_STATE) > BC_DECAY_MASK_OFFSET ? write_decay_mask(model, err) : BC_OK;
}

bc_status bc_model_set_state(bc_model *model, bc_step_state state, bc_error *err) {
    return bc_model_write(model, BC_IN_STATE, BC_STEP_STATE_OFFSET, &state, sizeof state, err);
}

bc_status bc_model_clear_totals(bc_model *model, bc_error *err) {
    return bc_model_clear(model, BC_IN_STATE, BC_TOTALS_OFFSET, sizeof(bc_loss_totals), err);
}

bc_status bc_model_read_totals(bc_model *model, bc_loss_totals *totals, bc_error *err) {
    return bc_model_read(model, BC_IN_STATE, BC_TOTALS_OFFSET, totals, sizeof *totals, err);
}
