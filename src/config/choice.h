/* Values that pick one of several named things, written `name` or `name: {options}`. */
#pragma once

#include "config/options.h"

/* Whether `typed` is one of the `|`-separated spellings. Case and underscores do not count, so Keras's class names
 * need no entry of their own. */
bool bc_same_name(const char *typed, const char *spellings);
bc_phrase bc_first_spelling(const char *spellings);

typedef struct {
    const char *what; /* "optimizer" */
    /* `count` records, `stride` bytes apart, each of which starts with its spellings as a `const char *`. */
    const void *records;
    int count;
    size_t stride;
    const char *unimplemented; /* spellings that deserve a better answer than "unknown"; may be NULL */
} bc_choices;

#define BC_CHOICES(what, table, unimplemented)                                                                         \
    ((bc_choices){what, table, BC_COUNT(table), sizeof(table)[0], unimplemented})

/* The index of the record that a plain name picks; 0 for NULL or after an error. */
int bc_as_name(bc_options *options, const bc_node *node, bc_choices choices);

/* The same for a name that may have options. It leaves `node` as `{name: options}`. */
int bc_pick_choice(bc_options *options, bc_node *node, bc_choices choices);

/* bc_pick_choice, with the options opened as `nested`: close them with bc_options_close_nested.
 * `node` may be NULL only after an error. */
int bc_as_choice(bc_options *options, bc_node *node, bc_choices choices, bc_options *nested);
