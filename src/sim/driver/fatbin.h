/* What cuModuleLoadData may be given: PTX text, or a fatbin that holds some. */
#pragma once

#include "sim/fault.h"

/* The PTX that the card would run: the image itself if it is text, else the newest of a fatbin's that is not too new.
 * The text ends at a NUL or after `size` bytes. */
bool bc_sim_find_ptx(const void *image, int arch, const char **text, size_t *size, bc_sim_fault *fault);
