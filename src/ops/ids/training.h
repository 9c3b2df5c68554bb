BC_OP_LOSS,                 /* outputs, targets (or one i32 class per row), then the bc_loss_adjustments and [the
                             * labelled rows] -> [gradient of the mean over rows], a bc_loss_totals (updated) */
    BC_OP_COUNT_LABELLED,   /* one i32 class per row -> how many are not the loss's ignored one */
    BC_OP_TALLY,            /* outputs, targets as for the loss -> a u64 per counter (updated) */
    BC_OP_PENALTY,          /* weights, l1 and l2 per BC_WEIGHT_CHUNK -> the sum of bc_penalty */
    BC_OP_PENALTY_GRADIENT, /* the same, [a bc_loss_scale] -> gradients (updated) */
    BC_OP_ACCUMULATE,       /* gradients, a bc_step_state -> their sum since the last update (updated) */
    BC_OP_SQUARED_NORM,     /* x -> the sum of its squares */
    BC_OP_UPDATE,           /* gradients, a bc_step_state, [squared norm], [u8 per BC_WEIGHT_CHUNK: it decays; NULL
                             * if all do], [a bc_loss_scale] -> weights, [slots[slot][weight]], [the weights in 16
                             * bits], all updated. Here and above, weights come in whole chunks. */
    BC_OP_ADVANCE,          /* [squared norm] -> a bc_step_state, [a bc_loss_scale], both updated */
