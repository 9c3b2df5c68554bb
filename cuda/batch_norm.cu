/* Batch normalization of x[rows][channels]. Some kernels run in place, so no pointer here is `restrict`.
 *
 * Every kernel moves aligned packs of 16 bytes, whatever the number of channels. A pack may then straddle rows, but a
 * thread that steps by a common multiple of the pack and the row meets the same channels in the same places each time,
 * and so keeps their coefficients or their sums in registers. */
#include "elements.cuh"
#include "families/batch_norm.h"
#include "reduce.cuh"

/* The channels of the pack at element `index`. */
template <int WIDTH> struct Channels {
    uint32_t first, count;

    BC_DEVICE Channels(uint32_t index, const bc_divisor &channels)
        : first(peel(index, channels)), count(channels.value) {
    }

    /* Their values, from an array with one per channel. */
    template <class T> BC_DEVICE Pack<float, WIDTH> load(const T *values) const {
        if (count % WIDTH == 0)
            return whole<WIDTH>().load(values + first);
        Pack<float, WIDTH> pack;
        uint32_t channel = first;
#pragma unroll
        for (float &value : pack.at) {
            value = float(values[channel]);
            channel = channel + 1 == count ? 0 : channel + 1;
        }
        return pack;
    }

    BC_DEVICE Pack<float, WIDTH> load_or(uint64_t address, float absent) const {
        if (address)
            return load(global(address));
        Pack<float, WIDTH> pack;
#pragma unroll
        for (float &value : pack.at)
            value = absent;
        return pack;
    }
};

template <int WIDTH> struct Maps {
    bc_channel_map at[WIDTH];

    BC_DEVICE Maps(const bc_channel_maps &maps, uint32_t index) {
        Channels<WIDTH> channels(index, maps.channels);
        Pack<float, WIDTH> mean = channels.load_or(maps.mean, 0.0f), variance = channels.load(global(maps.variance));
        Pack<float, WIDTH> gamma = channels.load_or(maps.gamma, 1.0f), beta = channels.load_or(maps.beta, 0.0f);
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            at[i] = bc_map_channel(&maps.norm, mean.at[i], variance.at[i], gamma.at[i], beta.at[i]);
    }

    BC_DEVICE void apply(Pack<float, WIDTH> &values) const {
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            values.at[i] = (values.at[i] - at[i].centre) * at[i].scale + at[i].shift;
    }
};

/* Calls `action(index, live)` for each of this thread's packs. All threads take all turns, so lanes may exchange. */
template <int WIDTH, class Action> BC_DEVICE void sweep(const bc_sweep &sweep, Action action) {
    uint32_t first = WIDTH * thread_in_grid();
#pragma unroll 1
    for (uint32_t start = 0; start < sweep.count; start += sweep.stride)
        action(start + first, first < min(sweep.stride, sweep.count - start));
}

BC_DEVICE void update_running(const bc_normalize_args &args) {
    const bc_channel_maps &maps = args.maps;
#pragma unroll 1
    for (uint32_t c = thread_in_grid(); c < maps.channels.value; c += gridDim.x * BC_BLOCK_THREADS) {
        float &mean = global(args.running_mean)[c], &variance = global(args.running_variance)[c];
        mean = bc_running_average(&maps.norm, mean, global(maps.mean)[c]);
        variance = bc_running_average(&maps.norm, variance, global(maps.variance)[c]);
    }
}

/* Math:    y = epilogue((x - mean) * gamma / deviation + beta), and the running statistics move towards the batch's.
 * Mapping: a thread owns a few packs of the same channels. The first threads also own a running statistic each.
 * Limit:   memory bandwidth.
 * Needs:   nothing. x may be bytes or any floats, whatever y is. */
