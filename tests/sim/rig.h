/* A rig for running a few lines of PTX on the simulator. */
#pragma once

#include "sim/driver/api.h"
#include "sim/driver/extras.h"
#include "sim/fault.h"
#include "sim/machine/memory.h"
#include "support/testing.h"

#define assert_cuda(call) bc_rig_check(call, BC_SIM_OK, "", __FILE__, __LINE__)
#define assert_cuda_fails(call, code, part) bc_rig_check(call, code, part, __FILE__, __LINE__)
void bc_rig_check(CUresult got, CUresult wanted, const char *part, const char *file, int line);

/* Makes a fresh context current, closing the last one. NULL means the default card, or the best vector unit. */
void bc_rig_open(const char *arch, const char *simd);
void bc_rig_open_fast(const char *arch, const char *simd); /* with BARECUDA_SIM_CHECKS=fast */
int bc_rig_close(void **state);

/* The values of BARECUDA_SIM_SIMD, "off" first. */
enum { BC_RIG_SIMD_LEVELS = 4 };
extern const char *const bc_rig_simd[BC_RIG_SIMD_LEVELS];

/* Loads a kernel for the open card whose one parameter is a buffer. Before the body, these are set:
 *   %t  the thread's number in the grid     %data  the buffer      %mine  the address of word %t of it
 * and these are free to use: %r0-31, %d0-7 (64 bits), %h0-3 (16 bits), %p0-3, and the shared arrays `tile` of
 * 1024 bytes and `dynamic`. */
CUresult bc_rig_load(const char *body, CUfunction *function);

typedef struct {
    uint32_t blocks, threads; /* 1 and 32 if left out */
    uint32_t dynamic_shared;
} bc_rig_shape;

/* Loads the body and runs it on a copy of `words`, which it then overwrites. Gives the first error. */
CUresult bc_rig_run(const char *body, bc_rig_shape shape, void *words, size_t bytes);
