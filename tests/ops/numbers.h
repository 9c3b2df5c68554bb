/* A tensor's elements as doubles. The 16-bit formats are worked out from their definitions, not from any kernel's. */
#pragma once

#include "base/dtype.h"

double bc_element_get(bc_dtype type, const void *elements, int64_t index);
void bc_element_set(bc_dtype type, void *elements, int64_t index, double value); /* float types only */

/* The nearest number of the type, with ties to even. */
double bc_rounded_to(bc_dtype type, double value);

/* The gap between the type's numbers at this magnitude. */
double bc_last_place(bc_dtype type, double value);
