#include "model/weights.h"

#include <string.h>

#include "formats/safetensors.h"

void bc_weights_initialize(const bc_network *network, uint64_t seed, float *values) {
    for (const bc_layer *layer = network->layers; layer < network->layers + network->layer_count; layer++) {
        bc_random_key key = bc_layer_key(layer, seed, BC_RANDOM_WEIGHTS);
        for (int k = 0; k < layer->weight_count; k++) {
            const bc_weight *weight = &layer->weights[k];
            if (weight->given)
                memcpy(values + weight->offset, weight->given, (size_t)bc_shape_count(weight->shape) * sizeof(float));
            else if (!network->weights_path || layer->fresh)
                bc_initialize(&weight->initializer, bc_random_split(key, (uint32_t)k), weight->shape,
                              values + weight->offset);
        }
    }
}

const bc_layer *bc_weights_find_broken(const bc_network *network, const float *values) {
    for (const bc_layer *layer = network->layers; layer < network->layers + network->layer_count; layer++)
        for (const bc_weight *weight = layer->weights; weight < layer->weights + layer->weight_count; weight++)
            for (int64_t i = 0, count = bc_shape_count(weight->shape); i < count; i++)
                if (!isfinite(values[weight->offset + i]))
                    return layer;
    return NULL;
}

/* PyTorch keeps the input channels second, where we keep them last: OIHW against OHWI. */
static bc_shape file_shape(const bc_weight *weight) {
    bc_shape ours = weight->shape, theirs = ours;
    for (int i = 1; i < ours.rank; i++)
        theirs.dims[i] = i == 1 ? bc_shape_last(ours) : ours.dims[i - 1];
    if (weight->depthwise) { /* the same order of values */
        theirs.dims[0] = theirs.dims[1];
        theirs.dims[1] = 1;
    }
    return theirs;
}

static void convert_layout(bc_shape ours, bool to_file, const float *from, float *to) {
    int64_t outputs = ours.dims[0], channels = ours.rank > 1 ? bc_shape_last(ours) : 1;
    int64_t taps = bc_shape_count(ours) / outputs / channels;
    int64_t rows = to_file ? taps : channels, columns = to_file ? channels : taps;
    for (int64_t output = 0; output < outputs; output++)
        for (int64_t row = 0; row < rows; row++)
            for (int64_t column = 0; column < columns; column++)
                to[(output * columns + column) * rows + row] = from[(output * rows + row) * columns + column];
}

static const char *tensor_name(bc_pool *pool, const bc_layer *layer, const bc_weight *weight) {
    return bc_pool_format(pool, "%s.%s", layer->name, weight->suffix);
}

typedef struct {
    const char *path;
    bc_safetensors *file;
    bc_pool pool;
    bool *used;
} weight_file;

/* Appends up to a few of the names that no layer has taken, and returns how many there are. */
static int list_unused(const weight_file *source, bc_error *text) {
    enum { SHOWN = 8 };
    int count = 0;
    for (int i = 0; i < bc_safetensors_count(source->file); i++) {
        const char *name = bc_safetensors_name(source->file, i);
        if (source->used[i] || bc_ends_with(name, "num_batches_tracked"))
            continue;
        if (count++ <= SHOWN)
            bc_error_append(text, "%s%s", count > 1 ? ", " : "", count > SHOWN ? "..." : name);
    }
    return count;
}

static bc_status load_weight(weight_file *source, const bc_layer *layer, const bc_weight *weight, float *values,
                             bc_error *err) {
    const char *name = tensor_name(&source->pool, layer, weight);
    if (!name)
        return bc_fail_memory(err);
    int index = bc_safetensors_find(source->file, name);
    if (index < 0 && weight > layer->weights && weight->role == BC_LEARNT)
        return bc_fail(err, BC_ERR_INPUT,
                       "%s: it has no tensor '%s'; if the layer was trained without a bias, give it `use_bias: false`",
                       source->path, name);
    if (index < 0) {
        bc_error_set(err, BC_ERR_INPUT,
                     "%s: it has no tensor '%s' for layer '%s'; give the layer the `name` that the file uses, or, if "
                     "it is new, list it in model.fresh. Not yet used: ",
                     source->path, name, layer->name);
        if (list_unused(source, err) == 0)
            bc_error_append(err, "nothing");
        return BC_ERR_INPUT;
    }
    bc_shape found = bc_safetensors_shape(source->file, index), wanted = file_shape(weight);
    if (!bc_shape_equal(found, wanted))
        return bc_fail(
            err, BC_ERR_INPUT,
            "%s: '%s' has the shape %s, but layer '%s' needs %s (outputs first, as in PyTorch); make the "
            "layer's sizes those that the weights were trained with, or list it in model.fresh to train it anew",
            source->path, name, bc_shape_text(found).text, layer->name, bc_shape_text(wanted).text);
    source->used[index] = true;
    float *stored = bc_alloc((size_t)bc_shape_count(wanted), sizeof *stored);
    bc_status status = stored ? bc_safetensors_read(source->file, index, stored, err) : bc_fail_memory(err);
    if (status == BC_OK)
        convert_layout(weight->shape, false, stored, values + weight->offset);
    bc_free(stored);
    return status;
}

