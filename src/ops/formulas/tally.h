/* Counts from which the metrics of classifiers follow. Compiles as C and as CUDA. */
#pragma once

#include <math.h>

#include "base/portable.h"

/* Each kind has its own list of 64-bit counters. A row's answer is its class number or its first largest target, and
 * an element is positive if it is its row's class number or has a target above 0.5. */
typedef enum {
    BC_TALLY_TOP_K,   /* of logits: the rows in which k or more beat the answer's, then the other rows */
    BC_TALLY_CLASSES, /* of logits, whose first largest is the row's guess: a bc_class_counts per column */
    BC_TALLY_LABELS,  /* of logits, each of which guesses `positive` if above 0: likewise */
    BC_TALLY_SCORES,  /* of probabilities: per bucket, the negative elements and then the positive ones */
} bc_tally_kind;

typedef struct {
    uint64_t hits, false_alarms, misses;
} bc_class_counts;

enum { BC_HITS, BC_FALSE_ALARMS, BC_MISSES, BC_CLASS_COUNTERS };

typedef struct {
    int32_t kind; /* a bc_tally_kind */
    int32_t rows, columns;
    int32_t ignores, ignored_class; /* as in bc_loss */
    int32_t k;
    int32_t buckets; /* of equal width, each with its upper edge; 0 stands for the two that `threshold` divides */
    float threshold;
    int32_t only_column; /* whose scores count; -1 for all */
} bc_tally;

BC_INLINE bool bc_tally_goes_by_rows(const bc_tally *tally) {
    return tally->kind == BC_TALLY_TOP_K || tally->kind == BC_TALLY_CLASSES;
}

BC_INLINE int64_t bc_tally_counters(const bc_tally *tally) {
    if (tally->kind == BC_TALLY_SCORES)
        return tally->buckets ? 2 * tally->buckets : 4;
    return tally->kind == BC_TALLY_TOP_K ? 2 : (int64_t)BC_CLASS_COUNTERS * tally->columns;
}

/* The counter that an element adds to under the last two kinds, or -1. */
BC_INLINE int32_t bc_element_counter(const bc_tally *tally, float output, bool positive, int32_t column) {
    if (tally->kind == BC_TALLY_LABELS) {
        int32_t first = BC_CLASS_COUNTERS * column;
        return output > 0.0f ? first + (positive ? BC_HITS : BC_FALSE_ALARMS) : positive ? first + BC_MISSES : -1;
    }
    if (tally->only_column >= 0 && column != tally->only_column)
        return -1;
    int32_t bucket = output > tally->threshold;
    if (tally->buckets) {
        float place = (output < 1.0f ? output : 1.0f) * (float)tally->buckets;
        bucket = place > 1.0f ? (int32_t)ceilf(place) - 1 : 0;
    }
    return 2 * bucket + positive;
}
