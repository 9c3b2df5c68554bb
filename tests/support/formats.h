/* The number formats of tensor cores, written apart from the simulator's and the kernels'. */
#pragma once

#include <stddef.h>

typedef enum {
    BC_FORMAT_F64,
    BC_FORMAT_F32,
    BC_FORMAT_TF32,
    BC_FORMAT_F16,
    BC_FORMAT_BF16,
    BC_FORMAT_E4M3,
    BC_FORMAT_E5M2,
    BC_FORMAT_S32,
    BC_FORMAT_S8,
    BC_FORMAT_U8
} bc_format;

size_t bc_format_bytes(bc_format format);

/* Zero for the integers. */
int bc_format_fraction_bits(bc_format format);

/* The gap between the format's numbers at this magnitude, which is finite. */
double bc_format_last_place(bc_format format, double value);

/* The nearest value that the format holds, ties to even. For an integer, `value` must be in range. */
double bc_format_round(bc_format format, double value);

/* Writes a value that the format holds. */
void bc_format_put(bc_format format, void *array, size_t index, double value);
double bc_format_get(bc_format format, const void *array, size_t index);
