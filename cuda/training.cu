/* The ends of a step: softmax, the losses, and the update of the weights. */
#include "families/training.h"
#include "reduce.cuh"

/* A team's row of a matrix. Past the last row it is empty, so that all threads can still reduce together. */
struct Row {
    uint32_t number, start, length;
    uint32_t member, team;

    /* The `batch`-th group of as many rows as a block has teams. */
    BC_DEVICE Row(uint32_t batch, uint32_t rows, uint32_t columns, uint32_t team_size) : team(team_size) {
        uint32_t shift = 31 - __clz(team);
        number = batch * (BC_BLOCK_THREADS >> shift) + (threadIdx.x >> shift);
        start = number * columns;
        length = number < rows ? columns : 0;
        member = threadIdx.x & (team - 1);
    }

    template <class Action> BC_DEVICE void for_my_columns(Action action) const {
#pragma unroll 2
        for (uint32_t column = member; column < length; column += team)
            action(column);
    }
};

/* The first of the largest values in a row. A NaN is passed over here, and comes out in the exponentials. */
struct Peak {
    float value;
    uint32_t column;

    BC_DEVICE Peak operator()(Peak a, Peak b) const {
        return b.value > a.value || (b.value == a.value && b.column < a.column) ? b : a;
    }
};

BC_DEVICE Peak find_peak(const Row &row, const float *matrix) {
    Peak peak = {-INFINITY, UINT32_MAX}, higher = {};
    row.for_my_columns([&](uint32_t column) { peak = higher(peak, {matrix[row.start + column], column}); });
    return team_reduce(peak, row.team, higher);
}

template <class Term> BC_DEVICE float row_sum(const Row &row, Term term) {
    float sum = 0.0f;
    row.for_my_columns([&](uint32_t column) { sum += term(column); });
    return team_reduce(sum, row.team, Add());
}

/* Math:    y = exp(x - max) / sum(exp(x - max)) along each row.
 * Mapping: a team owns a row: one thread where rows are short, up to a whole block where they are long.
 * Limit:   memory bandwidth; the second and third readings of a row come from the caches.
 * Needs:   nothing. */
BC_DEVICE void softmax(const bc_softmax_args &args) {
    Row row(blockIdx.x, args.rows, args.columns, args.team);
    const float *x = global(args.from);
    float largest = find_peak(row, x).value;
    auto exponential = [&](uint32_t column) { return expf(x[row.start + column] - largest); };
    float scale = 1.0f / row_sum(row, exponential);
    row.for_my_columns([&](uint32_t column) { global(args.to)[row.start + column] = exponential(column) * scale; });
}

/* Math:    dx = y * (dy - sum(dy * y)) along each row.
 * Mapping: as softmax.
 * Limit:   memory bandwidth.
 * Needs:   nothing. */
BC_DEVICE void softmax_gradient(const bc_softmax_args &args) {
    Row row(blockIdx.x, args.rows, args.columns, args.team);
    const float *dy = global(args.from) + row.start, *y = global(args.probabilities) + row.start;
    float *dx = global(args.to) + row.start;
    float mean = row_sum(row, [&](uint32_t column) { return dy[column] * y[column]; });
    row.for_my_columns([&](uint32_t column) { dx[column] = y[column] * (dy[column] - mean); });
}

BC_DEVICE bc_loss_sums operator+(bc_loss_sums a, bc_loss_sums b) {
    return {a.loss + b.loss, a.correct + b.correct};
}

/* Adds the block's sums to the totals if they are the whole batch's, and otherwise leaves them for finish_loss. */
BC_DEVICE void report_loss(const bc_loss_args &args, bc_loss_sums mine) {
    bc_loss_sums sums = team_reduce(mine, BC_BLOCK_THREADS, Add());
    if (threadIdx.x != 0)
        return;
    if (gridDim.x > 1) {
        global<bc_loss_sums>(args.partials)[blockIdx.x] = sums;
        return;
    }
    double terms_per_row = args.loss.kind == BC_LOSS_CATEGORICAL ? 1 : args.loss.columns;
    bc_loss_totals *totals = global<bc_loss_totals>(args.totals);
    totals->loss += sums.loss / terms_per_row;
    totals->correct += sums.correct / terms_per_row;
    totals->rows += args.loss.rows;
}

