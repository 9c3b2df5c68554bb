/* One shuffled pass of the image loader alone, with the cache off, for bench/image_loader.py.
 * Prints the number of images, and the pass's seconds on the clock and of processor time. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/system.h"
#include "data/batches.h"

enum { SIDE, CLASSES, BATCH_SIZE, THREADS, NUMBERS };

static bc_status time_pass(bc_batches *batches, bc_error *err) {
    double started = bc_seconds();
    clock_t used = clock();
    bc_batches_start(batches, (bc_batch_order){.shuffle = true});
    bc_batch batch;
    int64_t images = 0;
    do {
        BC_TRY(bc_batches_next(batches, &batch, err));
        images += batch.samples;
    } while (batch.samples > 0);
    printf("%" PRId64 " %f %f\n", images, bc_seconds() - started, (double)(clock() - used) / CLOCKS_PER_SEC);
    return BC_OK;
}

static bc_status measure(const char *folder, const int64_t *numbers, bc_error *err) {
    bc_source source = {.kind = BC_SOURCE_CLASS_FOLDERS, .x = folder};
    bc_data_needs needs = {.input = {3, {numbers[SIDE], numbers[SIDE], 3}},
                           .output = {1, {numbers[CLASSES]}},
                           .targets = BC_TARGETS_CLASSES};
    bc_data_handling handling = {.cache = BC_CACHE_NEVER, .threads = (int)numbers[THREADS]};
    bc_dataset *dataset = NULL;
    bc_batches *batches = NULL;
    BC_TRY(bc_dataset_open(&source, &needs, &handling, NULL, &dataset, err));
    bc_status status = bc_batches_open(dataset, numbers[BATCH_SIZE], &batches, err);
    if (status == BC_OK)
        status = time_pass(batches, err);
    bc_batches_close(batches);
    bc_dataset_close(dataset);
    return status;
}

int main(int argc, char **argv) {
    int64_t numbers[NUMBERS];
    bool valid = argc == 2 + NUMBERS;
    for (int i = 0; valid && i < NUMBERS; i++)
        valid = bc_parse_integer(argv[2 + i], &numbers[i]) && numbers[i] > 0 && numbers[i] <= UINT16_MAX;
    bc_error err;
    bc_status status = valid ? measure(argv[1], numbers, &err)
                             : bc_fail(&err, BC_ERR_INPUT, "usage: loader-pass FOLDER SIDE CLASSES BATCH_SIZE THREADS");
    if (status != BC_OK)
        fprintf(stderr, "error: %s\n", err.message);
    return (int)status;
}