template <int WIDTH> BC_DEVICE void normalize(const bc_normalize_args &args) {
    if (args.running_mean)
        update_running(args);
    const Maps<WIDTH> maps(args.maps, WIDTH * thread_in_grid());
    sweep<WIDTH>(args.sweep, [&](uint32_t index, bool live) {
        uint32_t signs = 0;
        if (live) {
            Span<WIDTH> span = {args.sweep.count - index, true};
            Pack<float, WIDTH> values;
            if (args.x_type == BC_U8)
                values = span.load(global<uint8_t>(args.x) + index);
            else if (args.x_type == BC_F32)
                values = span.load(global(args.x) + index);
            else
                with_float_type<8>(args.x_type,
                                   [&](auto type) { values = span.load(global<decltype(type)>(args.x) + index); });
            maps.apply(values);
            values = AnyDestination{args.result}.finish<FUSES_BOTH>(index, span, values);
            if (args.new_mask)
                signs = positive_bits(values, span);
        }
        if (args.new_mask)
            store_mask<WIDTH>(args.new_mask, index, live, signs);
    });
}

/* Math:    dx = epilogue(dy * terms[DY] + (x - mean) * terms[X] + terms[CONSTANT]).
 * Mapping: a thread owns a few packs of the same channels.
 * Limit:   memory bandwidth: two tensors read and one written.
 * Needs:   the terms, from merge_sums. */
template <int WIDTH> BC_DEVICE void norm_gradient(const bc_norm_gradient_args &args) {
    const Channels<WIDTH> channels(WIDTH * thread_in_grid(), args.channels);
    const Pack<float, WIDTH> mean = channels.load(global(args.mean));
    const Pack<float, WIDTH> of_dy = channels.load(global(args.terms) + size_t(BC_TERM_DY) * channels.count);
    const Pack<float, WIDTH> of_x = channels.load(global(args.terms) + size_t(BC_TERM_X) * channels.count);
    const Pack<float, WIDTH> constant = channels.load(global(args.terms) + size_t(BC_TERM_CONSTANT) * channels.count);
    sweep<WIDTH>(args.sweep, [&](uint32_t index, bool live) {
        if (!live)
            return;
        Span<WIDTH> span = {args.sweep.count - index, true};
        Pack<float, WIDTH> dy, x, dx;
        with_float_type<WIDTH>(args.result.type, [&](auto type) {
            dy = span.load(global<decltype(type)>(args.dy) + index);
            x = span.load(global<decltype(type)>(args.x) + index);
        });
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            dx.at[i] = dy.at[i] * of_dy.at[i] + ((x.at[i] - mean.at[i]) * of_x.at[i] + constant.at[i]);
        AnyDestination{args.result}.finish<FUSES_DERIVATIVE>(index, span, dx);
    });
}

template <int WIDTH> struct Sums { Pack<float, WIDTH> sum, products; };

/* One pack's columns within one part of the lines, and the threads that share them. */
template <int WIDTH> struct Columns {
    const bc_channel_sums_args &args;
    Sharers sharers;
    uint32_t first, pitch;         /* in a line: their place, and its length */
    uint32_t first_line, end_line; /* of the part's whole lines */
    uint32_t leftover;             /* elements from theirs on, in the rows after those */

    BC_DEVICE explicit Columns(const bc_channel_sums_args &args) : args(args), sharers(args.sharers) {
        first = WIDTH * sharers.result;
        pitch = args.line_rows * args.channels.value;
        first_line = blockIdx.y * args.part_lines;
        end_line = min(first_line + args.part_lines, args.whole_lines);
        uint32_t tail = args.rows * args.channels.value - args.whole_lines * pitch;
        leftover = blockIdx.y + 1 == gridDim.y && first < tail ? tail - first : 0;
    }

    /* With d = x - centre: the sums of dy and of dy * d if WEIGHTED, and else those of d and of d * d. */
    template <bool WEIGHTED, class T> BC_DEVICE void add_up(const Pack<float, WIDTH> &centre, Sums<WIDTH> &sums) const {
        auto add = [&](uint32_t index, Span<WIDTH> span) {
            Pack<float, WIDTH> d = span.load(global<T>(args.x) + index);
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                d.at[i] = i < span.length ? d.at[i] - centre.at[i] : 0.0f;
            Pack<float, WIDTH> weights = WEIGHTED ? span.load(global<T>(args.dy) + index) : d;
            add_to(sums.sum, weights);
            add_product(sums.products, weights, d);
        };
        if (first >= pitch)
            return;
#pragma unroll 4
        for (uint32_t line = first_line + sharers.slice; line < end_line; line += sharers.count)
            add(line * pitch + first, whole<WIDTH>());
        if (leftover > 0 && sharers.slice == 0)
            add(end_line * pitch + first, {leftover, true});
    }

    /* Adds the threads' sums. Each row of a line counts as a part of its own in partials[part][FIELDS][channels], and
     * `store(i, fields)` is given the place of column i's first field there. */
    template <int FIELDS, class Store> BC_DEVICE void finish(Sums<WIDTH> &sums, Store store) const {
        sharers.reduce(sums, [](Sums<WIDTH> &earlier, const Sums<WIDTH> &later) {
            add_to(earlier.sum, later.sum);
            add_to(earlier.products, later.products);
        });
        if (sharers.slice != 0)
            return;
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            uint32_t row = first + i, channel = peel(row, args.channels);
            size_t part = blockIdx.y * args.line_rows + row;
            if (first + i < pitch)
                store(i, global(args.partials) + part * FIELDS * args.channels.value + channel);
        }
    }
};

