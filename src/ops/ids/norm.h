/* In the next four, all but x, y, dy and dx hold floats per channel. Those four may have any float type. */
BC_OP_BATCH_NORM,              /* x (or u8), [mean], variance, [gamma], [beta] ->
                                * y, [running mean (updated)], [running variance (updated)] */
    BC_OP_BATCH_NORM_SUMS,     /* dy, x, mean, variance, [gamma] -> [dgamma], [dbeta], [terms: see BC_TERM_DY] */
    BC_OP_BATCH_NORM_GRADIENT, /* dy, x, mean, terms -> dx */
    BC_OP_FOLD,                /* f32 weights, seen as [any][channels][rows]; mean, variance, [gamma], [beta], [bias] ->
                                * weights of any float type and a bias, which give the normalized result */
