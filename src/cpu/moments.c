#include "cpu/moments.h"

#include "ops/formulas/batch_norm.h"

enum { GROUP = 16 }; /* channels in a cache line */

/* The sums are taken about the first part's mean, and in double, which has digits to spare for what still cancels. */
static void merge_group(const float *partials, int64_t parts, int64_t channels, int64_t width, float *mean,
                        float *variance) {
    const float *centre = partials + BC_PART_MEAN * channels;
    double count[GROUP] = {0}, sum[GROUP] = {0}, squares[GROUP] = {0};
    for (int64_t p = 0; p < parts; p++) {
        const float *part = partials + p * BC_PART_FIELDS * channels;
#pragma omp simd
        for (int64_t c = 0; c < width; c++) {
            double n = part[BC_PART_COUNT * channels + c];
            double distance = (double)part[BC_PART_MEAN * channels + c] - centre[c];
            count[c] += n;
            sum[c] += n * distance;
            squares[c] += part[BC_PART_SQUARES * channels + c] + n * distance * distance;
        }
    }
    for (int64_t c = 0; c < width; c++) {
        double offset = sum[c] / count[c];
        mean[c] = (float)(centre[c] + offset);
        variance[c] = (float)(squares[c] / count[c] - offset * offset);
    }
}

void bc_merge_moments(const float *partials, int64_t parts, int64_t channels, float *mean, float *variance,
                      bc_worker worker) {
    bc_range groups = bc_share(worker, bc_ceil_div(channels, GROUP));
    for (int64_t first = groups.begin * GROUP; first < groups.end * GROUP; first += GROUP)
        merge_group(partials + first, parts, channels, bc_min(GROUP, channels - first), mean + first, variance + first);
}
