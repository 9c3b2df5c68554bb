/* Which ops write and read each tensor of a program. */
#pragma once

#include "ops/program.h"

enum { BC_NO_OP = -1 };

typedef struct {
    int writer, last_reader; /* the last of each, or BC_NO_OP; the host reads the result after the last op */
    int readers;
} bc_use;

/* One for each tensor, to be freed; NULL if memory runs out. */
bc_use *bc_find_uses(const bc_program *program);

BC_INLINE bc_use *bc_use_of(bc_use *uses, const bc_program *program, const bc_tensor *tensor) {
    return &uses[tensor - program->tensors];
}
