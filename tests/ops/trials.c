#include "ops/trials.h"

#include <string.h>

#include "graph/passes.h"
#include "ops/numbers.h"
#include "support/testing.h"

typedef struct {
    bc_rig *rig;
    const bc_target *target;
    const bc_case *op_case;
    uint32_t seed;
} subject;

/* How one run of a layer's op is set up. */
typedef struct {
    const char *name;
    bc_numbers numbers;
    bool exact, backward, without_bias, into_f32, with_nan, all_minus_infinity;
    const bc_activation *before, *after; /* neighbours that can become epilogues */
} trial;

static const bc_activation relu = {.kind = BC_RELU};

static double spread_of(const subject *s) {
    return s->op_case->spread > 0 ? s->op_case->spread : 4;
}

static bc_tensor *weight(bc_rig *rig, bc_dtype type, bc_numbers numbers, double spread, int64_t count) {
    bc_tensor *tensor = bc_rig_fill(rig, bc_rig_input(rig, type, count), numbers, spread);
    tensor->needs_gradient = true;
    tensor->gradient = bc_rig_input(rig, BC_F32, count);
    return tensor;
}

/* Real weights are scaled to keep the sums where an activation after them is not flat. */
static bc_tensor *emit_conv(bc_rig *rig, const bc_geometry *shape, trial t, bc_tensor *x) {
    bc_conv conv = {bc_case_window(shape), shape->filters};
    int64_t taps = (int64_t)conv.window.size_h * conv.window.size_w * shape->c;
    bc_tensor *weights =
        weight(rig, x->type, t.numbers, t.numbers == BC_WHOLE ? 3 : 2 / sqrt((double)taps), taps * conv.filters);
    bc_tensor *bias = t.without_bias ? NULL : weight(rig, BC_F32, t.numbers, 3, conv.filters);
    return bc_emit_conv(&rig->program, conv, x, weights, bias);
}

static bc_tensor *emit_layer(bc_rig *rig, const bc_case *c, trial t, bc_tensor *x) {
    bc_program *program = &rig->program;
    switch (c->op) {
    case BC_OP_CONV:
        return emit_conv(rig, &c->shape, t, x);
    case BC_OP_MAX_POOL:
        return bc_emit_max_pool(program, (bc_pooling){bc_case_window(&c->shape), false}, x);
    case BC_OP_AVERAGE_POOL:
        return bc_emit_average_pool(program, (bc_pooling){bc_case_window(&c->shape), c->shape.counts_padding}, x);
    case BC_OP_ACTIVATION:
        return bc_emit_activation(program, c->as.activation, x);
    case BC_OP_SOFTMAX:
        return bc_emit_softmax(program, c->as.matrices.columns, x);
    case BC_OP_RESCALE:
        return bc_emit_rescale(program, c->as.rescale, x);
    case BC_OP_DROPOUT:
        return bc_emit_dropout(program, c->as.dropout, x, rig->state);
    default:
        assert_int_equal(c->op, BC_OP_TRANSPOSE);
        return bc_emit_transpose(program, c->as.matrices, x);
    }
}

/* Logits at which every exponential is exactly 1 or 0. Each row has `winners` of the first kind. */
static void fill_with_sure_logits(bc_rig *rig, bc_tensor *logits, int64_t columns, int winners) {
    float *values = bc_rig_bytes(rig, logits);
    for (int64_t i = 0; i < logits->count; i++)
        values[i] = (i + 7 * (i / columns)) % columns < winners ? 3.0f : -1021.0f;
}

/* Returns the program's last forward output. */
static bc_tensor *run_layer(const subject *s, trial t) {
    bc_rig *rig = s->rig;
    bc_rig_open(rig, s->target, t.name, s->seed);
    rig->exact = t.exact;
    bc_tensor *x = bc_rig_random(rig, t.numbers, spread_of(s), bc_case_input_count(s->op_case));
    x->needs_gradient = t.backward;
    if (t.with_nan)
        bc_element_set(x->type, bc_rig_bytes(rig, x), 0, NAN);
    for (int64_t i = 0; t.all_minus_infinity && i < x->count; i++)
        bc_element_set(x->type, bc_rig_bytes(rig, x), i, -INFINITY);
    if (t.exact && s->op_case->op == BC_OP_SOFTMAX)
        fill_with_sure_logits(rig, x, s->op_case->as.matrices.columns, 4);

    bc_tensor *y = emit_layer(rig, s->op_case, t, t.before ? bc_emit_activation(&rig->program, *t.before, x) : x);
    if (t.after)
        y = bc_emit_activation(&rig->program, *t.after, y);
    if (t.into_f32)
        y->type = BC_F32;
    if (t.backward) {
        y->gradient = bc_rig_random(rig, t.numbers, 3, y->count);
        bc_differentiate(&rig->program);
    }
    bc_error err;
    int unfused = rig->program.op_count;
    assert_ok(bc_fuse(&rig->program, s->target->backend, &err), &err);
    if (t.before || t.after)
        assert_int_equal(rig->program.op_count, unfused - 1);
    bc_rig_check(rig);
    return y;
}

