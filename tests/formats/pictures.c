#include "formats/pictures.h"

#ifndef __clang_analyzer__
#define STB_IMAGE_WRITE_IMPLEMENTATION
#endif
#include <stb_image_write.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/file.h"
#include "formats/files.h"
#include "support/testing.h"

#define APPEND(buffer, literal) bc_buffer_append(buffer, literal, sizeof(literal) - 1)

static void append_big(bc_buffer *out, uint32_t value, int length) {
    for (int i = length - 1; i >= 0; i--)
        bc_buffer_append(out, &(uint8_t){(uint8_t)(value >> 8 * i)}, 1);
}

static void append_little(bc_buffer *out, uint32_t value, int length) {
    bc_buffer_append(out, &value, (size_t)length);
}

static void append_palette(bc_buffer *out, int colours) {
    for (int i = 0; i < colours; i++)
        bc_buffer_append(out, (uint8_t[]){(uint8_t)(255 - i), (uint8_t)(3 * i), 7}, 3);
}

/* A table with the camera's make, and then the orientation. */
static void append_exif(bc_buffer *out, int orientation, bool big_endian) {
    void (*append)(bc_buffer *, uint32_t, int) = big_endian ? append_big : append_little;
    bc_buffer_append(out, big_endian ? "MM" : "II", 2);
    const int fields[][2] = {{42, 2},    {8, 4}, {2, 2}, {0x10f, 2},       {2, 2}, {1, 4}, {0, 4},
                             {0x112, 2}, {3, 2}, {1, 4}, {orientation, 2}, {0, 2}, {0, 4}};
    for (int i = 0; i < BC_COUNT(fields); i++)
        append(out, (uint32_t)fields[i][0], fields[i][1]);
}

/* `chunk` is a type and its data, and is freed. */
static void append_chunk(bc_buffer *file, bc_buffer *chunk) {
    append_big(file, (uint32_t)chunk->length - 4, 4);
    bc_buffer_append(file, chunk->data, chunk->length);
    append_big(file, (uint32_t)crc32_z(0, (const uint8_t *)chunk->data, chunk->length), 4);
    bc_buffer_free(chunk);
}

static int channels_of(bc_test_picture picture) {
    return ((int[]){1, 0, 3, 1, 2, 0, 4})[picture.colour_type];
}

bc_buffer bc_test_png(bc_test_picture picture) {
    bc_buffer file = {0}, chunk = {0}, rows = {0};
    int bits = picture.bits ? picture.bits : 8;
    APPEND(&file, "\x89PNG\r\n\x1a\n");
    APPEND(&chunk, "IHDR");
    append_big(&chunk, (uint32_t)picture.width, 4);
    append_big(&chunk, (uint32_t)picture.height, 4);
    bc_buffer_append(&chunk, (uint8_t[]){(uint8_t)bits, (uint8_t)picture.colour_type, 0, 0, 0}, 5);
    append_chunk(&file, &chunk);
    if (picture.colour_type == BC_TEST_INDEXED) {
        APPEND(&chunk, "PLTE");
        append_palette(&chunk, 1 << bits);
        append_chunk(&file, &chunk);
    }
    if (picture.orientation) {
        APPEND(&chunk, "eXIf");
        append_exif(&chunk, picture.orientation, false);
        append_chunk(&file, &chunk);
    }
    size_t row_bytes = (size_t)(picture.width * channels_of(picture) * bits + 7) / 8;
    for (size_t y = 0; y < (size_t)picture.height; y++) {
        APPEND(&rows, "\0");
        bc_buffer_append(&rows, (const uint8_t *)picture.rows + y * row_bytes, row_bytes);
    }
    uLongf size = compressBound(rows.length);
    uint8_t *deflated = bc_alloc(size, 1);
    assert_int_equal(compress(deflated, &size, (const uint8_t *)rows.data, rows.length), Z_OK);
    APPEND(&chunk, "IDAT");
    bc_buffer_append(&chunk, deflated, size);
    append_chunk(&file, &chunk);
    APPEND(&chunk, "IEND");
    append_chunk(&file, &chunk);
    bc_free(deflated);
    bc_buffer_free(&rows);
    return file;
}

static void collect(void *buffer, void *bytes, int size) {
    bc_buffer_append(buffer, bytes, (size_t)size);
}

