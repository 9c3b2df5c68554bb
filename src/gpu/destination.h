/* Where a kernel stores an op's result. */
#pragma once

#include "gpu/plan.h"

/* The op's first output, with its epilogue. */
static inline bc_destination bc_destination_of(const bc_op *op) {
    const bc_tensor *saved = op->in[op->kind->id == BC_OP_ACTIVATION_GRADIENT ? 1 : BC_EPILOGUE_INPUT];
    bool masked = bc_op_fusions(op) & BC_FUSED_READS_MASK;
    return (bc_destination){.to = op->out[0]->address,
                            .addend = bc_address_of(op->in[BC_ADDEND_INPUT]),
                            .saved = masked ? 0 : bc_address_of(saved),
                            .mask = masked ? bc_address_of(saved) : 0,
                            .type = op->out[0]->type,
                            .epilogue = op->epilogue};
}
