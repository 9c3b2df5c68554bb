#include <math.h>
#include <string.h>

#include "base/random.h"
#include "data/resample.h"
#include "formats/files.h"
#include "formats/pictures.h"
#include "support/testing.h"

enum { LARGEST = 64 * 64 * 4 };
static bc_error err;
static uint8_t noise[LARGEST], got[LARGEST], want[LARGEST];

static int fill_noise(void **state) {
    (void)state;
    for (uint32_t i = 0; i < LARGEST; i++)
        noise[i] = (uint8_t)bc_random_bits(bc_random_seed(0, BC_RANDOM_DATA), i);
    return 0;
}

static double triangle(int from, int from_size, int to, int to_size) {
    double scale = (double)from_size / to_size;
    return fmax(0, 1 - fabs(from + 0.5 - (to + 0.5) * scale) / fmax(scale, 1));
}

/* The weighted mean of every pixel of the image. */
static double filtered(const bc_image *image, bc_extent size, int y, int x, int channel) {
    double sum = 0, total = 0;
    for (int row = 0; row < image->stored.height; row++) {
        for (int column = 0; column < image->stored.width; column++) {
            double weight = triangle(row, image->stored.height, y, size.height) *
                            triangle(column, image->stored.width, x, size.width);
            sum += weight * image->pixels[(row * image->stored.width + column) * image->channels + channel];
            total += weight;
        }
    }
    return sum / total;
}

static void the_filter_is_a_triangle_as_wide_as_the_scale(void **state) {
    (void)state;
    const bc_extent sizes[][2] = {{{37, 53}, {8, 11}}, {{5, 3}, {12, 17}}, {{9, 30}, {9, 7}}, {{12, 12}, {6, 4}},
                                  {{6, 7}, {6, 7}},    {{1, 1}, {3, 2}},   {{60, 64}, {1, 1}}};
    const int channels[][2] = {{1, 1}, {2, 2}, {3, 3}, {4, 3}, {4, 4}};
    for (int i = 0; i < BC_COUNT(sizes) * BC_COUNT(channels); i++) {
        bc_extent from = sizes[i / BC_COUNT(channels)][0], to = sizes[i / BC_COUNT(channels)][1];
        int kept = channels[i % BC_COUNT(channels)][1];
        bc_image image = {noise, from, .channels = channels[i % BC_COUNT(channels)][0]};
        assert_true(bc_resample_smoothly(&image, bc_place_image(from, to, BC_FIT_STRETCH), kept, got));
        for (int j = 0; j < to.height * to.width * kept; j++) /* rounded, after sums in float */
            assert_near(got[j], filtered(&image, to, j / kept / to.width, j / kept % to.width, j % kept), 0.501);
    }
}

static void crop_and_pad_keep_the_proportions(void **state) {
    (void)state;
    uint8_t pixels[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const bc_image image = {pixels, {2, 4}, .channels = 1};
    const struct {
        bc_fit fit;
        bc_extent size;
        uint8_t want[16];
    } cases[] = {
        {BC_FIT_CROP, {2, 2}, {2, 3, 6, 7}},
        {BC_FIT_PAD, {4, 4}, {0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8}},
        {BC_FIT_PAD, {2, 6}, {0, 1, 2, 3, 4, 0, 0, 5, 6, 7, 8}},
    };
    for (int i = 0; i < BC_COUNT(cases); i++) {
        bc_placement placement = bc_place_image(image.stored, cases[i].size, cases[i].fit);
        size_t count = (size_t)cases[i].size.height * (size_t)cases[i].size.width;
        assert_true(bc_resample_smoothly(&image, placement, 1, memset(got, 99, count)));
        assert_memory_equal(got, cases[i].want, count);
        bc_resample_nearest(&image, placement, memset(got, 99, count));
        assert_memory_equal(got, cases[i].want, count);
    }
    bc_resample_nearest(&image, bc_place_image(image.stored, (bc_extent){3, 2}, BC_FIT_STRETCH), got);
    assert_memory_equal(got, ((uint8_t[]){2, 4, 6, 8, 6, 8}), 6);
}

/* EXIF says of each code on which side of the upright picture the first stored row lies, and the first column. */
static bc_test_picture stored_as(int orientation, bc_extent upright, uint8_t *pixels) {
    const char *sides = ((const char *[]){"tl", "tr", "br", "bl", "lt", "rt", "rb", "lb"})[orientation - 1];
    bool on_side = orientation >= 5;
    bc_test_picture picture = {on_side ? upright.height : upright.width, on_side ? upright.width : upright.height,
                               pixels, .orientation = orientation};
    for (int y = 0; y < upright.height; y++) {
        for (int x = 0; x < upright.width; x++) {
            int distance[] = {['t'] = y, ['b'] = upright.height - 1 - y, ['l'] = x, ['r'] = upright.width - 1 - x};
            pixels[distance[(int)sides[0]] * picture.width + distance[(int)sides[1]]] = noise[y * upright.width + x];
        }
    }
    return picture;
}

static void every_orientation_comes_out_upright(void **state) {
    (void)state;
    const bc_extent size = {5, 4};
    const bc_image upright = {noise, {10, 17}, .channels = 1};
    for (int i = 0; i < 8 * 3 * 2; i++) {
        uint8_t pixels[10 * 17];
        bc_test_picture picture = stored_as(1 + i % 8, upright.stored, pixels);
        bool jpeg = i >= 8 * 3;
        bc_image image;
        assert_ok(
            bc_image_read(bc_test_save("turned", jpeg ? bc_test_jpeg(picture) : bc_test_png(picture)), 1, &image, &err),
            &err);
        assert_int_equal(bc_image_extent(&image).width, 17);
        bc_placement placement = bc_place_image(upright.stored, size, (bc_fit)(i / 8 % 3));
        assert_true(bc_resample_smoothly(&image, placement, 1, got));
        assert_true(bc_resample_smoothly(&upright, placement, 1, want));
        bc_resample_nearest(&image, placement, got + 20);
        bc_resample_nearest(&upright, placement, want + 20);
        for (int j = 0; j < 40; j++) /* a tie may round either way, and JPEG adds its own step */
            assert_near(got[j], want[j], (j < 20) + jpeg);
        bc_image_free(&image);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_filter_is_a_triangle_as_wide_as_the_scale),
        cmocka_unit_test(crop_and_pad_keep_the_proportions),
        cmocka_unit_test(every_orientation_comes_out_upright),
    };
    return cmocka_run_group_tests(tests, fill_noise, NULL);
}
