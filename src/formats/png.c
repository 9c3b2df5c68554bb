#include "formats/png.h"

#include <zlib.h>

#include "base/file.h"

static void put_number(uint8_t *bytes, uint32_t value) {
    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(value >> (24 - 8 * i));
}

static void append_chunk(bc_buffer *file, const char *type, const void *data, size_t size) {
    uint8_t length[4], checksum[4];
    put_number(length, (uint32_t)size);
    put_number(checksum, (uint32_t)crc32_z(crc32_z(0, (const uint8_t *)type, 4), data, size));
    bc_buffer_append(file, length, 4);
    bc_buffer_append(file, type, 4);
    bc_buffer_append(file, data, size);
    bc_buffer_append(file, checksum, 4);
}

static void append_pixels(bc_buffer *file, const bc_image *image) {
    size_t row_bytes = (size_t)image->stored.width * (size_t)image->channels;
    bc_buffer rows = {0};
    for (size_t y = 0; y < (size_t)image->stored.height; y++) {
        bc_buffer_append(&rows, "", 1); /* no filter */
        bc_buffer_append(&rows, image->pixels + y * row_bytes, row_bytes);
    }
    uLongf size = compressBound(rows.length);
    uint8_t *deflated = rows.failed ? NULL : bc_alloc(size, 1);
    if (deflated && compress(deflated, &size, (const uint8_t *)rows.data, rows.length) == Z_OK)
        append_chunk(file, "IDAT", deflated, size);
    else
        file->failed = true;
    bc_free(deflated);
    bc_buffer_free(&rows);
}

bc_status bc_png_write(const char *path, const bc_image *image, const uint8_t *palette, bc_error *err) {
    enum { GREY = 0, RGB = 2, INDEXED = 3, ALPHA = 4 };
    static const uint8_t colour_types[] = {GREY, GREY | ALPHA, RGB, RGB | ALPHA};
    uint8_t header[13] = {[8] = 8, [9] = palette ? INDEXED : colour_types[image->channels - 1]};
    put_number(header, (uint32_t)image->stored.width);
    put_number(header + 4, (uint32_t)image->stored.height);

    bc_buffer file = {0};
    bc_buffer_append(&file, "\x89PNG\r\n\x1a\n", 8);
    append_chunk(&file, "IHDR", header, sizeof header);
    if (palette)
        append_chunk(&file, "PLTE", palette, 256 * 3);
    append_pixels(&file, image);
    append_chunk(&file, "IEND", "", 0);
    bc_status status = file.failed ? bc_fail_memory(err) : bc_file_write(path, file.data, file.length, err);
    bc_buffer_free(&file);
    return status;
}
