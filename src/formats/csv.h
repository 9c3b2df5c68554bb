/* CSV as RFC 4180 has it and as spreadsheets write it: UTF-8 with or without a byte-order mark, any line ending,
 * quoted fields, and commas, semicolons, tabs or bars between them. */
#pragma once

#include "base/file.h"

/* A zeroed one may be closed. */
typedef struct {
    const char *path;
    char delimiter;

    /* The latest record, valid until the next. Unquoted fields come without the spaces around them. */
    const char **fields;
    int count; /* 0 at the end of the file */
    int64_t line;

    bc_mapping file;
    const char *start, *cursor, *end;
    int64_t start_line, cursor_line;
    bc_buffer text, pointers;
} bc_csv;

/* The delimiter is the one that an Excel `sep=` line names, or else the one that the first records agree on.
 * `path` must outlive the reader. Close it afterwards, even on failure. */
bc_status bc_csv_open(bc_csv *csv, const char *path, bc_error *err);
void bc_csv_close(bc_csv *csv);

/* Passes over records whose fields are all empty. */
bc_status bc_csv_next(bc_csv *csv, bc_error *err);
void bc_csv_rewind(bc_csv *csv);

/* The position of the record's first field that spells `name`, or failing that does so in another case; else -1. */
int bc_csv_find(const bc_csv *csv, const char *name);
