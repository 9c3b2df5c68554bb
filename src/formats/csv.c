#include "formats/csv.h"

#include <inttypes.h>
#include <string.h>

#include "formats/text_file.h"

static bool at_line_end(const bc_csv *csv) {
    return csv->cursor == csv->end || *csv->cursor == '\n' || *csv->cursor == '\r';
}

static bool at_field_end(const bc_csv *csv) {
    return at_line_end(csv) || *csv->cursor == csv->delimiter;
}

static void pass_line_end(bc_csv *csv) {
    if (csv->cursor < csv->end && *csv->cursor == '\r')
        csv->cursor++;
    if (csv->cursor < csv->end && *csv->cursor == '\n')
        csv->cursor++;
    csv->cursor_line++;
}

static void pass_blanks(bc_csv *csv) {
    while (!at_field_end(csv) && (*csv->cursor == ' ' || *csv->cursor == '\t'))
        csv->cursor++;
}

static bc_status read_quoted(bc_csv *csv, bc_error *err) {
    int64_t opened = csv->cursor_line;
    for (csv->cursor++; csv->cursor < csv->end;) {
        if (at_line_end(csv)) {
            pass_line_end(csv);
            bc_buffer_append(&csv->text, "\n", 1);
            continue;
        }
        if (*csv->cursor == '"' && (++csv->cursor == csv->end || *csv->cursor != '"')) {
            pass_blanks(csv);
            if (at_field_end(csv))
                return BC_OK;
            break;
        }
        bc_buffer_append(&csv->text, csv->cursor++, 1);
    }
    return bc_fail(err, BC_ERR_INPUT,
                   "%s:%" PRId64 ": a field starts with a quote but does not end with one; close it, and write a "
                   "quote inside it twice",
                   csv->path, opened);
}

static bc_status read_field(bc_csv *csv, bc_error *err) {
    pass_blanks(csv);
    if (!at_field_end(csv) && *csv->cursor == '"')
        return read_quoted(csv, err);
    const char *start = csv->cursor;
    while (!at_field_end(csv))
        csv->cursor++;
    bc_text_span field = bc_trim((bc_text_span){start, csv->cursor});
    bc_buffer_append(&csv->text, field.start, (size_t)(field.end - field.start));
    return BC_OK;
}

/* Leaves the fields in `text`, each followed by a NUL. */
static bc_status read_record(bc_csv *csv, bc_error *err) {
    csv->text.length = 0;
    csv->line = csv->cursor_line;
    for (csv->count = 1;; csv->count++, csv->cursor++) {
        BC_TRY(read_field(csv, err));
        bc_buffer_append(&csv->text, "", 1);
        if (at_line_end(csv))
            break;
    }
    pass_line_end(csv);
    return csv->text.failed ? bc_fail_memory(err) : BC_OK;
}

bc_status bc_csv_next(bc_csv *csv, bc_error *err) {
    do {
        csv->count = 0;
        if (csv->cursor == csv->end)
            return BC_OK;
        BC_TRY(read_record(csv, err));
    } while (csv->text.length == (size_t)csv->count);

    csv->pointers.length = 0;
    for (const char *field = csv->text.data; field < csv->text.data + csv->text.length; field += strlen(field) + 1)
        bc_buffer_append(&csv->pointers, &field, sizeof field);
    csv->fields = (const char **)csv->pointers.data;
    return csv->pointers.failed ? bc_fail_memory(err) : BC_OK;
}

void bc_csv_rewind(bc_csv *csv) {
    csv->cursor = csv->start;
    csv->cursor_line = csv->start_line;
}

/* How many of the first records have as many fields as the one before, and more than one. */
static int agreement(bc_csv *csv, char delimiter) {
    enum { RECORDS_TRIED = 50 };
    bc_error mismatch;
    int score = 0, previous = 0;
    csv->delimiter = delimiter;
    for (int i = 0; i < RECORDS_TRIED && bc_csv_next(csv, &mismatch) == BC_OK && csv->count > 0; i++) {
        score += csv->count > 1 ? 1 + (csv->count == previous) : 0;
        previous = csv->count;
    }
    bc_csv_rewind(csv);
    return score;
}

static void choose_delimiter(bc_csv *csv) {
    if (csv->end - csv->start > 5 && memcmp(csv->start, "sep=", 4) == 0 && strchr("\r\n", csv->start[5])) {
        csv->delimiter = csv->start[4];
        csv->cursor += 5;
        pass_line_end(csv);
        csv->start = csv->cursor;
        csv->start_line = csv->cursor_line;
        return;
    }
    char best = ',';
    int best_score = 0;
    for (const char *candidate = "\t;,|"; *candidate; candidate++) { /* in a tie, the commas are decimal marks */
        int score = agreement(csv, *candidate);
        if (score > best_score)
            best = *candidate;
        best_score = (int)bc_max(best_score, score);
    }
    csv->delimiter = best;
}

bc_status bc_csv_open(bc_csv *csv, const char *path, bc_error *err) {
    *csv = (bc_csv){.path = path, .start_line = 1};
    bc_text_span text;
    BC_TRY(bc_text_file_map(path, &csv->file, &text, err));
    csv->start = text.start;
    csv->end = text.end;
    bc_csv_rewind(csv);
    choose_delimiter(csv);
    return BC_OK;
}

void bc_csv_close(bc_csv *csv) {
    bc_file_unmap(&csv->file);
    bc_buffer_free(&csv->text);
    bc_buffer_free(&csv->pointers);
}

int bc_csv_find(const bc_csv *csv, const char *name) {
    for (int i = 0; i < csv->count; i++)
        if (strcmp(csv->fields[i], name) == 0)
            return i;
    for (int i = 0; i < csv->count; i++)
        if (bc_same_but_for_case(csv->fields[i], name))
            return i;
    return -1;
}
