#include "layers/outline.h"

#include <string.h>

#include "config/data_settings.h"
#include "layers/network.h"

enum { MAX_LAYERS = 10000 };

/* Marks the names that we gave, which are given afresh after --set has changed the list. */
static const char automatic[] = "an automatic name";

typedef struct {
    const bc_layer_kind *kind;
    int unnamed;
} name_counter;

typedef struct {
    bc_options model; /* holds the first error */
    bc_outline outline;
    name_counter counters[BC_MAX_LAYER_KINDS];
    bool for_overrides; /* only the names are wanted, and `inputs` need not make sense yet */
    bool has_blocks;
} walk;

/* Where in the blocks the walk is. */
typedef struct {
    const char *scope;
    bool frozen, repeated;
} context;

static const char *checked(walk *w, const char *text) {
    if (!text && w->model.status == BC_OK)
        w->model.status = bc_fail_memory(w->model.err);
    return text ? text : "";
}

/* Keras's scheme: conv2d, conv2d_1, ... over the unnamed layers of a kind. */
static const char *automatic_name(walk *w, const bc_layer_kind *kind) {
    name_counter *counter = w->counters;
    while (counter->kind && counter->kind != kind)
        counter++;
    counter->kind = kind;
    bc_pool *pool = &w->model.document->pool;
    bc_phrase stem = bc_first_spelling(kind->spellings);
    int number = counter->unnamed++;
    return checked(w,
                   number ? bc_pool_format(pool, "%s_%d", stem.text, number) : bc_pool_format(pool, "%s", stem.text));
}

static bool is_unnamed(const bc_node *name) {
    return bc_node_is_null(name) || name->place.origin == automatic;
}

/* An automatic name is also written into the tree, for --set and the saved config. */
static const char *full_name(walk *w, const bc_layer_kind *kind, bc_node *name, context at) {
    if (!is_unnamed(name))
        return checked(w, bc_pool_format(&w->model.document->pool, "%s%s", at.scope, name->text));
    const char *text = automatic_name(w, kind);
    if (!at.repeated) {
        name->text = text;
        name->place.origin = automatic;
    }
    return text;
}

/* Whether `name` is `stem`, or a repetition of the block of that name. */
static bool answers_to(const bc_outline_entry *entry, const char *stem) {
    if (!bc_starts_with(entry->name, stem))
        return false;
    const char *rest = entry->name + strlen(stem);
    int index = 0;
    return !*rest || (entry->kind->is_block && bc_node_find(entry->options, "repeat") &&
                      bc_parse_numbered(rest, ".", MAX_LAYERS, &index));
}

/* Looks in the innermost block first, then outwards. */
static int find_source(walk *w, const bc_node *inputs, const char *name, const char *scope) {
    const bc_outline_entry *entries = w->outline.entries;
    for (int length = (int)strlen(scope); length >= 0; length--) {
        if (length > 0 && scope[length - 1] != '.')
            continue;
        const char *stem = checked(w, bc_pool_format(&w->model.document->pool, "%.*s%s", length, scope, name));
        for (int i = w->outline.count - 1; i >= 0; i--)
            if (answers_to(&entries[i], stem))
                return i;
    }
    if (strcmp(name, "input") == 0)
        return BC_MODEL_INPUT;
    bc_suggestion suggestion = {.typed = name};
    bc_suggest(&suggestion, "input");
    for (int i = 0; i < w->outline.count; i++)
        bc_suggest(&suggestion, entries[i].name);
    if (suggestion.best)
        bc_options_fail(&w->model, inputs, "no earlier layer is named '%s'; did you mean '%s'?", name, suggestion.best);
    else
        bc_options_fail(&w->model, inputs, "no earlier layer is named '%s'; give that `name` to a layer above this one",
                        name);
    return BC_MODEL_INPUT;
}

static void link_sources(walk *w, bc_outline_entry *entry, int previous) {
    bc_node *inputs = bc_node_find(entry->options, "inputs");
    bool named = inputs && !bc_node_is_null(inputs) && !w->for_overrides;
    bc_text_list names = bc_as_text_list(&w->model, named ? inputs : NULL, false);
    if (named && names.count == 0)
        bc_options_fail(&w->model, inputs, "'inputs' is empty; name a layer, or remove it");
    entry->source_count = (int)bc_max(names.count, 1);
    entry->sources = bc_options_alloc(&w->model, (size_t)entry->source_count, sizeof(int));
    for (int i = 0; entry->sources && i < entry->source_count; i++)
        entry->sources[i] = names.count ? find_source(w, inputs, names.items[i], entry->scope) : previous;
}

static int append(walk *w, bc_outline_entry entry) {
    if (w->outline.count == MAX_LAYERS)
        bc_options_fail(&w->model, entry.options, "the layers pass the limit of %d; use fewer", MAX_LAYERS);
    if (w->model.status == BC_OK)
        w->outline.entries[w->outline.count++] = entry;
    return w->outline.count - 1;
}

static int walk_list(walk *w, bc_node *list, context at, int previous);

static bc_node *given(const bc_node *map, const char *key) {
    bc_node *node = bc_node_find(map, key);
    return node && !bc_node_is_null(node) ? node : NULL;
}