/* Math:    the count, mean and centred squares of each channel in each part of the rows. They are summed about the
 *          mean of four rows from across the part, so that a large mean cancels before anything is squared.
 * Mapping: a block owns up to 16 packs of columns in one part. Its threads take the lines in turn.
 * Limit:   memory bandwidth.
 * Needs:   merge_moments afterwards. */
template <int WIDTH> BC_DEVICE void part_moments(const bc_channel_sums_args &args) {
    const Columns<WIDTH> columns(args);
    const Channels<WIDTH> channels(columns.first, args.channels);
    uint32_t first_row = columns.first_line * args.line_rows;
    uint32_t spacing = (min(args.part_lines * args.line_rows, args.rows - first_row) - 1) / 3;
    Pack<float, WIDTH> centre = {};
    Sums<WIDTH> sums = {};
    with_float_type<WIDTH>(args.type, [&](auto type) {
        using T = decltype(type);
        Pack<float, WIDTH> rows[4];
#pragma unroll
        for (int k = 0; k < 4; k++)
            rows[k] = channels.load(global<T>(args.x) + (first_row + k * spacing) * channels.count);
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            centre.at[i] = 0.25f * ((rows[0].at[i] + rows[1].at[i]) + (rows[2].at[i] + rows[3].at[i]));
        columns.template add_up<false, T>(centre, sums);
    });
    columns.template finish<BC_PART_FIELDS>(sums, [&](int i, float *fields) {
        uint32_t count = columns.end_line - columns.first_line + (i < columns.leftover);
        bc_moments moments = bc_moments_about(centre.at[i], float(count), sums.sum.at[i], sums.products.at[i]);
        fields[size_t(BC_PART_COUNT) * channels.count] = moments.count;
        fields[size_t(BC_PART_MEAN) * channels.count] = moments.mean;
        fields[size_t(BC_PART_SQUARES) * channels.count] = moments.squares;
    });
}

/* Math:    the sums of dy and of dy * (x - mean), for each channel in each part of the rows.
 * Mapping: as in part_moments.
 * Limit:   memory bandwidth: two tensors read.
 * Needs:   merge_sums afterwards. */
template <int WIDTH> BC_DEVICE void part_sums(const bc_channel_sums_args &args) {
    const Columns<WIDTH> columns(args);
    const Pack<float, WIDTH> mean = Channels<WIDTH>(columns.first, args.channels).load(global(args.mean));
    Sums<WIDTH> sums = {};
    with_float_type<WIDTH>(args.type, [&](auto type) { columns.template add_up<true, decltype(type)>(mean, sums); });
    columns.template finish<2>(sums, [&](int i, float *fields) {
        fields[0] = sums.sum.at[i];
        fields[args.channels.value] = sums.products.at[i];
    });
}

/* Math:    each channel's mean and biased variance, from the moments of its parts. Their means are taken relative to
 *          the first, so that a large one is rounded once, not at every merge.
 * Mapping: neighbouring threads take neighbouring channels, and several share a channel's parts.
 * Limit:   latency: the parts are few, and mostly still in L2.
 * Needs:   a first part that is not empty. */
