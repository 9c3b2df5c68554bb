/* What the tests tell the kernels that multiply, and what those answer. Compiles as C and as CUDA. */
#pragma once

#include <stdint.h>

/* One pass of a convolution. A matrix product is a pass of a convolution whose filters have one tap. */
typedef struct {
    int images, height, width, channels;
    int filters, size, padding, stride, dilation;
    int out_height, out_width;
    uint64_t a, b, result;
} bc_problem;

/* CUTLASS's kernels take parameters that only its own C++ can work out. So each kernel NAME comes with a kernel
 * plan_NAME, whose one thread turns a problem into this, and the host passes the parameters on by value. */
typedef struct {
    uint64_t parameters[128];
    unsigned grid[3], threads, shared_bytes;
} bc_plan;