/* The cases take turns with the activations other than ReLU. */
static const bc_activation *other_activation(uint32_t turn) {
    static const bc_activation others[] = {
        {.kind = BC_TANH},    {.kind = BC_GELU},         {.kind = BC_RECTIFIER, .slope = 0.25f, .ceiling = 3},
        {.kind = BC_SIGMOID}, {.kind = BC_HARD_SWISH},   {.kind = BC_ELU},
        {.kind = BC_SILU},    {.kind = BC_HARD_SIGMOID},
    };
    return &others[turn % BC_COUNT(others)];
}

static void try_epilogues(const subject *s) {
    const bc_activation *other = other_activation(s->seed);
    bool is_conv = s->op_case->op == BC_OP_CONV;
    run_layer(s, (trial){"ReLU before", BC_WHOLE, .backward = true, .without_bias = true, .before = &relu});
    if (is_conv)
        run_layer(s, (trial){"ReLU after, and a NaN", BC_WHOLE, .with_nan = true, .after = &relu});
    if (s->op_case->exact)
        return;
    run_layer(s, (trial){"another activation before", BC_REAL, .backward = true, .before = other});
    if (is_conv)
        run_layer(s, (trial){"another activation after", BC_REAL, .after = other});
}

static void try_bytes(const subject *s) {
    bc_rig_open(s->rig, s->target, "bytes", s->seed);
    bc_tensor *x = bc_rig_input(s->rig, BC_U8, s->op_case->count);
    uint8_t *bytes = bc_rig_bytes(s->rig, x);
    for (int64_t i = 0; i < x->count; i++)
        bytes[i] = (uint8_t)(256 * bc_rig_uniform(s->rig));
    bc_emit_rescale(&s->rig->program, s->op_case->as.rescale, x);
    bc_rig_check(s->rig);
}

/* The number dropped is binomial; four standard deviations are allowed. */
static void try_dropout_rate(const subject *s) {
    const bc_tensor *y = run_layer(s, (trial){.name = "rate", .numbers = BC_REAL});
    const float *values = bc_rig_bytes(s->rig, y);
    double dropped = 0, rate = s->op_case->as.dropout.rate, count = (double)y->count;
    for (int64_t i = 0; i < y->count; i++)
        dropped += values[i] == 0;
    assert_near(dropped, rate * count, 4 * sqrt(count * rate * (1 - rate)));
}

static void try_layer(const subject *s) {
    bc_op_id op = s->op_case->op;
    run_layer(s, (trial){"whole numbers", BC_WHOLE, .exact = bc_case_is_exact(s->op_case), .backward = true});
    if (op == BC_OP_CONV && s->target->type != BC_F32)
        run_layer(s, (trial){"into f32", BC_WHOLE, .exact = true, .into_f32 = true});
    if (op == BC_OP_CONV || op == BC_OP_MAX_POOL || op == BC_OP_AVERAGE_POOL)
        try_epilogues(s);
    if (s->op_case->exact)
        return;
    run_layer(s, (trial){"real numbers", BC_REAL, .backward = true, .without_bias = s->seed % 2});
    if (s->target->type == BC_F32) /* this tries the reference alone, and 16-bit numbers would land on corners */
        bc_rig_check_gradients(s->rig);
    if (op != BC_OP_CONV)
        run_layer(s, (trial){"a NaN", BC_REAL, .with_nan = true});
    if (op == BC_OP_MAX_POOL)
        run_layer(s, (trial){"padding never wins", BC_WHOLE, .backward = true, .all_minus_infinity = true});
    if (op == BC_OP_RESCALE)
        try_bytes(s);
    if (op == BC_OP_DROPOUT)
        try_dropout_rate(s);
}

static bc_tensor *class_numbers(bc_rig *rig, bc_loss loss) {
    bc_tensor *targets = bc_rig_input(rig, BC_I32, loss.rows);
    int32_t *classes = bc_rig_bytes(rig, targets);
    for (int i = 0; i < loss.rows; i++)
        classes[i] = (int32_t)(loss.columns * bc_rig_uniform(rig));
    return targets;
}

