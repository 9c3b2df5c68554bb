/* The filter is separable. Blending whole rows vectorizes well and leaves fewer of them, so it comes first; then each
 * blended row is shrunk along its length, a pixel to a vector. All of that happens as the image is stored, and the
 * orientation only decides where each finished pixel is put. */
#include "data/resample.h"

#include <math.h>
#include <string.h>

enum { LANES = 4 };
typedef float pixel_floats __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));
typedef int32_t pixel_integers __attribute__((vector_size(LANES * sizeof(int32_t))));

static bc_pixel_run centred(double length, int32_t within) {
    int32_t whole = (int32_t)bc_max(1, bc_min(within, llround(length)));
    return (bc_pixel_run){(within - whole) / 2, whole};
}

/* The largest box with the proportions of `shape` in the middle of `frame`. */
static bc_pixel_box largest_box(bc_extent shape, bc_extent frame) {
    double scale = fmin((double)frame.height / shape.height, (double)frame.width / shape.width);
    return (bc_pixel_box){centred(shape.height * scale, frame.height), centred(shape.width * scale, frame.width)};
}

bc_placement bc_place_image(bc_extent image, bc_extent result, bc_fit fit) {
    return (bc_placement){.from = largest_box(fit == BC_FIT_CROP ? result : image, image),
                          .to = largest_box(fit == BC_FIT_PAD ? image : result, result),
                          .result = result};
}

/* One axis of the stored image, and where its resampled pixels go. */
typedef struct {
    bc_pixel_run from;
    int32_t length;      /* after resampling */
    int64_t first, step; /* in pixels of the result */
    bool mirrored;
} axis;

static axis stored_axis(const bc_image *image, bc_placement placement, bool vertical) {
    bc_turn turn = bc_image_turn(image);
    bool ends_vertical = vertical != turn.transpose;
    bc_pixel_run to = ends_vertical ? placement.to.y : placement.to.x;
    int64_t step = ends_vertical ? placement.result.width : 1;
    axis made = {ends_vertical ? placement.from.y : placement.from.x, to.length, to.start * step, step,
                 vertical ? turn.mirror_y : turn.mirror_x};
    if (made.mirrored) {
        made.from.start = (vertical ? image->stored.height : image->stored.width) - made.from.start - made.from.length;
        made.first += (to.length - 1) * step;
        made.step = -step;
    }
    return made;
}

static void clear_margins(bc_placement placement, int channels, uint8_t *result) {
    if (placement.to.y.length < placement.result.height || placement.to.x.length < placement.result.width)
        memset(result, 0, (size_t)placement.result.height * (size_t)placement.result.width * (size_t)channels);
}

static int64_t nearest(const axis *along, int64_t i) {
    int64_t twice_centre = (2 * i + 1) * along->from.length;
    return along->from.start + (twice_centre - along->mirrored) / (2 * along->length); /* a tie goes one way upright */
}

void bc_resample_nearest(const bc_image *image, bc_placement placement, uint8_t *result) {
    axis down = stored_axis(image, placement, true), across = stored_axis(image, placement, false);
    clear_margins(placement, 1, result);
    for (int64_t y = 0; y < down.length; y++) {
        const uint8_t *row = image->pixels + nearest(&down, y) * image->stored.width;
        for (int64_t x = 0; x < across.length; x++)
            result[down.first + y * down.step + across.first + x * across.step] = row[nearest(&across, x)];
    }
}

/* Pixel i of the result weighs `taps` pixels from starts[i] on. All have as many taps, some of which weigh nothing. */
typedef struct {
    int taps;
    int32_t *starts;
    float *weights;
} filter;

