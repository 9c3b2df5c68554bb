/* `train.class_weight`. Names are looked up late, since a folder of images supplies them. */
#include "model/recipe.h"

#include <inttypes.h>
#include <string.h>

void bc_read_class_weights(bc_options *section, bc_recipe *recipe) {
    const bc_node *node = bc_option(section, "class_weight");
    if (!node)
        return;
    bool one_class_per_row =
        recipe->loss.kind == BC_LOSS_CATEGORICAL || (recipe->loss.kind == BC_LOSS_BINARY && recipe->loss.columns == 1);
    if (node->kind == BC_SCALAR)
        bc_options_fail(section, node, "class_weight maps class numbers or names to weights, as in `{0: 1, 1: 5}`");
    else if (recipe->has_loss && !one_class_per_row)
        bc_options_fail(section, node,
                        "class_weight needs a categorical cross-entropy, or a binary one with a single output; remove "
                        "it, or change the loss");
    else if (node->kind == BC_LIST && node->count != bc_loss_classes(recipe))
        bc_options_fail(section, node,
                        "class_weight lists %d weights, but there are %" PRId64 " classes; give one each", node->count,
                        bc_loss_classes(recipe));
    recipe->class_weights = bc_options_alloc(section, (size_t)node->count + 1, sizeof *recipe->class_weights);
    for (const bc_node *item = node->first; item && recipe->class_weights; item = item->next)
        recipe->class_weights[recipe->class_weight_count++] = (bc_class_weight){
            .key = node->kind == BC_MAP ? item->key : NULL,
            .place = item->key_place,
            .weight = (float)bc_as_real(section, item, BC_NOT_NEGATIVE, 1),
        };
}

/* A name comes first, since a folder may be called 7 and be class 0. Returns -1 for a key that is neither. */
static int64_t class_of(const char *key, const bc_text_list *names, int64_t classes) {
    for (int i = 0; i < names->count && i < classes; i++)
        if (strcmp(names->items[i], key) == 0)
            return i;
    int64_t number = -1;
    return bc_parse_integer(key, &number) && number >= 0 && number < classes ? number : -1;
}

static bc_status fail_unknown_class(const bc_class_weight *entry, const bc_text_list *names, int64_t classes,
                                    bc_error *err) {
    bc_suggestion suggestion = {.typed = entry->key};
    for (int i = 0; i < names->count; i++)
        bc_suggest(&suggestion, names->items[i]);
    bc_error_at(err, entry->place, "class_weight: there is no class '%s'; ", entry->key);
    if (suggestion.best)
        bc_error_append(err, "did you mean '%s'?", suggestion.best);
    else
        bc_error_append(err, "give a number from 0 to %" PRId64 ", or %s", classes - 1,
                        names->count > 0 ? "a class's name" : "name the classes in data.classes");
    return BC_ERR_INPUT;
}

bc_status bc_resolve_class_weights(const bc_recipe *recipe, const bc_text_list *names, float *weights, bc_error *err) {
    int64_t classes = bc_loss_classes(recipe);
    for (int i = 0; i < recipe->class_weight_count; i++) {
        bc_class_weight *entry = &recipe->class_weights[i];
        entry->number = entry->key ? class_of(entry->key, names, classes) : i;
        if (entry->number < 0)
            return fail_unknown_class(entry, names, classes, err);
        for (const bc_class_weight *earlier = recipe->class_weights; entry->key && earlier < entry; earlier++)
            if (earlier->number == entry->number)
                return bc_fail_at(err, entry->place, "class_weight: '%s' and '%s' are the same class; keep one",
                                  earlier->key, entry->key);
        weights[entry->number] = entry->weight;
    }
    return BC_OK;
}
