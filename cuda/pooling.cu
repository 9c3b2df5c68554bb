/* Max and average pooling, and their gradients. A thread works on WIDTH neighbouring channels of one pixel. */
#include "elements.cuh"
#include "families/pooling.h"
#include "reduce.cuh"

/* Which channels of which pixel a flat index into the result stands for. */
struct Position {
    uint32_t n, channel;
    int32_t y, x;

    BC_DEVICE Position(const bc_pool_args &args, uint32_t index, int width) {
        channel = peel(index, args.groups) * width;
        x = peel(index, args.w);
        y = peel(index, args.h);
        n = index;
    }
};

/* A kind of pooling is a running result over part of a window. Zeroed it is empty; it takes one more pixel, or absorbs
 * the result of a later part; and it knows what share of an output's gradient goes back to one tap.
 * Results are updated in place because nvcc 13.0 never finishes a loop that carries a nested struct by value. */
template <int CHANNELS> struct Maximum {
    static constexpr int WIDTH = CHANNELS;

    Pack<float, WIDTH> best;
    Pack<int32_t, WIDTH> winner;
    bool started;

    BC_DEVICE void offer(int channel, float value, int32_t tap) {
        if (!started || bc_beats(value, best.at[channel])) {
            best.at[channel] = value;
            winner.at[channel] = tap;
        }
    }

    BC_DEVICE void take(Pack<float, WIDTH> pixel, int32_t tap) {
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            offer(i, pixel.at[i], tap);
        started = true;
    }

    /* Only the last slices of a window can be empty. */
    BC_DEVICE void absorb(const Maximum &later) {
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            if (later.started)
                offer(i, later.best.at[i], later.winner.at[i]);
    }

    BC_DEVICE void store(const bc_pool_args &args, uint32_t index, Position) const {
        AnyDestination{args.result}.finish<FUSES_NOTHING>(index, whole<WIDTH>(), best);
        if (!args.winners)
            return;
        if (args.wide_winners)
            return store_pack(global<int32_t>(args.winners) + index, winner);
        Pack<uint8_t, WIDTH> narrow;
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            narrow.at[i] = uint8_t(winner.at[i]);
        store_pack(global<uint8_t>(args.winners) + index, narrow);
    }

    template <class Winner>
    static BC_DEVICE Pack<float, WIDTH> where_won(Pack<float, WIDTH> dy, Pack<Winner, WIDTH> winners, int32_t tap) {
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            dy.at[i] = winners.at[i] == tap ? dy.at[i] : 0.0f;
        return dy;
    }

    static BC_DEVICE Pack<float, WIDTH> share(const bc_pool_args &args, const Pack<float, WIDTH> &dy, uint32_t index,
                                              int32_t, int32_t, int32_t tap) {
        if (args.wide_winners)
            return where_won(dy, load_pack<WIDTH>(global<int32_t>(args.winners) + index), tap);
        return where_won(dy, load_pack<WIDTH>(global<uint8_t>(args.winners) + index), tap);
    }
};

template <int CHANNELS> struct Average {
    static constexpr int WIDTH = CHANNELS;

    Pack<float, WIDTH> sum;

    BC_DEVICE void take(Pack<float, WIDTH> pixel, int32_t) {
        add_to(sum, pixel);
    }

    BC_DEVICE void absorb(const Average &later) {
        take(later.sum, 0);
    }

    static BC_DEVICE Pack<float, WIDTH> divided(Pack<float, WIDTH> values, float divisor) {
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            values.at[i] /= divisor;
        return values;
    }

    BC_DEVICE void store(const bc_pool_args &args, uint32_t index, Position at) const {
        Pack<float, WIDTH> mean = divided(sum, bc_average_divisor(&args.pooling, at.y, at.x));
        AnyDestination{args.result}.finish<FUSES_NOTHING>(index, whole<WIDTH>(), mean);
    }

    static BC_DEVICE Pack<float, WIDTH> share(const bc_pool_args &args, const Pack<float, WIDTH> &dy, uint32_t,
                                              int32_t y, int32_t x, int32_t) {
        return divided(dy, bc_average_divisor(&args.pooling, y, x));
    }
};

