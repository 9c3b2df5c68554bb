/* Where a kernel stores an op's result. */
#pragma once

#include "gpu/plan.h"

/* The op's first output, with its epilogue. */
static inline bc_destination bc_destination_of(const bc_op *op) {
    return (bc_destination){.to = op->out[0]->address,
                            .saved = bc_address_of(op->in[BC_EPILOGUE_INPUT]),
                            .type = op->out[0]->type,
                            .epilogue = op->epilogue};
}
