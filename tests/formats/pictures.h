/* Writes image files for tests, with stb_image_write or from the formats' specifications. */
#pragma once

#include "base/text.h"

enum { BC_TEST_GREY = 0, BC_TEST_RGB = 2, BC_TEST_INDEXED = 3, BC_TEST_GREY_ALPHA = 4, BC_TEST_RGBA = 6 };

typedef struct {
    int width, height;
    const void *rows;      /* packed as the format stores them, from the top down */
    int colour_type, bits; /* PNG's; 0 bits stand for 8 */
    int orientation;       /* EXIF's, or 0 for none */
} bc_test_picture;

/* In the three formats with a palette, index i is the colour (255 - i, 3i, 7). The GIF's index 1 is transparent. */
bc_buffer bc_test_png(bc_test_picture picture);
bc_buffer bc_test_bmp(bc_test_picture picture);
bc_buffer bc_test_gif(bc_test_picture picture);
bc_buffer bc_test_jpeg(bc_test_picture picture);

/* 8 x 8 pixels of one colour, whose four values are inverted inks, as Adobe's programs store them. */
bc_buffer bc_test_cmyk_jpeg(const uint8_t values[4]);

/* Puts `content` in a scratch file, making its folders, frees it, and returns the path. */
const char *bc_test_place(const char *name, bc_buffer content);

/* A 4 x 4 PNG file of one grey. */
const char *bc_test_flat(const char *name, int grey);
