/* Reading checked values out of one mapping of a config.
 *
 * The first error sticks, and later calls return harmless values, so a reader lists its options and checks once, in
 * bc_options_close. That call also refuses every key that nobody asked for. Defaults are written back into the tree,
 * which is how a run's config.yaml comes to hold them. */
#pragma once

#include <math.h>

#include "base/shape.h"
#include "config/document.h"

enum { BC_MAX_OPTIONS = 40 };

typedef struct {
    bc_document *document;
    bc_node *map;
    bc_phrase owner; /* for messages: "train", "layer 'conv2d_1'" */
    const char *asked[BC_MAX_OPTIONS];
    bool offered[BC_MAX_OPTIONS]; /* false for the keys that are only recognised in order to be refused */
    int asked_count;
    const char *missing; /* reported last, since a misspelt key is the likelier cause */
    bc_status status;
    bc_error *err;
} bc_options;

/* A null `node` becomes an empty mapping. A NULL one means that memory ran out. */
bc_options bc_options_open(bc_document *document, bc_node *node, const char *owner, bc_error *err);
bc_status bc_options_close(bc_options *options);

/* Closes the options of a mapping inside `parent`, which takes over any error. */
void bc_options_close_nested(bc_options *parent, bc_options *nested);

/* Whether all values so far were present and valid, so that they may be computed with. */
bool bc_options_ok(const bc_options *options);

/* Fails at `node`, or at the mapping if that is NULL. */
void bc_options_fail(bc_options *options, const bc_node *node, const char *format, ...) BC_PRINTF(3, 4);
void *bc_options_alloc(bc_options *options, size_t count, size_t size); /* lives as long as the document */

/* The value under `key`; NULL if it is absent or null, or after an error. */
bc_node *bc_option(bc_options *options, const char *key);
bc_node *bc_option_required(bc_options *options, const char *key);
bc_node *bc_option_or(bc_options *options, const char *key, const char *default_yaml);

/* Refuses an option of Keras's or of later versions, unless it is null or spelt as `neutral` (which may be NULL). */
void bc_option_refuse(bc_options *options, const char *key, const char *neutral);

/* The conversions below take what the three lookups return. Given NULL they give `low`, `absent`, false or NULL. */

typedef struct {
    double low, high;
    bool above_low, below_high; /* whether that end is left out */
} bc_bounds;

#define BC_ANY_NUMBER ((bc_bounds){-3e38, 3e38, false, false})
#define BC_NOT_NEGATIVE ((bc_bounds){0, 3e38, false, false})
#define BC_POSITIVE ((bc_bounds){0, 3e38, true, false})
#define BC_BELOW_ONE ((bc_bounds){0, 1, false, true})
#define BC_UP_TO_ONE ((bc_bounds){0, 1, false, false})

double bc_as_real(bc_options *options, const bc_node *node, bc_bounds bounds, double absent);
int64_t bc_as_integer(bc_options *options, const bc_node *node, int64_t low, int64_t high);
bool bc_as_flag(bc_options *options, const bc_node *node);
const char *bc_as_text(bc_options *options, const bc_node *node);

/* Ready to open. The tree is given the absolute path. */
const char *bc_as_path(bc_options *options, bc_node *node);

typedef struct {
    int32_t h, w;
} bc_pair;

/* One whole number for both axes, or a list of two. */
bc_pair bc_as_pair(bc_options *options, const bc_node *node, int32_t low, int32_t high);

/* A list of positive sizes; with `wildcard`, -1 may stand for any of them. */
bc_shape bc_as_shape(bc_options *options, const bc_node *node, bool wildcard);
