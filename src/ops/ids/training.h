BC_OP_LOSS,             /* outputs, targets (or one i32 class per row) ->
                         * [gradient of the mean over rows], a bc_loss_totals (updated) */
    BC_OP_SQUARED_NORM, /* x -> the sum of its squares */
    BC_OP_UPDATE,       /* gradients, a bc_step_state, [squared norm], [u8 per BC_WEIGHT_CHUNK: it decays; NULL
                         * if all do] -> weights (updated), [slots[slot][weight] (updated)].
                         * The count is a multiple of BC_WEIGHT_CHUNK. */
    BC_OP_ADVANCE,      /* -> a bc_step_state (updated) */