/* Takes one slice of the real pixels in a window, in reading order. */
template <class T, class Kind>
BC_DEVICE void scan_window(const bc_pool_args &args, Position at, const Sharers &sharers, Kind &result) {
    const bc_window &w = args.pooling.window;
    int32_t top = at.y * w.stride_h - w.pad_top, left = at.x * w.stride_w - w.pad_left;
    int32_t first_x = max(left, 0), y = max(top, 0), x = first_x;
    uint32_t width = bc_overlap(left, w.size_w, w.w), pixels = width * bc_overlap(top, w.size_h, w.h);
    if (sharers.count > 1) {
        uint32_t each = (pixels + sharers.count - 1) / sharers.count, skipped = min(sharers.slice * each, pixels);
        pixels = min(each, pixels - skipped);
        y += skipped / width;
        x += skipped % width;
    }

#pragma unroll 4
    for (uint32_t i = 0; i < pixels; i++) {
        uint32_t pixel = ((at.n * w.h + y) * w.w + x) * w.c + at.channel;
        result.take(load_floats<T, Kind::WIDTH>(args.from, pixel), (y - top) * w.size_w + (x - left));
        if (++x == first_x + width) {
            x = first_x;
            y++;
        }
    }
}

/* Math:    y[n][y][x][c] = the maximum, or the mean, of x[n][.][.][c] over the window.
 * Mapping: neighbouring threads take neighbouring channels, then pixels. Where windows are large and few, as in global
 *          pooling, several threads share each one.
 * Limit:   memory bandwidth; windows that overlap find their pixels in the caches.
 * Needs:   channels a multiple of WIDTH. */
template <class Kind> BC_DEVICE void pool(const bc_pool_args &args) {
    Sharers sharers(args.sharers);
    Position at(args, sharers.result, Kind::WIDTH);
    bool real = sharers.result < args.count;
    Kind result = {};
    if (real)
        with_float_type<Kind::WIDTH>(args.result.type,
                                     [&](auto type) { scan_window<decltype(type)>(args, at, sharers, result); });
    sharers.reduce(result, [](Kind &earlier, const Kind &later) { earlier.absorb(later); });
    if (real && sharers.slice == 0)
        result.store(args, sharers.result * Kind::WIDTH, at);
}

/* The outputs along one axis whose windows hold `padded`, a position counted from the start of the padding. */
struct Reach {
    int32_t first, last;

    BC_DEVICE Reach(int32_t padded, int32_t size, bc_divisor stride, int32_t outputs)
        : first(padded < size ? 0 : bc_quotient(padded - size, stride) + 1),
          last(min(int32_t(bc_quotient(padded, stride)), outputs - 1)) {
    }
};

/* Math:    dx[pixel][c] = sum, over the windows that hold the pixel, of its share of dy[window][c],
 *          and then the epilogue.
 * Mapping: a thread owns WIDTH channels of one input pixel and gathers, so no two threads add to one place.
 * Limit:   memory bandwidth, mostly the writing of dx.
 * Needs:   channels a multiple of WIDTH. */
template <class Kind> BC_DEVICE void pool_gradient(const bc_pool_args &args) {
    constexpr int WIDTH = Kind::WIDTH;
    const bc_window &w = args.pooling.window;
    if (thread_in_grid() >= args.count)
        return;
    Position at(args, thread_in_grid(), WIDTH);
    int32_t padded_y = at.y + w.pad_top, padded_x = at.x + w.pad_left;
    Reach down(padded_y, w.size_h, args.stride_h, w.out_h), across(padded_x, w.size_w, args.stride_w, w.out_w);

    AnyDestination result = {args.result};
    Pack<float, WIDTH> sum = {};
#pragma unroll 1
    for (int32_t y = down.first; y <= down.last; y++)
#pragma unroll 1
        for (int32_t x = across.first; x <= across.last; x++) {
            uint32_t output = ((at.n * w.out_h + y) * w.out_w + x) * w.c + at.channel;
            int32_t tap = (padded_y - y * w.stride_h) * w.size_w + (padded_x - x * w.stride_w);
            Pack<float, WIDTH> dy = result.load_alike(args.from, output, whole<WIDTH>());
            add_to(sum, Kind::share(args, dy, output, y, x, tap));
        }
    result.finish<FUSES_DERIVATIVE>(thread_in_grid() * WIDTH, whole<WIDTH>(), sum);
}

BC_POOLING_KERNELS(BC_DEFINE_KERNEL)
