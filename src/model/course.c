#include "model/course.h"

#include <string.h>

#include "config/choice.h"

typedef struct {
    const bc_metrics *metrics;
    bool classifies;
    bc_course *course;
} reading;

static bc_criterion as_monitor(bc_options *options, const bc_node *node, const reading *r) {
    bc_criterion monitor = {.name = bc_as_text(options, node), .result = BC_LOSS_RESULT};
    if (!monitor.name)
        return monitor;
    monitor.place = node->place;
    monitor.validation = bc_starts_with(monitor.name, "val_");
    const char *result = monitor.name + (monitor.validation ? strlen("val_") : 0);
    if (r->classifies && strcmp(result, "accuracy") == 0)
        monitor.result = BC_ACCURACY_RESULT;
    monitor.maximizes = monitor.result == BC_ACCURACY_RESULT;
    for (int i = 0; i < r->metrics->count; i++) {
        if (strcmp(result, r->metrics->items[i].name) == 0) {
            monitor.result = i;
            monitor.maximizes = !bc_metric_is_loss(&r->metrics->items[i]);
        }
    }
    if (monitor.result == BC_LOSS_RESULT && strcmp(result, "loss") != 0) {
        bc_options_fail(options, node, "'%s' is not measured; add it to train.metrics, or choose from loss%s",
                        monitor.name, r->classifies ? ", accuracy" : "");
        for (int i = 0; i < r->metrics->count; i++)
            bc_error_append(options->err, ", %s", r->metrics->items[i].name);
        bc_error_append(options->err, ", with or without val_ in front");
    }
    return monitor;
}

static bc_criterion read_monitor(bc_options *options, const char *usual_delta, const reading *r) {
    static const char *const modes[] = {"auto", "min", "max"};
    bc_criterion monitor = as_monitor(options, bc_option_or(options, "monitor", "val_loss"), r);
    int mode = bc_as_name(options, bc_option_or(options, "mode", "auto"), BC_CHOICES("mode", modes, NULL));
    monitor.maximizes = mode == 0 ? monitor.maximizes : mode == 2;
    monitor.min_delta = bc_as_real(options, bc_option_or(options, "min_delta", usual_delta), BC_NOT_NEGATIVE, 0);
    bc_as_text(options, bc_option(options, "verbose")); /* what happens is always said */
    return monitor;
}

static int64_t read_count(bc_options *options, const char *key, const char *usual) {
    return bc_as_integer(options, bc_option_or(options, key, usual), 0, INT32_MAX);
}

static void read_decay(bc_options *options, bc_decay decay, const reading *r) {
    bc_schedule *schedule = &r->course->schedule.by_step;
    const bc_node *steps = bc_option(options, "decay_steps");
    schedule->decay = (int32_t)decay;
    schedule->decay_steps = steps ? (uint32_t)bc_as_integer(options, steps, 1, UINT32_MAX) : 0;
    if (decay == BC_DECAY_COSINE || decay == BC_DECAY_LINEAR)
        schedule->alpha = (float)bc_as_real(options, bc_option_or(options, "alpha", "0"), BC_UP_TO_ONE, 0);
    if (options->status == BC_OK &&
        (bc_node_find(options->map, "initial_learning_rate") || bc_node_find(options->map, "warmup_target")))
        bc_options_fail(options, NULL,
                        "initial_learning_rate and warmup_target are not set here; give the peak as "
                        "train.learning_rate, to which a warm-up rises from 0");
}

static void read_cosine(bc_options *options, const reading *r) {
    read_decay(options, BC_DECAY_COSINE, r);
}

static void read_linear(bc_options *options, const reading *r) {
    read_decay(options, BC_DECAY_LINEAR, r);
}

static const bc_bounds shrinking = {0, 1, true, false};

static void read_exponential(bc_options *options, const reading *r) {
    double rate = bc_as_real(options, bc_option_required(options, "decay_rate"), shrinking, 1);
    bool staircase = bc_as_flag(options, bc_option_or(options, "staircase", "false"));
    r->course->schedule.by_step.log_rate = (float)log(rate);
    read_decay(options, staircase ? BC_DECAY_STAIRCASE : BC_DECAY_EXPONENTIAL, r);
}

