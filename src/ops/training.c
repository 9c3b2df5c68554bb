/* The ops round the network: the loss, the update and the step counter. */
#include "ops/training.h"

static const bc_op_kind loss_kind = {.id = BC_OP_LOSS, .family = BC_TRAINING_OPS, .name = "loss", .updates = 1 << 1};
static const bc_op_kind squared_norm_kind = {
    .id = BC_OP_SQUARED_NORM, .family = BC_TRAINING_OPS, .name = "squared_norm"};
static const bc_op_kind update_kind = {
    .id = BC_OP_UPDATE, .family = BC_TRAINING_OPS, .name = "update", .updates = 1 << 0 | 1 << 1};
static const bc_op_kind advance_kind = {
    .id = BC_OP_ADVANCE, .family = BC_TRAINING_OPS, .name = "advance", .updates = 1 << 0};

void bc_emit_loss(bc_program *program, bc_loss loss, bc_tensor *outputs, bc_tensor *targets, bc_tensor *totals) {
    if (outputs->needs_gradient)
        outputs->gradient = bc_temporary(program, BC_F32, outputs->count);
    bc_op op = {.kind = &loss_kind, .as.loss = loss, .in = {outputs, targets}, .out = {outputs->gradient, totals}};
    bc_emit(program, op);
}

void bc_emit_update(bc_program *program, bc_optimizer optimizer, bc_update_operands operands) {
    bc_tensor *squared_norm = NULL;
    if (isfinite(optimizer.clip_norm))
        squared_norm = bc_emit_new(program, (bc_op){.kind = &squared_norm_kind, .in = {operands.gradients}}, 1);
    bc_emit(program, (bc_op){.kind = &update_kind,
                             .as.optimizer = optimizer,
                             .in = {operands.gradients, operands.step_state, squared_norm, operands.decay_mask},
                             .out = {operands.weights, operands.slots}});
}

void bc_emit_advance(bc_program *program, int64_t samples, bc_tensor *step_state) {
    bc_emit(program, (bc_op){.kind = &advance_kind, .as.samples = (uint32_t)samples, .out = {step_state}});
}
