/* A tensor's elements as doubles. */
#pragma once

#include "base/dtype.h"
#include "support/formats.h"

static inline bc_format bc_format_of(bc_dtype type) {
    static const bc_format formats[] = {[BC_F32] = BC_FORMAT_F32,
                                        [BC_I32] = BC_FORMAT_S32,
                                        [BC_U8] = BC_FORMAT_U8,
                                        [BC_F16] = BC_FORMAT_F16,
                                        [BC_BF16] = BC_FORMAT_BF16};
    return formats[type];
}

/* The commonest type goes the short way. */
static inline double bc_element_get(bc_dtype type, const void *elements, int64_t index) {
    return type == BC_F32 ? ((const float *)elements)[index]
                          : bc_format_get(bc_format_of(type), elements, (size_t)index);
}

static inline void bc_element_set(bc_dtype type, void *elements, int64_t index, double value) {
    if (type == BC_F32)
        ((float *)elements)[index] = (float)value;
    else
        bc_format_put(bc_format_of(type), elements, (size_t)index, bc_format_round(bc_format_of(type), value));
}