static void read_step(bc_options *options, const reading *r) {
    bc_schedule_settings *schedule = &r->course->schedule;
    schedule->step_factor = bc_as_real(options, bc_option_or(options, "factor", "0.1"), shrinking, 1);
    const bc_node *epochs = bc_option_required(options, "epochs");
    if (!epochs || epochs->kind != BC_LIST) {
        schedule->period = bc_as_integer(options, epochs, 1, INT32_MAX);
        return;
    }
    schedule->milestones = bc_options_alloc(options, (size_t)epochs->count + 1, sizeof *schedule->milestones);
    for (const bc_node *item = epochs->first; item && schedule->milestones; item = item->next)
        schedule->milestones[schedule->milestone_count++] = bc_as_integer(options, item, 1, INT32_MAX);
}

static void read_plateau(bc_options *options, const reading *r) {
    bc_plateau_settings *plateau = &r->course->schedule.plateau;
    plateau->enabled = true;
    plateau->monitor = read_monitor(options, "1.0e-4", r);
    plateau->factor = bc_as_real(options, bc_option_or(options, "factor", "0.1"), BC_BELOW_ONE, 0);
    plateau->patience = read_count(options, "patience", "10");
    plateau->cooldown = read_count(options, "cooldown", "0");
    plateau->min_rate = bc_as_real(options, bc_option_or(options, "min_lr", "0"), BC_NOT_NEGATIVE, 0);
}

static void read_schedule(bc_options *section, const reading *r) {
    static const struct {
        const char *spellings;
        void (*read)(bc_options *options, const reading *r);
    } schedules[] = {
        {"constant", NULL},
        {"cosine|cosine_decay", read_cosine},
        {"linear", read_linear},
        {"step", read_step},
        {"exponential|exponential_decay", read_exponential},
        {"reduce_on_plateau|reduce_lr_on_plateau", read_plateau},
    };
    const char *unimplemented = "cosine_decay_restarts|inverse_time_decay|piecewise_constant_decay|polynomial_decay";
    bc_node *node = bc_option(section, "schedule");
    if (!node)
        return;
    bc_schedule_settings *schedule = &r->course->schedule;
    schedule->place = node->place;
    bc_options options;
    int index = bc_as_choice(section, node, BC_CHOICES("schedule", schedules, unimplemented), &options);
    if (schedules[index].read)
        schedules[index].read(&options, r);
    const bc_node *steps = bc_option(&options, "warmup_steps"), *epochs = bc_option(&options, "warmup_epochs");
    schedule->by_step.warmup_steps = (uint32_t)bc_as_integer(&options, steps, 0, INT32_MAX);
    schedule->warmup_epochs = bc_as_real(&options, epochs, BC_NOT_NEGATIVE, 0);
    if (steps && epochs)
        bc_options_fail(&options, epochs, "warmup_steps and warmup_epochs are both given; keep one");
    bc_options_close_nested(section, &options);
}

static void read_stopping(bc_options *section, const reading *r) {
    bc_node *node = bc_option(section, "early_stopping");
    if (!node || (node->kind == BC_SCALAR && bc_same_name(node->text, "false")))
        return;
    if (node->kind == BC_SCALAR && bc_same_name(node->text, "true"))
        bc_node_replace(node, &(bc_node){.kind = BC_MAP, .text = "", .place = node->place});
    if (node->kind != BC_MAP) {
        bc_options_fail(section, node, "early_stopping takes true, false or options, as in `{patience: 3}`");
        return;
    }
    bc_options options = bc_options_open(section->document, node, "early_stopping", section->err);
    bc_stopping_settings *stopping = &r->course->stopping;
    stopping->enabled = true;
    r->course->best = read_monitor(&options, "0", r);
    stopping->patience = read_count(&options, "patience", "0");
    stopping->start_from_epoch = read_count(&options, "start_from_epoch", "0");
    stopping->baseline = bc_as_real(&options, bc_option(&options, "baseline"), BC_ANY_NUMBER, NAN);
    stopping->restores_best = bc_as_flag(&options, bc_option_or(&options, "restore_best_weights", "false"));
    bc_options_close_nested(section, &options);
}

void bc_read_course(bc_options *section, const bc_metrics *metrics, bool classifies, bc_course *course) {
    const reading r = {metrics, classifies, course};
    course->best = (bc_criterion){.name = "val_loss", .result = BC_LOSS_RESULT, .validation = true};
    course->stopping.baseline = NAN;
    read_schedule(section, &r);
    read_stopping(section, &r);
    const bc_node *best_by = bc_option(section, "best_by");
    if (best_by && course->stopping.enabled)
        bc_options_fail(section, best_by, "early_stopping's monitor decides which epoch is best; remove best_by");
    else if (best_by)
        course->best = as_monitor(section, best_by, &r);
    course->best_was_chosen = best_by || course->stopping.enabled;
}