/* One row's part of the loss, the same in every member of its team. Stores the row's gradient. */
BC_DEVICE bc_loss_sums categorical_row(const bc_loss_args &args, const Row &row) {
    const float *logits = global(args.outputs) + row.start, *targets = global(args.targets);
    Peak peak = find_peak(row, global(args.outputs));
    uint32_t label = 0;
    if (!args.classes)
        label = find_peak(row, targets).column;
    else if (row.length > 0)
        label = global<uint32_t>(args.targets)[row.number];
    auto target = [&](uint32_t column) {
        return bc_smooth_label(&args.loss, args.classes ? float(column == label) : targets[row.start + column]);
    };

    struct Sums {
        float exponentials, targets, shortfall;
    } sums = {};
    auto add = [](Sums a, Sums b) {
        return Sums{a.exponentials + b.exponentials, a.targets + b.targets, a.shortfall + b.shortfall};
    };
    row.for_my_columns([&](uint32_t column) {
        float below_peak = peak.value - logits[column], t = target(column);
        sums = add(sums, {expf(-below_peak), t, t * below_peak});
    });
    sums = team_reduce(sums, row.team, add);

    float scale = sums.targets / sums.exponentials, per_row = 1.0f / float(args.loss.rows);
    if (args.gradient)
        row.for_my_columns([&](uint32_t column) {
            float slope = scale * expf(logits[column] - peak.value) - target(column);
            global(args.gradient)[row.start + column] = slope * per_row;
        });
    return {sums.targets * logf(sums.exponentials) + sums.shortfall, peak.column == label ? 1.0 : 0.0};
}

/* Math:    loss = sum(t) log(sum(exp(z - max))) + sum(t (max - z)); gradient = (sum(t) softmax(z) - t) / rows.
 * Mapping: a team owns a row, and blocks take batches of rows in turn. An ordinary batch is one block.
 * Limit:   latency, or with many classes memory bandwidth.
 * Needs:   finish_loss after it, if there are several blocks. */
BC_DEVICE void categorical_loss(const bc_loss_args &args) {
    uint32_t rows = args.loss.rows, teams = BC_BLOCK_THREADS >> (31 - __clz(args.team));
    bc_loss_sums mine = {};
    for (uint32_t batch = blockIdx.x; batch * teams < rows; batch += gridDim.x) {
        Row row(batch, rows, args.loss.columns, args.team);
        bc_loss_sums of_row = categorical_row(args, row);
        if (row.member == 0 && row.length > 0)
            mine = mine + of_row;
    }
    report_loss(args, mine);
}

/* Math:    bc_element_loss of every element, and its slope over the number of elements.
 * Mapping: rows do not matter to these losses, so threads stride over the flat tensor.
 * Limit:   latency, or on images memory bandwidth.
 * Needs:   finish_loss after it, if there are several blocks. */
BC_DEVICE void element_loss(const bc_loss_args &args) {
    uint32_t count = args.loss.rows * args.loss.columns;
    float per_element = 1.0f / float(count);
    bc_loss_sums mine = {};
    for (uint32_t index = thread_in_grid(); index < count; index += gridDim.x * BC_BLOCK_THREADS) {
        uint32_t row = index, column = peel(row, args.columns);
        float target =
            args.classes ? float(global<uint32_t>(args.targets)[row] == column) : global(args.targets)[index];
        bc_element_result result = bc_element_loss(&args.loss, global(args.outputs)[index], target);
        if (args.gradient)
            global(args.gradient)[index] = result.slope * per_element;
        mine = mine + bc_loss_sums{result.loss, result.correct};
    }
    report_loss(args, mine);
}

template <class T> BC_DEVICE T my_part_of(const T *partials, uint32_t count) {
    T sum = {};
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < count; i += BC_BLOCK_THREADS)
        sum = sum + partials[i];
    return sum;
}

/* Math:    totals += the sums that a loss kernel's blocks left.
 * Mapping: threads take the sums in turn.
 * Limit:   latency.
 * Needs:   one block. */
BC_DEVICE void finish_loss(const bc_loss_args &args) {
    report_loss(args, my_part_of(global<bc_loss_sums>(args.partials), args.blocks));
}

