/* IDX, the format of MNIST: two zero bytes, the type, the rank, then the dims and the values, all big-endian. */
#pragma once

#include "formats/array.h"

bool bc_idx_recognize(const bc_preview *preview);

/* Fills `array`, which has its name already, from a stream that bc_idx_recognize accepts. */
bc_status bc_idx_read(bc_stream *stream, bc_array *array, bc_error *err);
