#include "layers/network.h"

#include <stdio.h>
#include <string.h>

enum { MAX_LAYERS = 10000 };

/* Marks the names that we gave, which are given afresh after --set has changed the list. */
static const char automatic[] = "an automatic name";

typedef struct {
    const bc_layer_kind *kind;
    int unnamed;
} name_counter;

/* Keras's scheme: conv2d, conv2d_1, ... over the unnamed layers of a kind. `counters` has room for every layer. */
static const char *automatic_name(bc_pool *pool, name_counter *counters, const bc_layer_kind *kind) {
    while (counters->kind && counters->kind != kind)
        counters++;
    counters->kind = kind;
    bc_phrase stem = bc_first_spelling(kind->spellings);
    int number = counters->unnamed++;
    return number ? bc_pool_format(pool, "%s_%d", stem.text, number) : bc_pool_format(pool, "%s", stem.text);
}

static bc_status name_layer(bc_options *list, bc_node *entry, name_counter *counters) {
    bc_document *document = list->document;
    const bc_layer_kind *kind = bc_pick_layer_kind(list, entry);
    BC_TRY(list->status);
    bc_node *map = entry->first;
    map->place = map->key_place;
    if (map->kind != BC_MAP && !bc_node_is_null(map) && kind->shorthand &&
        !bc_node_wrap(document, map, kind->shorthand))
        return bc_fail_memory(list->err);
    BC_TRY(bc_options_open(document, map, map->key, list->err).status);
    bc_node *name = bc_node_entry(document, map, "name");
    if (name && (bc_node_is_null(name) || name->place.origin == automatic)) {
        name->text = automatic_name(&document->pool, counters, kind);
        name->place.origin = automatic;
    }
    return name && name->text ? BC_OK : bc_fail_memory(list->err);
}

bc_status bc_name_layers(bc_document *document, bc_node *list, bc_error *err) {
    if (list->kind != BC_LIST || list->count == 0)
        return bc_fail_at(err, list->place, "model: layers must be a list of layers; start each one's line with `- `");
    if (list->count > MAX_LAYERS)
        return bc_fail_at(err, list->place, "model: %d layers pass the limit of %d; use fewer", list->count,
                          MAX_LAYERS);
    bc_options options = {.document = document, .map = list, .owner = {"model"}, .err = err};
    name_counter *counters = bc_options_alloc(&options, (size_t)list->count, sizeof *counters);
    BC_TRY(options.status);
    for (bc_node *entry = list->first; entry; entry = entry->next)
        BC_TRY(name_layer(&options, entry, counters));
    return BC_OK;
}

static void check_size(bc_options *options, const char *what, bc_shape shape) {
    if (bc_options_ok(options) && bc_shape_count(shape) > BC_MAX_ELEMENTS)
        bc_options_fail(options, NULL, "its %s %s passes the limit of %s values in one tensor; make it smaller", what,
                        bc_shape_text(shape).text, bc_count_text(BC_MAX_ELEMENTS).text);
}

static void read_layer(bc_options *section, bc_node *entry, bc_network *network) {
    bc_layer *layer = &network->layers[network->layer_count];
    layer->kind = bc_pick_layer_kind(section, entry);
    layer->place = entry->first->place;
    layer->input = layer->output = network->output;

    bc_options options = bc_options_open(section->document, entry->first, entry->first->key, section->err);
    layer->name = bc_as_text(&options, bc_option(&options, "name"));
    if (layer->name) {
        snprintf(options.owner.text, sizeof options.owner.text, "layer '%.100s'", layer->name);
        for (const bc_layer *other = network->layers; other < layer; other++)
            if (strcmp(other->name, layer->name) == 0)
                bc_options_fail(&options, NULL, "an earlier layer has the same name; rename one of them");
        if (strcmp(layer->name, "input") == 0)
            bc_options_fail(&options, NULL, "that is the name of the model's input; choose another");
    }
    layer->kind->configure(layer, &options);
    layer->trainable = bc_as_flag(&options, bc_option_or(&options, "trainable", "true"));
    bc_option_refuse(&options, "inputs", NULL);
    bc_option_refuse(&options, "dtype", "float32");
    if (options.status == BC_OK && bc_node_find(options.map, "input_shape"))
        bc_options_fail(&options, NULL, "input_shape belongs to the model; give it as model.input");
    check_size(&options, "output", layer->output);
    for (int i = 0; i < layer->weight_count; i++)
        check_size(&options, layer->weights[i].suffix, layer->weights[i].shape);
    bc_options_close_nested(section, &options);
    network->output = layer->output;
    network->layer_count++;
}