/* Whether the file has all of the layer's weights in their shapes. What it has of them counts as used. */
static bool holds_layer(weight_file *source, const bc_layer *layer) {
    bool holds = true;
    for (const bc_weight *weight = layer->weights; weight < layer->weights + layer->weight_count; weight++) {
        const char *name = tensor_name(&source->pool, layer, weight);
        int index = name ? bc_safetensors_find(source->file, name) : -1;
        if (index >= 0)
            source->used[index] = true;
        holds &= weight->role == BC_GIVEN ||
                 (index >= 0 && bc_shape_equal(bc_safetensors_shape(source->file, index), file_shape(weight)));
    }
    return holds;
}

static bc_status load_all(weight_file *source, const bc_network *network, bool to_train, const bc_warnings *warnings,
                          float *values, bc_error *err) {
    source->used = bc_pool_alloc(&source->pool, (size_t)bc_safetensors_count(source->file), sizeof(bool));
    if (!source->used)
        return bc_fail_memory(err);
    for (const bc_layer *layer = network->layers; layer < network->layers + network->layer_count; layer++) {
        bool skipped = layer->fresh && (!holds_layer(source, layer) || to_train);
        if (skipped && !to_train)
            bc_warn(warnings,
                    "%s does not fit layer '%s', which is untrained; give the folder of the run that trained it",
                    source->path, layer->name);
        for (int k = 0; !skipped && k < layer->weight_count; k++)
            if (layer->weights[k].role != BC_GIVEN)
                BC_TRY(load_weight(source, layer, &layer->weights[k], values, err));
    }
    const bc_layer *broken = bc_weights_find_broken(network, values);
    if (broken)
        return bc_fail(err, BC_ERR_INPUT, "%s: the weights of layer '%s' hold NaN or infinity; use an earlier file",
                       source->path, broken->name);
    bc_error unused = {0};
    if (list_unused(source, &unused) > 0)
        bc_warn(warnings, "%s: no layer uses %s", source->path, unused.message);
    return BC_OK;
}

bc_status bc_weights_load(const bc_network *network, const char *path, bool to_train, const bc_warnings *warnings,
                          float *values, bc_error *err) {
    weight_file source = {.path = path};
    BC_TRY(bc_safetensors_open(path, &source.file, err));
    bc_status status = load_all(&source, network, to_train, warnings, values, err);
    bc_safetensors_close(source.file);
    bc_pool_free(&source.pool);
    return status;
}

static bc_status save_all(bc_pool *pool, const bc_network *network, const float *values, const char *path,
                          bc_error *err) {
    bc_named_tensor *tensors =
        bc_pool_alloc(pool, (size_t)network->layer_count * BC_MAX_LAYER_WEIGHTS, sizeof *tensors);
    if (!tensors)
        return bc_fail_memory(err);
    int count = 0;
    for (const bc_layer *layer = network->layers; layer < network->layers + network->layer_count; layer++) {
        for (const bc_weight *weight = layer->weights; weight < layer->weights + layer->weight_count; weight++) {
            if (weight->role == BC_GIVEN)
                continue;
            const char *name = tensor_name(pool, layer, weight);
            float *stored = bc_pool_alloc(pool, (size_t)bc_shape_count(weight->shape), sizeof *stored);
            if (!name || !stored)
                return bc_fail_memory(err);
            convert_layout(weight->shape, true, values + weight->offset, stored);
            tensors[count++] = (bc_named_tensor){name, file_shape(weight), stored};
        }
    }
    return bc_safetensors_write(path, tensors, count, err);
}

bc_status bc_weights_save(const bc_network *network, const float *values, const char *path, bc_error *err) {
    bc_pool pool = {0};
    bc_status status = save_all(&pool, network, values, path, err);
    bc_pool_free(&pool);
    return status;
}
