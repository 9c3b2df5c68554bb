/* The `data` section of a config, checked. Strings and lists belong to the document. */
#pragma once

#include "config/options.h"
#include "config/source.h"

typedef struct {
    const char **items;
    int count;
    bc_place place;
} bc_text_list;

typedef struct {
    bc_source train, validation;
    bc_text_list classes;
} bc_data_settings;

void bc_read_data_settings(bc_options *section, bc_data_settings *settings);

/* `{x: FILE, y: FILE}` and the like; `node` may be NULL. */
bc_source bc_as_source(bc_options *options, bc_node *node);

/* One piece of text, or a list of them. */
bc_text_list bc_as_text_list(bc_options *options, bc_node *node, bool paths);
