/* The course of a run, as the config sets it: the learning rate's schedule, the best epoch, and stopping early. */
#pragma once

#include "model/metrics.h"

enum { BC_LOSS_RESULT = -2, BC_ACCURACY_RESULT = -1 };

/* A result that is watched from epoch to epoch. */
typedef struct {
    const char *name; /* as in metrics.csv */
    bc_place place;
    int result; /* one of the two above, or a metric's index */
    bool validation, maximizes;
    double min_delta; /* a smaller improvement is none */
} bc_criterion;

typedef struct {
    bool enabled;
    bc_criterion monitor;
    double factor, min_rate;
    int64_t patience, cooldown;
} bc_plateau_settings;

typedef struct {
    bc_schedule by_step; /* decay_steps is 0 where the run's length decides it */
    double warmup_epochs;
    bc_place place;
    /* `step`: the rate is multiplied by the factor after every `period` epochs, or after each epoch in the list. */
    double step_factor;
    int64_t period, *milestones;
    int milestone_count;
    bc_plateau_settings plateau;
} bc_schedule_settings;

typedef struct {
    bool enabled, restores_best;
    int64_t patience, start_from_epoch;
    double baseline; /* or NaN */
} bc_stopping_settings;

typedef struct {
    bc_schedule_settings schedule;
    bc_stopping_settings stopping;
    bc_criterion best; /* which early stopping watches too */
    bool best_was_chosen;
} bc_course;

/* Reads `schedule`, `early_stopping` and `best_by`. */
void bc_read_course(bc_options *section, const bc_metrics *metrics, bool classifies, bc_course *course);
