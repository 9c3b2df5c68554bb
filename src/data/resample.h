/* Bringing a decoded image upright and to the model's size. */
#pragma once

#include "config/source.h"
#include "formats/image.h"

typedef struct {
    int32_t start, length;
} bc_pixel_run;

typedef struct {
    bc_pixel_run y, x;
} bc_pixel_box;

/* Which part of the upright image goes to which part of the result; the rest of that is zero. */
typedef struct {
    bc_pixel_box from, to;
    bc_extent result;
} bc_placement;

bc_placement bc_place_image(bc_extent image, bc_extent result, bc_fit fit);

/* Pillow's bilinear filter, which widens as the image shrinks so that every pixel counts. Takes the first `channels`
 * of each pixel. False when memory runs out. */
bool bc_resample_smoothly(const bc_image *image, bc_placement placement, int channels, uint8_t *result);

/* Each pixel of the result is the one under its centre. For images of one channel. */
void bc_resample_nearest(const bc_image *image, bc_placement placement, uint8_t *result);
