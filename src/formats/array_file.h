/* Opens an array in whichever format its file's content shows: .npy, .npz or IDX. */
#pragma once

#include "formats/array.h"

/* `location` is FILE or FILE:NAME, and must outlive the array. Only compressed data is copied. */
bc_status bc_array_file_open(const char *location, bc_array *array, bc_error *err);
