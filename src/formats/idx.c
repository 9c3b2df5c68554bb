#include "formats/idx.h"

static bool find_kind(uint8_t code, bc_scalar_kind *kind) {
    static const struct {
        uint8_t code;
        bc_scalar_kind kind;
    } types[] = {
        {0x08, BC_SCALAR_U8},  {0x09, BC_SCALAR_I8},  {0x0b, BC_SCALAR_I16},
        {0x0c, BC_SCALAR_I32}, {0x0d, BC_SCALAR_F32}, {0x0e, BC_SCALAR_F64},
    };
    for (int i = 0; i < BC_COUNT(types); i++) {
        if (types[i].code == code) {
            *kind = types[i].kind;
            return true;
        }
    }
    return false;
}

bool bc_idx_recognize(const bc_preview *preview) {
    bc_scalar_kind kind;
    const uint8_t *opening = preview->bytes;
    return opening[0] == 0 && opening[1] == 0 && find_kind(opening[2], &kind) && opening[3] <= BC_ARRAY_MAX_RANK;
}

bc_status bc_idx_read(bc_stream *stream, bc_array *array, bc_error *err) {
    uint8_t word[4];
    BC_TRY(bc_stream_read_header(stream, word, sizeof word, err));
    find_kind(word[2], &array->type.kind);
    array->type.big_endian = array->type.kind != BC_SCALAR_U8;
    array->rank = word[3];
    for (int axis = 0; axis < array->rank; axis++) {
        BC_TRY(bc_stream_read_header(stream, word, sizeof word, err));
        array->dims[axis] = (int64_t)bc_scalar_read((bc_scalar_type){BC_SCALAR_U32, .big_endian = true}, word);
    }
    return bc_array_take_data(array, BC_ORDER_C, stream, err);
}
