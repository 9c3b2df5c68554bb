/* Ops that join tensors. */
#pragma once

#include "ops/program.h"

bc_tensor *bc_emit_add(bc_program *program, bc_tensor *a, bc_tensor *b);
