/* A folder of 100,000 images, whose pixels at the model's size would fill 1.2 GB. */
#include "cli/shell.h"

#include <stdio.h>
#include <sys/resource.h>

#include "formats/pictures.h"

enum { IMAGES = 100000, CLASSES = 10, SIDE = 24, MOST_MEBIBYTES = 100 };

/* Class c has a bright row at 2c + 2. The files of a class are alike, since only their number matters here. */
static void write_class(int label) {
    uint8_t pixels[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        pixels[i] = i / SIDE == 2 * label + 2 ? 255 : 0;
    char name[32], path[4096];
    snprintf(name, sizeof name, "many/%d/0.jpg", label);
    bc_test_picture picture = {SIDE, SIDE, .rows = pixels};
    bc_test_place(name, bc_test_jpeg(picture));
    bc_buffer file = bc_test_jpeg(picture);
    const char *folder = bc_scratch_path("many");
    for (int i = 1; i < IMAGES / CLASSES; i++) {
        snprintf(path, sizeof path, "%s/%d/%d.jpg", folder, label, i);
        FILE *stream = fopen(path, "wb");
        assert_non_null(stream);
        assert_int_equal(fwrite(file.data, 1, file.length, stream), file.length);
        assert_int_equal(fclose(stream), 0);
    }
    bc_buffer_free(&file);
}

static void a_streamed_folder_trains_in_bounded_memory(void **state) {
    (void)state;
    for (int label = 0; label < CLASSES; label++)
        write_class(label);
    bc_scratch_text("many.yaml", "data: {train: many, validation_split: 0.1, cache: false}\n"
                                 "model:\n"
                                 "  input: [64, 64, 3]\n"
                                 "  layers: [rescaling: 1/255, average_pooling2d: 4, flatten, dense: 10]\n"
                                 "train: {loss: sparse_categorical_crossentropy, batch_size: 100}\n");
    bc_shell_result result = bc_barecuda(0, "train many.yaml --device cpu --threads 2 --json");
    assert_contains(result.err, "90,000 samples in batches of 100, and 10,000 for validation");
    assert_near(bc_field(result, "val_accuracy"), 1, 0);

    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_CHILDREN, &usage), 0);
    print_message("The run's resident memory peaked at %d MiB\n", (int)(usage.ru_maxrss / 1024));
    assert_in_range(usage.ru_maxrss / 1024, 1, MOST_MEBIBYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_streamed_folder_trains_in_bounded_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
