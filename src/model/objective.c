#include "model/objective.h"

#include "graph/passes.h"

static void lower_loss(const bc_recipe *recipe, const bc_lowering *lowering, bc_tensor *outputs) {
    bc_program *program = lowering->program;
    bc_loss loss = recipe->loss;
    loss.rows *= lowering->samples;
    program->layer = "loss";
    bc_emit_loss(program, loss, outputs, *lowering->targets,
                 bc_persistent(program, BC_IN_STATE, BC_TOTALS_OFFSET, BC_U8, sizeof(bc_loss_totals)));
}

static void lower_update(const bc_definition *definition, const bc_lowering *lowering) {
    bc_program *program = lowering->program;
    const bc_optimizer_settings *optimizer = &definition->recipe.optimizer;
    int64_t count = definition->network.trainable_floats;
    bc_update_operands operands = {
        .weights = bc_persistent(program, BC_IN_WEIGHTS, 0, BC_F32, count),
        .gradients = bc_persistent(program, BC_IN_GRADIENTS, 0, BC_F32, count),
        .step_state = lowering->step_state,
    };
    if (optimizer->formula.slots > 0)
        operands.slots = bc_persistent(program, BC_IN_OPTIMIZER, 0, BC_F32, optimizer->formula.slots * count);
    if (optimizer->undecayed.count > 0)
        operands.decay_mask = bc_persistent(program, BC_IN_STATE, BC_DECAY_MASK_OFFSET, BC_U8, count / BC_WEIGHT_CHUNK);
    program->layer = "optimizer";
    if (count > 0)
        bc_emit_update(program, optimizer->formula, operands);
    bc_emit_advance(program, lowering->samples, lowering->step_state);
}

void bc_lower_objective(const bc_definition *definition, const bc_lowering *lowering, bc_tensor *outputs) {
    lower_loss(&definition->recipe, lowering, outputs);
    if (!lowering->training)
        return;
    bc_differentiate(lowering->program);
    lower_update(definition, lowering);
}
