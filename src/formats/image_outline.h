/* What an image file's structure tells and stb_image does not: whether it is whole, which way is up, and where its
 * palette lies. */
#pragma once

#include "base/error.h"

typedef enum { BC_JPEG, BC_PNG, BC_BMP, BC_GIF } bc_image_format;

typedef struct {
    bc_image_format format;
    int64_t width, height; /* as stored */
    int orientation;       /* EXIF's, from 1 (upright) to 8 */
    int grey_bits;         /* of a PNG without colours; else 0 */
    struct {
        size_t offset;
        int colours, stride; /* no colours: the pixels are not indices */
    } palette;
    size_t transparency_flag; /* where a GIF says that one index is not drawn, or 0 */
} bc_image_outline;

/* The message does not name the file. */
bc_status bc_image_outline_read(const uint8_t *bytes, size_t size, bc_image_outline *outline, bc_error *err);

/* Whether the first bytes are those of an image, be it in a format that cannot be read. */
enum { BC_IMAGE_SIGNATURE_BYTES = 18 };
bool bc_starts_like_image(const uint8_t *bytes, size_t size);