static bc_tensor *positive(bc_rig *rig, bc_tensor *tensor) {
    float *values = bc_rig_bytes(rig, tensor);
    for (int64_t i = 0; i < tensor->count; i++)
        values[i] = fabsf(values[i]);
    return tensor;
}

/* Whole ones tie with each other and with the outputs. Categorical rows need not add up to 1. */
static bc_tensor *dense_targets(bc_rig *rig, bc_loss loss, bc_numbers numbers) {
    return positive(rig, bc_rig_random(rig, numbers, 1, (int64_t)loss.rows * loss.columns));
}

static void run_loss(const subject *s, trial t, bool classes) {
    bc_rig *rig = s->rig;
    bc_loss loss = s->op_case->as.loss;
    bc_rig_open(rig, s->target, t.name, s->seed);
    bc_tensor *outputs = bc_rig_random(rig, t.numbers, spread_of(s), (int64_t)loss.rows * loss.columns);
    outputs->needs_gradient = t.backward;
    rig->exact = t.exact;
    if (t.exact && loss.kind == BC_LOSS_CATEGORICAL)
        fill_with_sure_logits(rig, outputs, loss.columns, 1);
    bc_tensor *targets = classes ? class_numbers(rig, loss) : dense_targets(rig, loss, t.numbers);
    bc_emit_loss(&rig->program, loss, outputs, targets, rig->totals);
    bc_rig_check(rig);
    if (t.backward && t.numbers == BC_REAL)
        bc_rig_check_gradients(rig);
}

static void try_loss(const subject *s) {
    if (s->op_case->exact) {
        bool classes = s->op_case->as.loss.kind == BC_LOSS_CATEGORICAL;
        run_loss(s, (trial){"whole numbers", BC_WHOLE, .exact = true, .backward = true}, classes);
        return;
    }
    run_loss(s, (trial){"dense targets", BC_REAL, .backward = true}, false);
    run_loss(s, (trial){"dense targets and ties", BC_WHOLE, .backward = true}, false);
    run_loss(s, (trial){"dense targets, no gradient", BC_REAL, .backward = false}, false);
    run_loss(s, (trial){"class numbers", BC_REAL, .backward = true}, true);
    run_loss(s, (trial){"class numbers and ties, no gradient", BC_WHOLE, .backward = false}, true);
}

/* Gradients shrink from step to step, so that AMSGrad's maximum comes to matter. */
static void run_updates(const subject *s, const char *name, bool masked, uint32_t earlier_updates) {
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
                    spread_of(s) / (1 + step * step));
        bc_rig_check(rig);
    }
}

void bc_try_case(bc_rig *rig, const bc_target *target, const bc_case *op_case, uint32_t seed) {
    const subject s = {rig, target, op_case, seed};
    if (op_case->op == BC_OP_LOSS) {
        try_loss(&s);
    } else if (op_case->op == BC_OP_UPDATE) {
        run_updates(&s, "first steps", false, 0);
        run_updates(&s, "later steps, with a decay mask", true, 700);
    } else {
        try_layer(&s);
    }
}

/* Where every product is positive, errors that lean one way add up. Operands that were cut down to tf32 rather than
 * rounded would leave the sums short by 2^-10.5 on average, which the slack of a single sum allows. */
void bc_try_rounding(bc_rig *rig, const bc_target *target) {
    const bc_geometry shape = {.n = 64, .h = 1, .w = 1, .c = 256, .filters = 64};
    bc_rig_open(rig, target, "rounding", 1);
    bc_tensor *x = positive(rig, bc_rig_random(rig, BC_REAL, 3, (int64_t)shape.n * shape.c));
    bc_tensor *weights = positive(rig, bc_rig_random(rig, BC_REAL, 0.1, (int64_t)shape.filters * shape.c));
    bc_tensor *y = bc_emit_conv(&rig->program, (bc_conv){bc_case_window(&shape), shape.filters}, x, weights, NULL);
    bc_rig_check(rig);
    const float *got = bc_rig_bytes(rig, y);
    const bc_expected *wanted = rig->mirrors[y - rig->program.tensors].wanted;
    double error = 0;
    for (int64_t i = 0; i < y->count; i++)
        error += got[i] / wanted[i].value - 1;
    assert_near(error / (double)y->count, 0, 0x1p-14);
}

