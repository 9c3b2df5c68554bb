/* Configs from text. */
#pragma once

#include "support/testing.h"

#include "model/definition.h"

/* Saves `text` as c.yaml and loads it with one --set, which may be NULL. */
bc_status bc_load_text(const char *text, const char *set, bc_definition *definition, bc_error *err);

/* Loads each config in the folder that $EXAMPLES names, and hands it to `visit` with its file name. */
void bc_visit_examples(void (*visit)(const char *name, bc_definition *definition));

/* Loads `{model: {input: INPUT, layers: [LAYERS]}, train: {TRAIN}}`, which must be valid. */
void bc_load_model(const char *input, const char *layers, const char *train, bc_definition *definition);
