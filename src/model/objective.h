/* All of a step that follows the forward pass: the loss and, in training, the backward pass and the update. */
#pragma once

#include "model/definition.h"

/* The layout of BC_IN_STATE. The mask has a byte per BC_WEIGHT_CHUNK of the trainable weights. */
enum { BC_STEP_STATE_OFFSET = 0, BC_TOTALS_OFFSET = BC_ALIGNMENT, BC_DECAY_MASK_OFFSET = 2 * BC_ALIGNMENT };

/* `outputs` are f32. */
void bc_lower_objective(const bc_definition *definition, const bc_lowering *lowering, bc_tensor *outputs);