static void place_weights(bc_network *network, bool trainable) {
    for (int i = network->layer_count - 1; i >= 0; i--) {
        bc_layer *layer = &network->layers[i];
        for (int k = 0; layer->trainable == trainable && k < layer->weight_count; k++) {
            layer->weights[k].offset = network->weight_floats;
            network->weight_floats += bc_round_up(bc_shape_count(layer->weights[k].shape), BC_WEIGHT_CHUNK);
        }
    }
}

static const bc_layer *find_probabilities(const bc_network *network) {
    const bc_layer *layer = &network->layers[network->layer_count - 1];
    while (layer > network->layers && layer->kind->only_reshapes)
        layer--;
    bool rows_kept = bc_shape_last(layer->output) == bc_shape_last(network->output);
    return bc_gives_probabilities(layer) && (rows_kept || !layer->activation.softmax) ? layer : NULL;
}

void bc_read_network(bc_options *section, bc_network *network) {
    network->input = network->output = bc_as_shape(section, bc_option_required(section, "input"), false);
    check_size(section, "input", network->input);
    bc_node *list = bc_option_required(section, "layers");
    network->weights_path = bc_as_path(section, bc_option(section, "weights"));
    bc_option_refuse(section, "fresh", NULL);
    if (!bc_options_ok(section))
        return;
    section->status = bc_name_layers(section->document, list, section->err);
    network->layers = bc_options_alloc(section, (size_t)list->count, sizeof *network->layers);
    for (bc_node *entry = list->first; entry && section->status == BC_OK; entry = entry->next)
        read_layer(section, entry, network);
    if (section->status != BC_OK)
        return;
    network->probabilities = find_probabilities(network);
    bc_find_target_shape(section, network);
    place_weights(network, true);
    network->trainable_floats = network->weight_floats;
    place_weights(network, false);
    check_size(section, "array of trainable weights", (bc_shape){1, {network->trainable_floats}});
}

int64_t bc_layer_parameters(const bc_layer *layer) {
    int64_t count = 0;
    for (int i = 0; i < layer->weight_count; i++)
        count += bc_shape_count(layer->weights[i].shape);
    return count;
}

bool bc_gives_probabilities(const bc_layer *layer) {
    return layer->activation.softmax || layer->activation.pointwise.kind == BC_SIGMOID;
}

bc_random_key bc_layer_key(const bc_layer *layer, uint64_t seed, bc_random_use use) {
    bc_random_key key = bc_random_seed(seed, use);
    for (const char *letter = layer->name; *letter; letter++)
        key = bc_random_split(key, (uint8_t)*letter);
    return key;
}

int64_t bc_network_batch_limit(const bc_network *network, const bc_layer **largest) {
    int64_t count = bc_shape_count(network->input);
    *largest = network->layers;
    for (int i = 0; i < network->layer_count; i++) {
        if (bc_shape_count(network->layers[i].output) > count) {
            *largest = &network->layers[i];
            count = bc_shape_count((*largest)->output);
        }
    }
    return BC_MAX_ELEMENTS / count;
}

static bc_tensor *lower_activation(const bc_layer *layer, bc_program *program, bc_tensor *x) {
    if (layer->activation.softmax)
        return bc_emit_softmax(program, bc_shape_last(layer->output), x);
    if (layer->activation.pointwise.kind != BC_LINEAR)
        return bc_emit_activation(program, layer->activation.pointwise, x);
    return x;
}

bc_tensor *bc_lower_network(const bc_network *network, const bc_lowering *lowering, bc_tensor *x, bool logits) {
    for (int i = 0; i < network->layer_count; i++) {
        const bc_layer *layer = &network->layers[i];
        lowering->program->layer = layer->name;
        if (x->type != BC_F32 && layer->kind->intake != BC_TAKES_ANYTHING)
            x = bc_emit_rescale(lowering->program, (bc_rescale){1.0f, 0.0f}, x);
        if (layer->kind->lower)
            x = layer->kind->lower(layer, lowering, x);
        if (!logits || layer != network->probabilities)
            x = lower_activation(layer, lowering->program, x);
    }
    return x;
}