static bool make_filter(const axis *along, filter *made) {
    double scale = (double)along->from.length / along->length, radius = fmax(scale, 1);
    made->taps = scale == 1 ? 1 : (int)bc_min(along->from.length, (int64_t)ceil(2 * radius));
    made->starts = bc_alloc((size_t)along->length, sizeof *made->starts);
    made->weights = bc_alloc((size_t)along->length * (size_t)made->taps, sizeof *made->weights);
    if (!made->starts || !made->weights)
        return false;
    for (int64_t i = 0; i < along->length; i++) {
        double centre = ((double)i + 0.5) * scale - 0.5;
        made->starts[i] = (int32_t)bc_min(bc_max((int64_t)(centre - radius + 1), 0), along->from.length - made->taps);
        float *weights = made->weights + i * made->taps, sum = 0;
        for (int tap = 0; tap < made->taps; tap++) {
            double weight = radius - fabs(made->starts[i] + tap - centre);
            sum += weights[tap] = weight > 0 ? (float)weight : 0;
        }
        for (int tap = 0; tap < made->taps; tap++)
            weights[tap] /= sum;
    }
    return true;
}

static void blend_rows(const uint8_t *restrict rows, int64_t row_bytes, const float *weights, int taps, int64_t count,
                       float *restrict blend) {
    memset(blend, 0, (size_t)count * sizeof *blend);
    for (int tap = 0; tap < taps; tap++, rows += row_bytes) {
        float weight = weights[tap];
        if (weight == 0)
            continue;
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            blend[i] += weight * (float)rows[i];
    }
}

/* Lanes beyond `channels` hold the next pixel's values, and are dropped. */
BC_INLINE void shrink_row(const float *blend, int64_t stride, filter along, int64_t length, int channels,
                          uint8_t *result, int64_t step) {
    for (int64_t x = 0; x < length; x++, along.weights += along.taps) {
        const float *pixels = blend + along.starts[x] * stride;
        pixel_floats sum = {0.5f, 0.5f, 0.5f, 0.5f};
        for (int tap = 0; tap < along.taps; tap++)
            sum += along.weights[tap] * *(const pixel_floats *)(pixels + tap * stride);
        pixel_integers rounded = __builtin_convertvector(sum, pixel_integers);
        for (int c = 0; c < channels; c++)
            result[x * step + c] = (uint8_t)rounded[c];
    }
}

BC_INLINE void copy_row(const uint8_t *row, int64_t stride, int64_t length, int channels, uint8_t *result,
                        int64_t step) {
    for (int64_t x = 0; x < length; x++)
        memcpy(result + x * step, row + x * stride, (size_t)channels);
}

BC_INLINE bool resample(const bc_image *image, axis down, axis across, int channels, uint8_t *result) {
    int64_t stride = image->channels, row_bytes = image->stored.width * stride, step = across.step * channels;
    const uint8_t *corner = image->pixels + down.from.start * row_bytes + across.from.start * stride;
    result += (down.first + across.first) * channels;
    if (down.length == down.from.length && across.length == across.from.length) {
        for (int64_t y = 0; y < down.length; y++)
            copy_row(corner + y * row_bytes, stride, across.length, channels, result + y * down.step * channels, step);
        return true;
    }

    filter vertical = {0}, horizontal = {0};
    float *blend = bc_alloc((size_t)(across.from.length * stride + LANES), sizeof *blend);
    bool ready = blend && make_filter(&down, &vertical) && make_filter(&across, &horizontal);
    for (int64_t y = 0; ready && y < down.length; y++) {
        blend_rows(corner + vertical.starts[y] * row_bytes, row_bytes, vertical.weights + y * vertical.taps,
                   vertical.taps, across.from.length * stride, blend);
        shrink_row(blend, stride, horizontal, across.length, channels, result + y * down.step * channels, step);
    }
    bc_free(blend);
    bc_free(vertical.starts);
    bc_free(vertical.weights);
    bc_free(horizontal.starts);
    bc_free(horizontal.weights);
    return ready;
}

bool bc_resample_smoothly(const bc_image *image, bc_placement placement, int channels, uint8_t *result) {
    axis down = stored_axis(image, placement, true), across = stored_axis(image, placement, false);
    clear_margins(placement, channels, result);
    switch (channels) { /* a constant unrolls the loops over a pixel */
    case 1:
        return resample(image, down, across, 1, result);
    case 3:
        return resample(image, down, across, 3, result);
    default:
        return resample(image, down, across, channels, result);
    }
}
