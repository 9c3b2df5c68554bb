#include "formats/text_file.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "formats/signature.h"

static bool is_utf8(const char *start, size_t length) {
    json_t *checked = memchr(start, 0, length) ? NULL : json_stringn(start, length);
    bool valid = checked != NULL;
    json_decref(checked);
    return valid;
}

bc_status bc_text_file_map(const char *path, bc_mapping *file, bc_text_span *text, bc_error *err) {
    BC_TRY(bc_file_map(path, file, err));
    bc_signature signature = bc_signature_of(file->bytes, file->size);
    if (bc_signature_failed_download(signature))
        return bc_fail(err, BC_ERR_INPUT, "%s: %s", path, bc_signature_failed_download(signature));
    if (signature == BC_SIGNATURE_ZIP || signature == BC_SIGNATURE_GZIP)
        return bc_fail(err, BC_ERR_INPUT,
                       "%s: this is an archive or a workbook, not text; unpack it, or save it as CSV", path);

    *text = (bc_text_span){(const char *)file->bytes, (const char *)file->bytes + file->size};
    if (file->size >= 3 && memcmp(text->start, "\xef\xbb\xbf", 3) == 0)
        text->start += 3;
    int64_t number = 1;
    for (const char *line = text->start; line < text->end; number++) {
        const char *newline = memchr(line, '\n', (size_t)(text->end - line)), *next = newline ? newline + 1 : text->end;
        if (!is_utf8(line, (size_t)(next - line)))
            return bc_fail(err, BC_ERR_INPUT,
                           "%s:%" PRId64 ": this is not UTF-8 text; save the file with that encoding (in Excel, as "
                           "\"CSV UTF-8\")",
                           path, number);
        line = next;
    }
    return BC_OK;
}

static bool is_no_break_space(const char *bytes) {
    return memcmp(bytes, "\xc2\xa0", 2) == 0;
}

bc_text_span bc_trim(bc_text_span text) {
    while (text.start < text.end) {
        bool two_left = text.end - text.start >= 2;
        if (*text.start == ' ' || *text.start == '\t')
            text.start++;
        else if (text.end[-1] == ' ' || text.end[-1] == '\t')
            text.end--;
        else if (two_left && is_no_break_space(text.start))
            text.start += 2;
        else if (two_left && is_no_break_space(text.end - 2))
            text.end -= 2;
        else
            break;
    }
    return text;
}