bc_buffer bc_test_bmp(bc_test_picture picture) {
    bc_buffer file = {0};
    if (picture.colour_type != BC_TEST_INDEXED) {
        assert_true(
            stbi_write_bmp_to_func(collect, &file, picture.width, picture.height, channels_of(picture), picture.rows));
        return file;
    }
    APPEND(&file, "BM");
    const int header[] = {0, 0, 54 + 1024, 40, picture.width, -picture.height, 1 | 8 << 16, 0, 0, 0, 0, 0, 0};
    bc_buffer_append(&file, header, sizeof header);
    for (int i = 0; i < 256; i++)
        bc_buffer_append(&file, (uint8_t[]){7, (uint8_t)(3 * i), (uint8_t)(255 - i), 0}, 4);
    for (int y = 0; y < picture.height; y++) {
        bc_buffer_append(&file, (const uint8_t *)picture.rows + y * picture.width, (size_t)picture.width);
        append_little(&file, 0, -picture.width & 3);
    }
    return file;
}

/* With 128 colours a code is a byte, and stays one if the table is cleared before each pixel. */
bc_buffer bc_test_gif(bc_test_picture picture) {
    bc_buffer file = {0};
    uint32_t size = (uint32_t)(picture.width | picture.height << 16);
    APPEND(&file, "GIF89a");
    append_little(&file, size, 4);
    APPEND(&file, "\x86\0\0");
    append_palette(&file, 128);
    APPEND(&file, "\x21\xf9\x04\x01\0\0\x01\0\x2c\0\0\0\0");
    append_little(&file, size, 4);
    APPEND(&file, "\0\x07");
    for (int i = 0; i < picture.width * picture.height; i++)
        bc_buffer_append(&file, (uint8_t[]){2, 128, ((const uint8_t *)picture.rows)[i]}, 3);
    APPEND(&file, "\x01\x81\0\x3b");
    return file;
}

/* The EXIF segment ends as a thumbnail does, which must not pass for the end of the file. */
bc_buffer bc_test_jpeg(bc_test_picture picture) {
    bc_buffer plain = {0}, file = {0}, exif = {0};
    assert_true(stbi_write_jpg_to_func(collect, &plain, picture.width, picture.height, channels_of(picture),
                                       picture.rows, 100));
    APPEND(&exif, "Exif\0\0");
    append_exif(&exif, picture.orientation, true);
    APPEND(&exif, "\xff\xda\0\x02\xff\xd9");
    APPEND(&file, "\xff\xd8\xff\xe1");
    append_big(&file, (uint32_t)exif.length + 2, 2);
    bc_buffer_append(&file, exif.data, exif.length);
    bc_buffer_append(&file, plain.data + 2, plain.length - 2);
    bc_buffer_free(&plain);
    bc_buffer_free(&exif);
    return file;
}

/* Each block is a DC value of 7 bits, under a quantizer of 8, between a code for that size and one that ends it. */
bc_buffer bc_test_cmyk_jpeg(const uint8_t values[4]) {
    bc_buffer file = {0};
    APPEND(&file, "\xff\xd8\xff\xee\0\x0e"
                  "Adobe\0\x64\0\0\0\0\0\xff\xdb\0\x43\0");
    for (int i = 0; i < 64; i++)
        APPEND(&file, "\x08");
    APPEND(&file, "\xff\xc0\0\x14\x08\0\x08\0\x08\x04\x01\x11\0\x02\x11\0\x03\x11\0\x04\x11\0");
    APPEND(&file, "\xff\xc4\0\x14\x00\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\x07");
    APPEND(&file, "\xff\xc4\0\x14\x10\0\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\0");
    APPEND(&file, "\xff\xda\0\x0e\x04\x01\0\x02\0\x03\0\x04\0\0\x3f\0");
    for (int i = 0; i < 4; i++) {
        int level = values[i] - 128;
        assert_in_range(abs(level), 64, 127);
        append_big(&file, (uint32_t)(level > 0 ? level : level + 127) << 5, 2);
    }
    APPEND(&file, "\xff\xd9");
    return file;
}

const char *bc_test_place(const char *name, bc_buffer content) {
    bc_pool pool = {0};
    bc_error err;
    bool created = false;
    assert_ok(bc_folder_create(bc_path_folder(&pool, bc_scratch_path(name)), &created, &err), &err);
    bc_pool_free(&pool);
    return bc_test_save(name, content);
}

const char *bc_test_flat(const char *name, int grey) {
    uint8_t pixels[16];
    memset(pixels, grey, sizeof pixels);
    return bc_test_place(name, bc_test_png((bc_test_picture){4, 4, .rows = pixels}));
}
