/* `train.metrics`: what is measured beside the loss and a classifier's accuracy, and how its value follows from the
 * sums on the device. */
#pragma once

#include "config/options.h"
#include "ops/op.h"

typedef enum { BC_TOP_K_ACCURACY, BC_PRECISION, BC_RECALL, BC_AUC, BC_MAE, BC_MSE } bc_metric_kind;

enum { BC_MAX_METRICS = 12, BC_MAX_BUCKETS = 1000 };

typedef struct {
    bc_metric_kind kind;
    const char *name;
    bc_tally tally; /* of all but the last two kinds, which are losses; its rows are those of one sample */
} bc_metric;

typedef struct {
    bc_metric items[BC_MAX_METRICS];
    int count;
} bc_metrics;

/* Where a metric's sums lie on the device, they look like this. */
typedef union {
    bc_loss_totals totals;
    uint64_t counters[2 * BC_MAX_BUCKETS];
} bc_metric_sums;

/* `loss` is NULL if the config has none. */
void bc_read_metrics(bc_options *section, const bc_loss *loss, bc_metrics *metrics);

BC_INLINE bool bc_metric_is_loss(const bc_metric *metric) {
    return metric->kind == BC_MAE || metric->kind == BC_MSE;
}

/* A tally of this kind over the rows that `loss` sees. */
bc_tally bc_tally_for(const bc_loss *loss, bc_tally_kind kind);

int64_t bc_metric_bytes(const bc_metric *metric);
double bc_metric_value(const bc_metric *metric, const bc_metric_sums *sums);

/* 0 where the whole is, as in Keras. */
BC_INLINE double bc_fraction(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}
