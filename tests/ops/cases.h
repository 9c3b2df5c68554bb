/* The one table of op cases, which every back end must pass. */
#pragma once

#include "ops/op.h"

/* A second value of 0 repeats the first, and a first of 0 means 1. */
typedef int bc_pair[2];

typedef struct {
    int n, h, w, c, filters;
    bc_pair size, stride, dilation;
    bool same;   /* Keras's padding, of which the odd pixel goes at the end */
    int padding; /* else this much on every side */
    bool counts_padding;
} bc_geometry;

typedef struct {
    const char *name; /* says why the case exists */
    bc_op_id op;      /* a forward op; its gradients are checked with it */
    bc_geometry shape;
    bc_attributes as; /* of the ops without a window */
    int count;        /* elements, where the attributes do not tell */
    bool exact;       /* it runs only on inputs that leave nothing to round before the result is stored */
    double spread;    /* inputs lie within +-spread; 0 for the usual few units */
} bc_case;

extern const bc_case bc_cases[];
extern const int bc_case_count;

/* Its taps in the padding lie half a gigabyte or more from any tensor, where a card would fault if it read what a copy
 * tells it to ignore. Not for the CPU, which would fill all that padding. */
extern const bc_case bc_far_taps_case;

/* A convolution or a pooling whose shape is drawn from `seed`. */
bc_case bc_random_case(uint32_t seed);

/* Whether its run on whole numbers must give the very value of the reference. */
bool bc_case_is_exact(const bc_case *op_case);

/* Whether its op has kernels for tensors of this type. */
bool bc_case_takes(const bc_case *op_case, bc_dtype type);

int64_t bc_case_input_count(const bc_case *op_case);
bc_window bc_case_window(const bc_geometry *shape);
