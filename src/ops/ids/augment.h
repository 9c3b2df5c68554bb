BC_OP_UP_SAMPLE,              /* x -> y */
    BC_OP_UP_SAMPLE_GRADIENT, /* dy -> dx */
    BC_OP_PAD,                /* x -> y */
    BC_OP_SPATIAL_DROPOUT,    /* x, a bc_step_state -> y */
    BC_OP_DRAW_MAPS,          /* a bc_step_state -> a bc_pixel_map for each sample and move */
    BC_OP_WARP,               /* x (floats, u8 or i32), maps -> y (f32 for u8, else of x's type) */
    BC_OP_RETOUCH,            /* x (floats or u8), a bc_step_state, [f32 means[n][c]] -> y */
    BC_OP_ERASE,              /* x (floats or u8), a bc_step_state -> y */