BC_DEVICE void merge_moments(const bc_merge_moments_args &args) {
    Sharers sharers(args.sharers);
    uint32_t channel = sharers.result;
    auto field = [&](size_t part, int which) {
        return global(args.partials)[(part * BC_PART_FIELDS + which) * args.channels + channel];
    };
    bc_moments moments = {};
    float origin = 0.0f;
    if (channel < args.channels) {
        origin = field(0, BC_PART_MEAN);
#pragma unroll 4
        for (uint32_t part = sharers.slice; part < args.parts; part += sharers.count)
            bc_absorb_moments(&moments, {field(part, BC_PART_COUNT), field(part, BC_PART_MEAN) - origin,
                                         field(part, BC_PART_SQUARES)});
    }
    sharers.reduce(moments, [](bc_moments &earlier, const bc_moments &later) { bc_absorb_moments(&earlier, later); });
    if (channel >= args.channels || sharers.slice != 0)
        return;
    global(args.mean)[channel] = origin + moments.mean;
    global(args.variance)[channel] = moments.squares / moments.count;
}

/* Math:    dgamma, dbeta and the terms of dx, from the sums of a channel's parts.
 * Mapping: as in merge_moments.
 * Limit:   latency.
 * Needs:   nothing. */
BC_DEVICE void merge_sums(const bc_merge_sums_args &args) {
    Sharers sharers(args.sharers);
    uint32_t channel = sharers.result;
    size_t channels = args.norm.channels;
    float2 sums = {};
    if (channel < channels) {
#pragma unroll 4
        for (uint32_t part = sharers.slice; part < args.parts; part += sharers.count) {
            const float *fields = global(args.partials) + 2 * part * channels + channel;
            sums = {sums.x + fields[0], sums.y + fields[channels]};
        }
    }
    sharers.reduce(sums, [](float2 &earlier, const float2 &later) {
        earlier = {earlier.x + later.x, earlier.y + later.y};
    });
    if (channel >= channels || sharers.slice != 0)
        return;
    bc_channel_gradient gradient = bc_differentiate_channel(
        &args.norm, global(args.variance)[channel], args.gamma ? global(args.gamma)[channel] : 1.0f, sums.x, sums.y);
    if (args.dgamma)
        global(args.dgamma)[channel] = gradient.dgamma;
    if (args.dbeta)
        global(args.dbeta)[channel] = gradient.dbeta;
#pragma unroll
    for (int term = 0; term < BC_TERM_COUNT; term++)
        if (args.terms)
            global(args.terms)[term * channels + channel] = gradient.terms[term];
}

/* Math:    weights * gamma / deviation, and the normalized bias.
 * Mapping: a thread owns one weight, and the first ones a bias as well.
 * Limit:   arithmetic, since each thread takes a root; but it runs once for all the steps of a pass.
 * Needs:   nothing. */
BC_DEVICE void fold(const bc_fold_args &args) {
    uint32_t index = thread_in_grid();
    if (index >= args.count)
        return;
    const bc_channel_maps &maps = args.maps;
    auto map_of = [&](uint32_t c) {
        return bc_map_channel(&maps.norm, global(maps.mean)[c], global(maps.variance)[c],
                              maps.gamma ? global(maps.gamma)[c] : 1.0f, maps.beta ? global(maps.beta)[c] : 0.0f);
    };
    uint32_t run = bc_quotient(index, args.run);
    float weight = global(args.weights)[index] * map_of(peel(run, maps.channels)).scale;
    with_float_type<1>(args.type, [&](auto type) { global<decltype(type)>(args.new_weights)[index] = weight; });
    if (index >= maps.channels.value)
        return;
    const bc_channel_map map = map_of(index);
    global(args.new_bias)[index] = ((args.bias ? global(args.bias)[index] : 0.0f) - map.centre) * map.scale + map.shift;
}

BC_BATCH_NORM_KERNELS(BC_DEFINE_KERNEL)