static void emit_network(bc_rig *rig) {
    static const bc_case layers[] = {
        {.op = BC_OP_RESCALE, .as.rescale = {0.5f, 0.1f}},
        {.op = BC_OP_CONV, .shape = {.n = 6, .h = 12, .w = 12, .c = 3, .filters = 16, .size = {3}, .same = true}},
        {.op = BC_OP_ACTIVATION, .as.activation = {.kind = BC_RELU}},
        {.op = BC_OP_MAX_POOL, .shape = {.n = 6, .h = 12, .w = 12, .c = 16, .size = {2}, .stride = {2}}},
        {.op = BC_OP_CONV, .shape = {.n = 6, .h = 6, .w = 6, .c = 16, .filters = 20, .size = {3}, .same = true}},
        {.op = BC_OP_ACTIVATION, .as.activation = {.kind = BC_GELU}},
        {.op = BC_OP_DROPOUT, .as.dropout = {{1, 2}, 6, 720, 0.25f}},
        {.op = BC_OP_CONV, .shape = {.n = 6, .h = 1, .w = 1, .c = 720, .filters = 10}},
    };
    const bc_loss loss = {.kind = BC_LOSS_CATEGORICAL, .rows = 6, .columns = 10};
    bc_tensor *x = bc_rig_random(rig, BC_REAL, 2, bc_case_input_count(&layers[1]));
    for (int i = 0; i < BC_COUNT(layers); i++)
        x = emit_layer(rig, &layers[i], (trial){.numbers = BC_REAL}, x);
    bc_emit_loss(&rig->program, loss, x, class_numbers(rig, loss), rig->totals);
    bc_differentiate(&rig->program);
    bc_emit_advance(&rig->program, loss.rows, rig->state);
}

/* Runs the whole program from the bytes in `start`, and expects those in `end`. */
static void replay(bc_rig *rig, bc_backend *backend, int64_t arena_bytes, const void *start, const void *end,
                   int64_t bytes) {
    enum { RUNS = 2 };
    bc_error err;
    bc_address regions[BC_REGION_COUNT] = {0};
    void *executable = NULL, *got = bc_rig_alloc(rig, bytes, 1);
    assert_ok(backend->allocate(backend, arena_bytes, &regions[BC_IN_ARENA], &err), &err);
    assert_ok(backend->allocate(backend, bytes, &regions[BC_IN_STATE], &err), &err);
    assert_ok(bc_compile(&rig->program, backend, regions, &executable, &err), &err);
    for (int run = 0; run < RUNS; run++) {
        assert_ok(backend->write(backend, regions[BC_IN_STATE], start, bytes, &err), &err);
        assert_ok(backend->run(backend, executable, &err), &err);
        assert_ok(backend->read(backend, got, regions[BC_IN_STATE], bytes, &err), &err);
        if (memcmp(got, end, (size_t)bytes) != 0)
            fail_msg("the whole step differs from its ops run one by one (%s)", backend->description);
    }
    backend->discard(backend, executable);
    backend->release(backend, regions[BC_IN_STATE]);
    backend->release(backend, regions[BC_IN_ARENA]);
}

/* Lays the tensors that outlive the step side by side, and returns a copy of what their mirrors hold. */
static void *gather_state(bc_rig *rig, int64_t *bytes) {
    bc_tensor *first = rig->program.tensors, *end = first + rig->program.tensor_count;
    *bytes = 0;
    for (bc_tensor *tensor = first; tensor < end; tensor++)
        if (tensor->region == BC_IN_STATE) {
            tensor->offset = *bytes;
            *bytes += bc_round_up(bc_tensor_bytes(tensor), BC_ALIGNMENT);
        }
    uint8_t *state = bc_rig_alloc(rig, *bytes, 1);
    for (bc_tensor *tensor = first; tensor < end; tensor++)
        if (tensor->region == BC_IN_STATE)
            memcpy(state + tensor->offset, bc_rig_bytes(rig, tensor), (size_t)bc_tensor_bytes(tensor));
    return state;
}

/* In one arena, where tensors share bytes, a missing barrier or dependency shows as other bits. */
void bc_try_whole_step(bc_rig *rig, const bc_target *target) {
    bc_error err;
    int64_t bytes = 0, arena_bytes = 0;
    bc_rig_open(rig, target, "whole step", 1);
    emit_network(rig);
    assert_ok(bc_fuse(&rig->program, target->backend, &err), &err);
    const void *start = gather_state(rig, &bytes);
    bc_rig_check(rig);
    const void *end = gather_state(rig, &bytes);
    assert_ok(bc_plan_memory(&rig->program, &arena_bytes, &err), &err);
    replay(rig, target->backend, arena_bytes, start, end, bytes);
    for (int i = 0; i < BC_MAX_PEERS; i++)
        if (target->peers[i])
            replay(rig, target->peers[i], arena_bytes, start, end, bytes);
}