BC_DEVICE void report_norm(const bc_norm_args &args, double mine) {
    double sum = team_reduce(mine, BC_BLOCK_THREADS, Add());
    if (threadIdx.x != 0)
        return;
    if (gridDim.x > 1)
        global<double>(args.partials)[blockIdx.x] = sum;
    else
        *global(args.to) = float(sum);
}

/* Math:    the sum of x squared.
 * Mapping: threads stride over the tensor four elements at a time. Indices are 64-bit: it holds all the gradients.
 * Limit:   memory bandwidth.
 * Needs:   finish_norm after it, if there are several blocks. */
BC_DEVICE void squared_norm(const bc_norm_args &args) {
    double mine = 0.0;
    for (uint64_t index = 4 * thread_in_grid(); index < args.count; index += 4 * gridDim.x * BC_BLOCK_THREADS) {
        Span<4> span = {uint32_t(bc_min(args.count - index, 4)), true};
        Quad x = span.load(global(args.from) + index);
        mine += (x.at[0] * x.at[0] + x.at[1] * x.at[1]) + (x.at[2] * x.at[2] + x.at[3] * x.at[3]);
    }
    report_norm(args, mine);
}

/* Math:    the sum of what squared_norm's blocks left.
 * Mapping: threads take the sums in turn.
 * Limit:   latency.
 * Needs:   one block. */
BC_DEVICE void finish_norm(const bc_norm_args &args) {
    report_norm(args, my_part_of(global<double>(args.partials), args.blocks));
}

/* Math:    bc_update_weight, for every weight of the model.
 * Mapping: a thread owns four neighbouring weights and their slots. One thread per block works out the step's factors,
 *          while the others' loads are under way.
 * Limit:   memory bandwidth: Adam moves 28 bytes a weight.
 * Needs:   a count that is a multiple of BC_WEIGHT_CHUNK. */
BC_DEVICE void update(const bc_update_args &args) {
    const bc_optimizer &optimizer = args.optimizer;
    uint64_t index = 4 * (uint64_t(blockIdx.x) * BC_BLOCK_THREADS + threadIdx.x);
    bool real = index < args.count, decays = true;
    Quad gradients = {}, weights = {}, slots[BC_MAX_SLOTS] = {};
    if (real) {
        decays = !args.decays || global<uint8_t>(args.decays)[index / BC_WEIGHT_CHUNK];
        gradients = load_pack<4>(global(args.gradients) + index);
        weights = load_pack<4>(global(args.weights) + index);
#pragma unroll
        for (int s = 0; s < BC_MAX_SLOTS; s++)
            if (s < optimizer.slots)
                slots[s] = load_pack<4>(global(args.slots) + s * args.count + index);
    }

    __shared__ bc_update_factors factors;
    if (threadIdx.x == 0)
        factors = bc_update_factors_for(&optimizer, global<bc_step_state>(args.state),
                                        args.squared_norm ? *global(args.squared_norm) : 0.0f);
    __syncthreads(); /* the factors are there */
    if (!real)
        return;

#pragma unroll
    for (int i = 0; i < 4; i++) {
        bc_weight_state state = {weights.at[i], {slots[0].at[i], slots[1].at[i], slots[2].at[i]}};
        state = bc_update_weight(&optimizer, factors, decays, gradients.at[i], state);
        weights.at[i] = state.weight;
#pragma unroll
        for (int s = 0; s < BC_MAX_SLOTS; s++)
            slots[s].at[i] = state.slot[s];
    }
    store_pack(global(args.weights) + index, weights);
#pragma unroll
    for (int s = 0; s < BC_MAX_SLOTS; s++)
        if (s < optimizer.slots)
            store_pack(global(args.slots) + s * args.count + index, slots[s]);
}

/* Math:    bc_step_advance.
 * Mapping: one thread. It cannot be part of the update, whose other blocks may not have read the state yet.
 * Limit:   latency.
 * Needs:   one block. */
BC_DEVICE void advance(const bc_advance_args &args) {
    if (threadIdx.x == 0)
        bc_step_advance(global<bc_step_state>(args.state), args.samples);
}

BC_TRAINING_KERNELS(BC_DEFINE_KERNEL)
