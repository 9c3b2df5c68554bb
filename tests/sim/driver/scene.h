/* What the tests of ordering start from: two non-blocking streams, two events, and a few words on either side. */
#pragma once

#include "sim/rig.h"

enum { NON_BLOCKING = 1, GLOBAL_MODE = 0, THREAD_LOCAL_MODE = 1, RELAXED_MODE = 2, WORDS = 4 };

extern CUstream first, second;
extern CUevent start, end;
extern CUdeviceptr word;  /* WORDS of them, each 1 */
extern uint32_t *pinned;  /* WORDS of them, each 0 */
extern CUfunction triple; /* multiplies the word that it is given by 3 */

int set_scene(void **state);

CUresult launch_on(CUstream stream, CUfunction function, CUdeviceptr address);

/* These two work on the first word. */
CUresult launch(CUstream stream);
uint32_t read_on(CUstream stream);

/* Makes `later` wait for all that `earlier` holds. */
void order(CUstream earlier, CUstream later);
