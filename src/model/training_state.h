/* The host's side of what training keeps on the device. */
#pragma once

#include "model/model.h"

/* Part of bc_model_start, after the regions have been cleared. */
bc_status bc_model_prepare_state(bc_model *model, bc_error *err);

bc_status bc_model_set_state(bc_model *model, bc_step_state state, bc_error *err);
bc_status bc_model_clear_totals(bc_model *model, bc_error *err);
bc_status bc_model_read_totals(bc_model *model, bc_loss_totals *totals, bc_error *err); /* waits for the device */
