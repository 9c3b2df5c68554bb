/* NumPy's .npy format. */
#pragma once

#include "base/text.h"

/* Appends the header of a little-endian float32 array in C order; the values follow it. */
void bc_npy_header(bc_buffer *out, const int64_t *dims, int rank);
