#include "ops/trials.h"

void bc_reference_moments(const double *x, int64_t rows, int64_t channels, bc_expected *mean, bc_expected *variance) {
    for (int64_t c = 0; c < channels; c++) {
        double sum = 0, squares = 0;
        for (int64_t row = 0; row < rows; row++)
            sum += x[row * channels + c];
        double centre = sum / (double)rows;
        for (int64_t row = 0; row < rows; row++)
            squares += (x[row * channels + c] - centre) * (x[row * channels + c] - centre);
        /* Sums of centred values err with the spread; partial means are known to the last place of the mean. */
        double spread = sqrt(squares / (double)rows), error = EPSILON * (4 + sqrt((double)rows));
        mean[c] = (bc_expected){centre, error * spread + 4 * EPSILON * fabs(centre)};
        variance[c] = (bc_expected){spread * spread, (2 * spread + mean[c].slack) * mean[c].slack};
    }
}

const bc_family_tests bc_batch_norm_tests = {0};
