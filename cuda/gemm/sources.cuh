/* The matrices that a convolution multiplies, none of which is ever built.
 *
 * A source says where element (line, along) lies in global memory. It does so in two halves, `line` and `along`, which
 * `locate` joins with an addition and a few comparisons. A loader works out the half that does not depend on k once,
 * and only the other half at each step.
 *
 * Offsets are unsigned and may wrap on the way: those of real elements always come out below 2^31. */
#pragma once

#include "common.cuh"

/* An element, or one half of its position. One that is not real is padding or lies past the edge, and reads as zero. */
struct Place {
    uint32_t offset;
    bool real;
};

/* An ordinary row-major matrix. */
struct Matrix {
    using Line = Place;
    using Along = Place;

    const float *data;
    uint32_t lines, length;

    BC_DEVICE Line line(uint32_t index) const {
        return {index * length, index < lines};
    }

    BC_DEVICE Along along(uint32_t index) const {
        return {index, index < length};
    }

    BC_DEVICE Place locate(Line line, Along along) const {
        return {line.offset + along.offset, line.real && along.real};
    }
};

/* Along one axis, tap t of the patch at position p reads the image at p * stride + origin + t * step. */
struct PatchAxis {
    uint32_t extent, stride, origin, step;
};

/* The im2col matrix: a line for each pixel (n, y, x) of a grid, holding the patch (r, s, channel) round that pixel. */
struct Patches {
    struct Line {
        uint32_t offset, y, x;
        bool real;
    };
    using Along = Line;

    const float *data;
    uint32_t lines, length;
    bc_divisor grid_h, grid_w, taps_w, channels;
    PatchAxis down, across;

    BC_DEVICE Line line(uint32_t index) const {
        bool real = index < lines;
        uint32_t x = peel(index, grid_w) * across.stride + across.origin;
        uint32_t y = peel(index, grid_h) * down.stride + down.origin;
        return {((index * down.extent + y) * across.extent + x) * channels.value, y, x, real};
    }

    BC_DEVICE Along along(uint32_t index) const {
        bool real = index < length;
        uint32_t channel = peel(index, channels);
        uint32_t x = peel(index, taps_w) * across.step;
        uint32_t y = index * down.step;
        return {(y * across.extent + x) * channels.value + channel, y, x, real};
    }

    /* A negative coordinate wraps to a huge one, so one comparison guards both sides. */
    BC_DEVICE Place locate(Line pixel, Along tap) const {
        bool inside = pixel.y + tap.y < down.extent && pixel.x + tap.x < across.extent;
        return {pixel.offset + tap.offset, pixel.real && tap.real && inside};
    }
};

/* The patches of x that the forward pass and the weight gradient read. */
BC_DEVICE Patches input_patches(const bc_gemm_args &args, uint64_t x, uint32_t pixels, uint32_t patch_length) {
    const bc_window &w = args.conv.window;
    PatchAxis down = {uint32_t(w.h), uint32_t(w.stride_h), uint32_t(-w.pad_top), uint32_t(w.dilation_h)};
    PatchAxis across = {uint32_t(w.w), uint32_t(w.stride_w), uint32_t(-w.pad_left), uint32_t(w.dilation_w)};
    return {global(x), pixels, patch_length, args.grid_h, args.grid_w, args.taps_w, args.channels, down, across};
}
