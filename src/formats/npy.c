/* The file is a magic string, a version, the header's length, the header, and the values. The header is a Python
 * dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (60000, 28, 28), } */
#include "formats/npy.h"

#include <inttypes.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, LONGEST_HEADER = 1 << 20, HEADER_ALIGNMENT = 64 };

bool bc_npy_recognize(const bc_preview *preview) {
    return preview->size > 0 && memcmp(preview->bytes, magic, (size_t)bc_min((int64_t)preview->size, MAGIC_SIZE)) == 0;
}

static bc_status fail_header(const bc_array *array, const char *key, bc_error *err) {
    return bc_fail(err, BC_ERR_INPUT,
                   "%s: the .npy header is damaged: it has no valid '%s'; save it again with np.save", array->name,
                   key);
}

static bool is_quote(char c) {
    return c == '\'' || c == '"';
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

/* The text after `'key':`, or an empty one. */
static const char *find_value(const char *header, const char *key) {
    for (const char *at = strstr(header, key); at; at = strstr(at + 1, key)) {
        const char *after = at + strlen(key);
        if (at > header && is_quote(at[-1]) && is_quote(*after) && *skip_spaces(after + 1) == ':')
            return skip_spaces(skip_spaces(after + 1) + 1);
    }
    return "";
}

static bc_status fail_type(const bc_array *array, const char *code, int length, bc_error *err) {
    bc_error_set(err, BC_ERR_INPUT, "%s: it holds ", array->name);
    if (code[0] == 'O')
        bc_error_append(err, "pickled Python objects, which could run code and are never loaded; if you trust the "
                             "file, convert it: np.save('out.npy', np.stack(np.load(FILE, allow_pickle=True))"
                             ".astype('float32'))");
    else if (code[0] == 'U' || code[0] == 'S')
        bc_error_append(err, "text, not numbers; to number the classes by name: "
                             "np.save('y.npy', np.unique(y, return_inverse=True)[1])");
    else if (code[0] == 'c')
        bc_error_append(err, "complex numbers; save their parts as channels: np.stack([x.real, x.imag], axis=-1)");
    else
        bc_error_append(err, "the type '%.*s', not integers or floats of up to 64 bits; save x.astype('float32')",
                        (int)bc_min(length, 16), code);
    return BC_ERR_INPUT;
}

static bc_status parse_type(const char *text, bc_array *array, bc_error *err) {
    static const struct {
        const char *code;
        bc_scalar_kind kind;
    } types[] = {
        {"b1", BC_SCALAR_U8},  {"u1", BC_SCALAR_U8},  {"u2", BC_SCALAR_U16}, {"u4", BC_SCALAR_U32},
        {"u8", BC_SCALAR_U64}, {"i1", BC_SCALAR_I8},  {"i2", BC_SCALAR_I16}, {"i4", BC_SCALAR_I32},
        {"i8", BC_SCALAR_I64}, {"f2", BC_SCALAR_F16}, {"f4", BC_SCALAR_F32}, {"f8", BC_SCALAR_F64},
    };
    if (text[0] == '[')
        return bc_fail(err, BC_ERR_INPUT,
                       "%s: it holds records with named fields; save one field, or all of them as columns with "
                       "numpy.lib.recfunctions.structured_to_unstructured",
                       array->name);
    if (!is_quote(text[0]))
        return fail_header(array, "descr", err);
    array->type.big_endian = text[1] == '>';
    const char *code = text + 1 + strspn(text + 1, "<>|=");
    int length = (int)strcspn(code, "'\"");
    for (int i = 0; i < BC_COUNT(types); i++) {
        if (length == 2 && bc_starts_with(code, types[i].code)) {
            array->type.kind = types[i].kind;
            return BC_OK;
        }
    }
    return fail_type(array, code, length, err);
}

static bc_status parse_shape(const char *text, bc_array *array, bc_error *err) {
    if (*text != '(')
        return fail_header(array, "shape", err);
    for (text = skip_spaces(text + 1); *text != ')'; array->rank++) {
        if (array->rank == BC_ARRAY_MAX_RANK)
            return bc_fail(err, BC_ERR_INPUT, "%s: the array has more than %d axes; reshape it to fewer", array->name,
                           BC_ARRAY_MAX_RANK);
        char digits[24] = {0};
        size_t length = strspn(text, "0123456789");
        memcpy(digits, text, length < sizeof digits ? length : 0);
        if (!bc_parse_integer(digits, &array->dims[array->rank]))
            return fail_header(array, "shape", err);
        text = skip_spaces(text + length + (text[length] == 'L')); /* Python 2 wrote 28L */
        if (*text != ',' && *text != ')')
            return fail_header(array, "shape", err);
        text = skip_spaces(text + (*text == ','));
    }
    return BC_OK;
}

static bc_status parse_header(const char *header, bc_array *array, bc_array_order *order, bc_error *err) {
    BC_TRY(parse_type(find_value(header, "descr"), array, err));
    const char *fortran = find_value(header, "fortran_order");
    if (!bc_starts_with(fortran, "True") && !bc_starts_with(fortran, "False"))
        return fail_header(array, "fortran_order", err);
    *order = bc_starts_with(fortran, "True") ? BC_ORDER_FORTRAN : BC_ORDER_C;
    return parse_shape(find_value(header, "shape"), array, err);
}

bc_status bc_npy_read(bc_stream *stream, bc_array *array, bc_error *err) {
    uint8_t opening[MAGIC_SIZE + 2];
    BC_TRY(bc_stream_read_header(stream, opening, sizeof opening, err));
    int version = opening[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return bc_fail(err, BC_ERR_INPUT, "%s: this is .npy version %d, not 1, 2 or 3; save it again with np.save",
                       array->name, version);
    uint32_t length = 0;
    BC_TRY(bc_stream_read_header(stream, &length, version == 1 ? 2 : 4, err));
    if (length > LONGEST_HEADER)
        return fail_header(array, "length", err);

    char *header = bc_alloc(length + 1, 1);
    if (!header)
        return bc_fail_memory(err);
    bc_array_order order = BC_ORDER_C;
    bc_status status = bc_stream_read_header(stream, header, length, err);
    if (status == BC_OK)
        status = parse_header(header, array, &order, err);
    bc_free(header);
    return status == BC_OK ? bc_array_take_data(array, order, stream, err) : status;
}

void bc_npy_header(bc_buffer *out, const int64_t *dims, int rank) {
    bc_buffer header = {0};
    bc_buffer_format(&header, "{'descr': '<f4', 'fortran_order': False, 'shape': (");
    for (int i = 0; i < rank; i++)
        bc_buffer_format(&header, "%s%" PRId64, i ? ", " : "", dims[i]);
    bc_buffer_format(&header, "%s), }", rank == 1 ? "," : "");
    int64_t unpadded = MAGIC_SIZE + 4 + (int64_t)header.length + 1;
    bc_buffer_format(&header, "%*s\n", (int)(bc_round_up(unpadded, HEADER_ALIGNMENT) - unpadded), "");

    const uint8_t version_and_length[] = {1, 0, (uint8_t)header.length, (uint8_t)(header.length >> 8)};
    out->failed |= header.failed;
    bc_buffer_append(out, magic, MAGIC_SIZE);
    bc_buffer_append(out, version_and_length, sizeof version_and_length);
    bc_buffer_append(out, header.data, header.length);
    bc_buffer_free(&header);
}
