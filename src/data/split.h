/* Holding out a part of the samples for validation. */
#pragma once

#include "config/source.h"

/* Lists, in order, those of `total` samples that are in the source's part. The caller frees `*chosen`. */
bc_status bc_split(const bc_source *source, uint64_t seed, int64_t total, int32_t **chosen, int64_t *count,
                   bc_error *err);
