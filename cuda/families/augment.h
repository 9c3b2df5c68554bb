/* The kernels of augment.cu. Compiles as C and as CUDA. */
#pragma once

#include "arguments.h"
#include "ops/formulas/augment.h"

/* A thread owns up to four neighbouring channels of one pixel of the output. */
typedef struct {
    uint64_t from, to;
    uint32_t from_type; /* a bc_dtype; the output has the same, but f32 for bytes */
    uint32_t threads, channels;
    bc_divisor quads, width, height;
} bc_pixel_grid;

typedef struct {
    bc_pixel_grid grid;
    bc_up_sampling up;
    bc_divisor size_h, size_w;
} bc_up_sampling_args;

typedef struct {
    bc_pixel_grid grid;
    bc_padding padding;
} bc_padding_args;

typedef struct {
    bc_pixel_grid grid;
    uint64_t state;
    bc_spatial_dropout dropout;
} bc_spatial_dropout_args;

typedef struct {
    uint64_t state, maps;
    bc_moves moves;
} bc_draw_maps_args;

typedef struct {
    bc_pixel_grid grid;
    uint64_t maps;
    bc_warp warp;
} bc_warp_args;

typedef struct {
    bc_pixel_grid grid;
    uint64_t state, means;
    bc_retouch retouch;
} bc_retouch_args;

typedef struct {
    bc_pixel_grid grid;
    uint64_t state;
    bc_erasing erasing;
} bc_erasing_args;

/* clang-format off */
#define BC_AUGMENT_KERNELS(X) \
    X(augment, up_sample,          bc_up_sampling_args,     up_sample) \
    X(augment, up_sample_gradient, bc_up_sampling_args,     up_sample_gradient) \
    X(augment, pad,                bc_padding_args,         pad) \
    X(augment, spatial_dropout,    bc_spatial_dropout_args, spatial_dropout) \
    X(augment, draw_maps,          bc_draw_maps_args,       draw_maps) \
    X(augment, warp,               bc_warp_args,            warp) \
    X(augment, retouch,            bc_retouch_args,         retouch) \
    X(augment, erase,              bc_erasing_args,         erase)
/* clang-format on */

#define BC_AUGMENT_ARGUMENTS                                                                                           \
    bc_up_sampling_args up_sampling;                                                                                   \
    bc_padding_args padding;                                                                                           \
    bc_spatial_dropout_args spatial_dropout;                                                                           \
    bc_draw_maps_args draw_maps;                                                                                       \
    bc_warp_args warp;                                                                                                 \
    bc_retouch_args retouch;                                                                                           \
    bc_erasing_args erasing;
