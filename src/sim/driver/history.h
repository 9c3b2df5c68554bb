/* What a track's finished work touched, for as long as other tracks may race with it. */
#pragma once

#include "sim/driver/touch.h"

/* A zeroed history is empty. */
typedef struct {
    bc_sim_touches touches; /* in the order of their positions */
    bc_sim_touch summary;   /* holds all the bytes of the first `summarized`, so a search can usually skip them */
    size_t summarized;
} bc_sim_history;

/* Takes the touch's ranges away. */
bool bc_sim_history_add(bc_sim_history *history, bc_sim_touch *touch, bc_sim_fault *fault);

/* The latest touch after a position that clashes with this one, or NULL. */
const bc_sim_touch *bc_sim_history_find(const bc_sim_history *history, uint64_t after, const bc_sim_touch *touch,
                                        bc_sim_clash *clash);

/* Drops the touches up to a position. */
void bc_sim_history_drop(bc_sim_history *history, uint64_t position);
