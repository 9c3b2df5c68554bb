/* Writes data files for tests, from the formats' specifications and with none of the code under test. */
#pragma once

#include "base/text.h"

/* A version 1 .npy file of C order. `shape` is Python's, such as "(2, 3)". */
bc_buffer bc_test_npy(const char *type, const char *shape, const void *values, size_t size);
bc_buffer bc_test_npy_with_header(int version, const char *header, const void *values, size_t size);

bc_buffer bc_test_gzip(const void *bytes, size_t size);

typedef struct {
    const char *name;
    bc_buffer content;
    bool deflated;
} bc_test_member;

/* With `zip64`, all sizes and offsets stand where they would in an archive of over 4 GiB. */
bc_buffer bc_test_zip(const bc_test_member *members, int count, bool zip64);

/* Puts `content` in a scratch file, frees it, and returns the path. */
const char *bc_test_save(const char *name, bc_buffer content);
