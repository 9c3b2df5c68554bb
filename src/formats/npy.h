/* NumPy's .npy format. */
#pragma once

#include "base/text.h"
#include "formats/array.h"

bool bc_npy_recognize(const bc_preview *preview);

/* Fills `array`, which has its name already, from a stream that bc_npy_recognize accepts. */
bc_status bc_npy_read(bc_stream *stream, bc_array *array, bc_error *err);

/* Appends the header of a little-endian float32 array in C order; the values follow it. */
void bc_npy_header(bc_buffer *out, const int64_t *dims, int rank);
