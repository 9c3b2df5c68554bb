#include "formats/files.h"

#include <stdio.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"
#include "support/testing.h"

static void put(bc_buffer *out, uint64_t number, size_t size) {
    bc_buffer_append(out, &number, size);
}

bc_buffer bc_test_npy_with_header(int version, const char *header, const void *values, size_t size) {
    bc_buffer out = {0};
    bc_buffer_format(&out, "\x93NUMPY");
    put(&out, (uint64_t)version, 2);
    put(&out, strlen(header), version == 1 ? 2 : 4);
    bc_buffer_format(&out, "%s", header);
    bc_buffer_append(&out, values, size);
    return out;
}

bc_buffer bc_test_npy(const char *type, const char *shape, const void *values, size_t size) {
    char header[256];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", type, shape);
    return bc_test_npy_with_header(1, header, values, size);
}

static bc_buffer deflate_all(const void *bytes, size_t size, int framing) {
    z_stream deflater = {.next_in = bytes, .avail_in = (uInt)size};
    assert_int_equal(deflateInit2(&deflater, Z_BEST_SPEED, Z_DEFLATED, framing, 8, Z_DEFAULT_STRATEGY), Z_OK);
    bc_buffer out = {0};
    for (int result = Z_OK; result == Z_OK;) {
        uint8_t piece[4096];
        deflater.next_out = piece;
        deflater.avail_out = sizeof piece;
        result = deflate(&deflater, Z_FINISH);
        bc_buffer_append(&out, piece, sizeof piece - deflater.avail_out);
    }
    assert_int_equal(deflateEnd(&deflater), Z_OK);
    return out;
}

bc_buffer bc_test_gzip(const void *bytes, size_t size) {
    return deflate_all(bytes, size, MAX_WBITS + 16);
}

enum { ZIP64_VERSION = 45, ZIP64_FIELD = 1 };

/* The fields that a member's own header shares with its entry in the directory. */
static void put_description(bc_buffer *out, const bc_test_member *member, size_t packed_size, size_t extra_size) {
    put(out, ZIP64_VERSION, 2);
    put(out, 0, 2); /* flags */
    put(out, member->deflated ? Z_DEFLATED : 0, 2);
    put(out, 0, 4); /* time and date */
    put(out, crc32(0, (const uint8_t *)member->content.data, (uInt)member->content.length), 4);
    put(out, extra_size ? UINT32_MAX : packed_size, 4);
    put(out, extra_size ? UINT32_MAX : member->content.length, 4);
    put(out, strlen(member->name), 2);
    put(out, extra_size, 2);
}

static void put_zip64_field(bc_buffer *out, const uint64_t *numbers, size_t count) {
    put(out, ZIP64_FIELD, 2);
    put(out, 8 * count, 2);
    bc_buffer_append(out, numbers, 8 * count);
}

static void put_member(bc_buffer *out, bc_buffer *directory, const bc_test_member *member, bool zip64) {
    bc_buffer deflated = deflate_all(member->content.data, member->content.length, -MAX_WBITS);
    const bc_buffer *packed = member->deflated ? &deflated : &member->content;
    const uint64_t wide[] = {member->content.length, packed->length, out->length};

    bc_buffer_format(directory, "PK\1\2");
    put(directory, ZIP64_VERSION, 2);
    put_description(directory, member, packed->length, zip64 ? 28 : 0);
    put(directory, 0, 6); /* comment, disk and attributes */
    put(directory, 0, 4);
    put(directory, zip64 ? UINT32_MAX : out->length, 4);
    bc_buffer_format(directory, "%s", member->name);
    if (zip64)
        put_zip64_field(directory, wide, 3);

    bc_buffer_format(out, "PK\3\4");
    put_description(out, member, packed->length, zip64 ? 20 : 0);
    bc_buffer_format(out, "%s", member->name);
    if (zip64)
        put_zip64_field(out, wide, 2);
    bc_buffer_append(out, packed->data, packed->length);
    bc_buffer_free(&deflated);
}

static void put_zip64_end(bc_buffer *out, uint64_t count, uint64_t directory_size, uint64_t directory_offset) {
    size_t offset = out->length;
    bc_buffer_format(out, "PK\6\6");
    put(out, 44, 8); /* the size of the rest of this record */
    put(out, ZIP64_VERSION, 2);
    put(out, ZIP64_VERSION, 2);
    const uint64_t fields[] = {0 /* disks */, count, count, directory_size, directory_offset};
    bc_buffer_append(out, fields, sizeof fields);
    bc_buffer_format(out, "PK\6\7");
    put(out, 0, 4);
    put(out, offset, 8);
    put(out, 1, 4);
}

bc_buffer bc_test_zip(const bc_test_member *members, int count, bool zip64) {
    bc_buffer out = {0}, directory = {0};
    for (int i = 0; i < count; i++)
        put_member(&out, &directory, &members[i], zip64);
    size_t directory_offset = out.length;
    bc_buffer_append(&out, directory.data, directory.length);
    if (zip64)
        put_zip64_end(&out, (uint64_t)count, directory.length, directory_offset);
    bc_buffer_format(&out, "PK\5\6");
    put(&out, 0, 4); /* disks */
    put(&out, (uint64_t)count, 2);
    put(&out, (uint64_t)count, 2);
    put(&out, directory.length, 4);
    put(&out, zip64 ? UINT32_MAX : directory_offset, 4);
    put(&out, 0, 2); /* comment */
    bc_buffer_free(&directory);
    return out;
}

const char *bc_test_save(const char *name, bc_buffer content) {
    assert_false(content.failed);
    const char *path = bc_scratch_file(name, content.data, content.length);
    bc_buffer_free(&content);
    return path;
}
