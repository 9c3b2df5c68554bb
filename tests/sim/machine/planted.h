/* Bugs planted in a few lines of PTX, each beside its fix. */
#pragma once

#include "sim/rig.h"

/* The body has a hole, `?`, which takes the fix and then the bug. */
typedef struct {
    const char *body, *bug, *fix;
    int code; /* 719 if left out */
    bool cooperative;
    const char *message;
    const char *arch;
} bc_planted_bug;

enum { BC_PLANTED_UNWRITTEN = 1024 };

/* Each fix must run, and each bug must give its code and the same message on any number of host threads.
 * The buffer is zeros, except that nothing has written its bytes from BC_PLANTED_UNWRITTEN on. */
void bc_check_planted(const bc_planted_bug *bugs, int count, bc_rig_shape shape, size_t bytes);
