#include "ops/numbers.h"
#include "ops/trials.h"

/* clang-format off */
#define SOFTMAX(rows, columns) .op = BC_OP_SOFTMAX, .count = (rows) * (columns), .as.matrices = {1, rows, columns}
#define LOSS(kind, rows, columns, smoothing) .op = BC_OP_LOSS, .as.loss = {kind, rows, columns, smoothing}
#define UPDATE(weights, ...) .op = BC_OP_UPDATE, .count = (weights), .as.optimizer = {__VA_ARGS__}
#define ADAM .kind = BC_ADAM, .mean_rate = 0.1f, .square_rate = 0.001f, .epsilon = 1e-7f
#define RMSPROP .kind = BC_RMSPROP, .square_rate = 0.1f, .epsilon = 1e-7f

static const bc_case cases[] = {
    {"softmax: ten classes", SOFTMAX(37, 10)},
    {"softmax: one class", SOFTMAX(5, 1)},
    {"softmax: a thousand classes", SOFTMAX(3, 1001)},
    {"softmax: logits whose exp overflows", SOFTMAX(40, 33), .spread = 150},

    {"loss: categorical", LOSS(BC_LOSS_CATEGORICAL, 32, 10, 0)},
    {"loss: categorical, one row", LOSS(BC_LOSS_CATEGORICAL, 1, 10, 0)},
    {"loss: categorical, smoothed", LOSS(BC_LOSS_CATEGORICAL, 9, 33, 0.1f)},
    {"loss: categorical, many rows", LOSS(BC_LOSS_CATEGORICAL, 1100, 3, 0)},
    {"loss: categorical, many classes", LOSS(BC_LOSS_CATEGORICAL, 3, 1001, 0.05f)},
    {"loss: categorical, huge logits", LOSS(BC_LOSS_CATEGORICAL, 20, 7, 0), .spread = 300},
    {"loss: binary", LOSS(BC_LOSS_BINARY, 70, 1, 0)},
    {"loss: binary, smoothed, many labels", LOSS(BC_LOSS_BINARY, 6, 45, 0.2f)},
    {"loss: binary, huge logits", LOSS(BC_LOSS_BINARY, 20, 3, 0), .spread = 300},
    {"loss: squared", LOSS(BC_LOSS_SQUARED, 33, 5, 0)},
    {"loss: squared, long rows", LOSS(BC_LOSS_SQUARED, 2, 2500, 0)},
    {"loss: absolute", LOSS(BC_LOSS_ABSOLUTE, 17, 40, 0)},
    {"softmax: exact", SOFTMAX(75, 13), .exact = true},
    {"loss: categorical, exact", LOSS(BC_LOSS_CATEGORICAL, 301, 13, 0), .exact = true},
    {"loss: absolute, exact", LOSS(BC_LOSS_ABSOLUTE, 1301, 4, 0), .exact = true},
    {"update: exact", UPDATE(17088, .kind = BC_SGD, .slots = 1, .momentum = 0.5f, .clip_norm = 1024), .exact = true},

    /* Limits left at 0 are off. */
    {"update: sgd", UPDATE(64, .kind = BC_SGD)},
    {"update: sgd with momentum", UPDATE(1216, .kind = BC_SGD, .slots = 1, .momentum = 0.9f)},
    {"update: nesterov with l2", UPDATE(448, .kind = BC_SGD, .slots = 1, .momentum = 0.9f, .nesterov = 1, .l2 = 0.1f)},
    {"update: adam", UPDATE(4160, ADAM, .slots = 2)},
    {"update: adam with tiny gradients", UPDATE(192, ADAM, .slots = 2), .spread = 1e-6},
    {"update: adamw", UPDATE(448, ADAM, .slots = 2, .weight_decay = 0.3f)},
    {"update: amsgrad", UPDATE(448, ADAM, .slots = 3)},
    {"update: rmsprop", UPDATE(448, RMSPROP, .slots = 1)},
    {"update: rmsprop with tiny gradients", UPDATE(192, RMSPROP, .slots = 1), .spread = 1e-3},
    {"update: rmsprop with momentum", UPDATE(448, RMSPROP, .slots = 2, .momentum = 0.8f)},
    {"update: centered rmsprop", UPDATE(448, RMSPROP, .slots = 3)},
    {"update: centered rmsprop with momentum", UPDATE(448, RMSPROP, .slots = 3, .momentum = 0.8f, .weight_decay = 0.1f)},
    {"update: clipped by value", UPDATE(448, .kind = BC_SGD, .clip_value = 0.5f)},
    {"update: clipped by a norm over many blocks", UPDATE(41024, .kind = BC_SGD, .clip_norm = 10)},
    {"update: norm under its limit", UPDATE(128, .kind = BC_SGD, .clip_norm = 1000)},
    {"update: everything at once", UPDATE(704, ADAM, .slots = 3, .weight_decay = 0.2f, .l2 = 0.05f, .clip_norm = 20, .clip_value = 0.7f)},
};
/* clang-format on */

static bool takes(const bc_case *op_case, bc_dtype type) {
    (void)op_case;
    return type == BC_F32;
}

/* Logits at which every exponential is exactly 1 or 0. Each row has `winners` of the first kind. */
static void fill_with_sure_logits(bc_rig *rig, bc_tensor *logits, int64_t columns, int winners) {
    float *values = bc_rig_bytes(rig, logits);
    for (int64_t i = 0; i < logits->count; i++)
        values[i] = (i + 7 * (i / columns)) % columns < winners ? 3.0f : -1021.0f;
}

