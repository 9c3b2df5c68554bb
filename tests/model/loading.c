#include "model/loading.h"

#include <stdio.h>

bc_status bc_load_text(const char *text, const char *set, bc_definition *definition, bc_error *err) {
    bc_definition_request request = {.path = bc_scratch_text("c.yaml", text), .sets = &set, .set_count = set != NULL};
    return bc_definition_load(&request, definition, err);
}

void bc_load_model(const char *input, const char *layers, const char *train, bc_definition *definition) {
    char text[4096];
    bc_error err;
    snprintf(text, sizeof text, "{model: {input: %s, layers: [%s]}, train: {%s}}", input, layers, train);
    assert_ok(bc_load_text(text, NULL, definition, &err), &err);
}
