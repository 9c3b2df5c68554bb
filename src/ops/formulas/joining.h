/* The shapes of the ops that join tensors. Compiles as C and as CUDA. */
#pragma once

#include "base/portable.h"

enum { BC_MAX_PARTS = 6 }; /* that one op concatenates */

/* A tensor [outer][middle][inner], and a smaller one [outer][inner] that is repeated along the middle to match it. */
typedef struct {
    int32_t outer, middle, inner;
} bc_spread;

/* Matrices side by side. Their widths follow from their sizes. */
typedef struct {
    int32_t rows;
    int32_t first; /* the column at which a slice starts */
} bc_columns;

typedef union {
    bc_spread spread;
    bc_columns columns;
} bc_joining;