static bc_tensor *emit(const bc_subject *s, bc_trial t, bc_tensor *x) {
    if (t.exact)
        fill_with_sure_logits(s->rig, x, s->op_case->as.matrices.columns, 4);
    return bc_emit_softmax(&s->rig->program, s->op_case->as.matrices.columns, x);
}

/* Whole ones tie with each other and with the outputs. Categorical rows need not add up to 1. */
static bc_tensor *dense_targets(bc_rig *rig, bc_loss loss, bc_numbers numbers) {
    return bc_rig_positive(rig, bc_rig_random(rig, numbers, 1, (int64_t)loss.rows * loss.columns));
}

static void run_loss(const bc_subject *s, bc_trial t, bool classes) {
    bc_rig *rig = s->rig;
    bc_loss loss = s->op_case->as.loss;
    bc_rig_open(rig, s->target, t.name, s->seed);
    bc_tensor *outputs = bc_rig_random(rig, t.numbers, bc_spread_of(s), (int64_t)loss.rows * loss.columns);
    outputs->needs_gradient = t.backward;
    rig->exact = t.exact;
    if (t.exact && loss.kind == BC_LOSS_CATEGORICAL)
        fill_with_sure_logits(rig, outputs, loss.columns, 1);
    bc_tensor *targets = classes ? bc_rig_classes(rig, loss) : dense_targets(rig, loss, t.numbers);
    bc_emit_loss(&rig->program, loss, outputs, targets, rig->totals);
    bc_rig_check(rig);
    if (t.backward && t.numbers == BC_REAL)
        bc_rig_check_gradients(rig);
}

static void try_loss(const bc_subject *s) {
    run_loss(s, (bc_trial){"dense targets", BC_REAL, .backward = true}, false);
    run_loss(s, (bc_trial){"dense targets and ties", BC_WHOLE, .backward = true}, false);
    run_loss(s, (bc_trial){"dense targets, no gradient", BC_REAL, .backward = false}, false);
    run_loss(s, (bc_trial){"class numbers", BC_REAL, .backward = true}, true);
    run_loss(s, (bc_trial){"class numbers and ties, no gradient", BC_WHOLE, .backward = false}, true);
}

/* Gradients shrink from step to step, so that AMSGrad's maximum comes to matter. */
static void run_updates(const bc_subject *s, const char *name, bool masked, uint32_t earlier_updates) {
    enum { STEPS = 4 };
    bc_rig *rig = s->rig;
    bc_optimizer optimizer = s->op_case->as.optimizer;
    optimizer.clip_norm = optimizer.clip_norm > 0 ? optimizer.clip_norm : INFINITY;
    optimizer.clip_value = optimizer.clip_value > 0 ? optimizer.clip_value : INFINITY;
    int64_t count = s->op_case->count;
    bc_rig_open(rig, s->target, name, s->seed);
    ((bc_step_state *)bc_rig_bytes(rig, rig->state))->updates = earlier_updates;
    rig->exact = s->op_case->exact;
    if (rig->exact)
        ((bc_step_state *)bc_rig_bytes(rig, rig->state))->learning_rate = 0.25f;
    bc_update_operands operands = {
        .weights = bc_rig_random(rig, rig->exact ? BC_WHOLE : BC_REAL, 1, count),
        .gradients = bc_rig_input(rig, BC_F32, count),
        .slots = optimizer.slots ? bc_rig_input(rig, BC_F32, optimizer.slots * count) : NULL,
        .decay_mask = masked ? bc_rig_input(rig, BC_U8, count / BC_WEIGHT_CHUNK) : NULL,
        .step_state = rig->state,
    };
    for (int64_t i = 0; masked && i < operands.decay_mask->count; i++)
        ((uint8_t *)bc_rig_bytes(rig, operands.decay_mask))[i] = i % 3 == 1;
    bc_emit_update(&rig->program, optimizer, operands);
    bc_emit_advance(&rig->program, 32, rig->state);
    for (int step = 0; step < STEPS; step++) {
        bc_rig_fill(rig, operands.gradients, step == 1 || rig->exact ? BC_WHOLE : BC_REAL,
                    bc_spread_of(s) / (1 + step * step));
        bc_rig_check(rig);
    }
}

static void try_updates(const bc_subject *s) {
    run_updates(s, "first steps", false, 0);
    run_updates(s, "later steps, with a decay mask", true, 700);
}

static void try_exactly(const bc_subject *s) {
    const bc_case *c = s->op_case;
    bc_trial whole = {"whole numbers", BC_WHOLE, .exact = c->exact, .backward = true};
    if (c->op == BC_OP_SOFTMAX)
        bc_run_layer(&bc_training_tests, s, whole);
    else if (c->exact && c->op == BC_OP_LOSS)
        run_loss(s, whole, c->as.loss.kind == BC_LOSS_CATEGORICAL);
    else if (c->exact)
        try_updates(s);
}

static void try_rounded(const bc_subject *s) {
    if (s->op_case->op == BC_OP_SOFTMAX) {
        bc_try_real_numbers(&bc_training_tests, s);
        bc_run_layer(&bc_training_tests, s, (bc_trial){"a NaN", BC_REAL, .with_nan = true});
    } else if (s->op_case->op == BC_OP_LOSS) {
        try_loss(s);
    } else {
        try_updates(s);
    }
}

const bc_family_tests bc_training_tests = {
    .cases = cases,
    .case_count = BC_COUNT(cases),
    .takes = takes,
    .try_exactly = try_exactly,
    .try_rounded = try_rounded,
    .emit = emit,
    .reference = bc_reference_training,
};
