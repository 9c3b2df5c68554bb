/* What a file's first bytes give away: enough to unwrap it, or to tell the user what it is instead. */
#pragma once

#include "base/portable.h"

typedef enum {
    BC_SIGNATURE_UNKNOWN,
    BC_SIGNATURE_EMPTY,
    BC_SIGNATURE_GZIP,
    BC_SIGNATURE_ZIP,
    BC_SIGNATURE_PICKLE,
    BC_SIGNATURE_HDF5,
    BC_SIGNATURE_PICTURE,
    BC_SIGNATURE_WEB_PAGE,
    BC_SIGNATURE_LFS_POINTER,
} bc_signature;

bc_signature bc_signature_of(const uint8_t *bytes, size_t size);

/* Cause and cure for the signatures that a failed download leaves; NULL for the others. */
const char *bc_signature_failed_download(bc_signature signature);

#define BC_PICKLE_REFUSAL "which could run code and is never loaded; if you trust it, convert it: "
