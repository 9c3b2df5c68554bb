/* Files of class names in label order: text with a name per line, or JSON. That is a list, an object from labels to
 * names, or a model hub's config.json with one under `id2label` or `label_names`. */
#pragma once

#include "base/file.h"

bc_status bc_class_names_read(const char *path, bc_pool *pool, bc_names *names, bc_error *err);