/* The document limits how deep blocks nest. */
static int walk_block(walk *w, bc_outline_entry sum, bc_node *name, context at) { /* NOLINT(misc-no-recursion) */
    bc_options *model = &w->model;
    bc_pool *pool = &model->document->pool;
    bc_node *layers = given(sum.options, "layers"), *shortcut = given(sum.options, "shortcut"),
            *repeat = given(sum.options, "repeat"), *trainable = given(sum.options, "trainable");
    if (!layers)
        bc_options_fail(model, sum.options, "a residual block needs 'layers'; list those of its main branch");
    if (sum.source_count > 1)
        bc_options_fail(model, given(sum.options, "inputs"), "a residual block reads one layer; join them before it");
    int64_t repeats = bc_as_integer(model, repeat, 1, MAX_LAYERS);
    bool named = !is_unnamed(name);
    context inner = at;
    inner.frozen |= trainable && !bc_as_flag(model, trainable);
    w->has_blocks = true;
    int x = sum.sources[0];
    for (int i = 0; i < repeats && model->status == BC_OK; i++) {
        inner.repeated = at.repeated || i > 0;
        sum.name = full_name(w, sum.kind, name, (context){.scope = at.scope, .repeated = inner.repeated});
        if (named && repeat)
            sum.name = checked(w, bc_pool_format(pool, "%s.%d", sum.name, i));
        inner.scope = named ? checked(w, bc_pool_format(pool, "%s.", sum.name)) : at.scope;
        sum.source_count = 2;
        sum.sources = bc_options_alloc(model, 2, sizeof(int));
        if (!sum.sources)
            break;
        int first_inside = w->outline.count;
        sum.sources[0] = walk_list(w, layers, inner, x);
        bool has_shortcut = shortcut && !(shortcut->kind == BC_LIST && shortcut->count == 0);
        sum.sources[1] = has_shortcut ? walk_list(w, shortcut, inner, x) : x;
        sum.inner_layers = w->outline.count - first_inside;
        x = append(w, sum);
    }
    return x;
}

/* Leaves `node` as `{kind: {name: ..., ...}}`, and returns the name's node; NULL after an error. */
static bc_node *spell_out(bc_options *model, bc_node *node, bc_outline_entry *entry) {
    entry->kind = bc_pick_layer_kind(model, node);
    if (model->status != BC_OK)
        return NULL;
    bc_node *map = entry->options = node->first;
    map->place = map->key_place;
    const char *shorthand = entry->kind->shorthand;
    bool wrapped =
        map->kind == BC_MAP || bc_node_is_null(map) || !shorthand || bc_node_wrap(model->document, map, shorthand);
    model->status = bc_options_open(model->document, wrapped ? map : NULL, map->key, model->err).status;
    bc_node *name = model->status == BC_OK ? bc_node_entry(model->document, map, "name") : NULL;
    if (!name && model->status == BC_OK)
        model->status = bc_fail_memory(model->err);
    if (name && !bc_node_is_null(name))
        bc_as_text(model, name);
    return model->status == BC_OK ? name : NULL;
}

/* Returns the entry that ends the list. */
static int walk_list(walk *w, bc_node *list, context at, int previous) { /* NOLINT(misc-no-recursion) */
    if (list->kind != BC_LIST || list->count == 0)
        bc_options_fail(&w->model, list, "%s must be a list of layers; start each one's line with `- `", list->key);
    for (bc_node *node = list->first; node && w->model.status == BC_OK; node = node->next) {
        bc_outline_entry entry = {.scope = at.scope, .in_frozen_block = at.frozen};
        bc_node *name = spell_out(&w->model, node, &entry);
        if (name)
            link_sources(w, &entry, previous);
        if (!name || w->model.status != BC_OK)
            break;
        if (!entry.kind->is_block)
            entry.name = full_name(w, entry.kind, name, at);
        previous = entry.kind->is_block ? walk_block(w, entry, name, at) : append(w, entry);
    }
    return previous;
}

static bc_status walk_model(walk *w, bc_document *document, bc_node *list, bc_error *err) {
    w->model = (bc_options){.document = document, .map = list, .owner = {"model"}, .err = err};
    w->outline.entries = bc_options_alloc(&w->model, MAX_LAYERS, sizeof(bc_outline_entry));
    walk_list(w, list, (context){.scope = ""}, BC_MODEL_INPUT);
    return w->model.status;
}

bc_status bc_name_layers(bc_document *document, bc_node *list, bc_error *err) {
    return walk_model(&(walk){.for_overrides = true}, document, list, err);
}

bc_status bc_outline_layers(bc_document *document, bc_node *list, bc_outline *outline, bc_error *err) {
    walk w = {0};
    BC_TRY(walk_model(&w, document, list, err));
    *outline = w.outline;
    /* Read back from a saved config they would count as given, and so be prefixed, repeated and skipped in counting. */
    for (int i = 0; w.has_blocks && i < outline->count; i++) {
        bc_node *name = bc_node_find(outline->entries[i].options, "name");
        if (is_unnamed(name))
            name->text = "";
    }
    return BC_OK;
}
