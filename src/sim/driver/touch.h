/* The bytes that a piece of work touched, and whether two pieces may run in either order. */
#pragma once

#include "sim/machine/launch.h"

typedef struct {
    char who[200]; /* "kernel scale" */
    bc_sim_ranges bytes[BC_SIM_USES];
    uint64_t position; /* of the work in its track */
} bc_sim_touch;

typedef struct {
    bc_sim_touch *items;
    size_t count;
} bc_sim_touches;

typedef struct {
    uint64_t address;
    bc_sim_use uses[2];
} bc_sim_clash;

/* Ranges must be added in the order of their starts. */
bool bc_sim_ranges_add(bc_sim_ranges *ranges, uint64_t begin, uint64_t bytes, bc_sim_fault *fault);
bool bc_sim_ranges_equal(const bc_sim_ranges *a, const bc_sim_ranges *b);
/* Gives the lowest address that is in both. */
bool bc_sim_ranges_meet(const bc_sim_ranges *a, const bc_sim_ranges *b, uint64_t *address);

/* Reads do not clash with reads, nor atomic updates with each other. */
bool bc_sim_touches_clash(const bc_sim_touch *a, const bc_sim_touch *b, bc_sim_clash *clash);
bool bc_sim_touches_equal(const bc_sim_touch *a, const bc_sim_touch *b);

/* Adds the other's bytes to the touch. */
bool bc_sim_touch_merge(bc_sim_touch *touch, const bc_sim_touch *other, bc_sim_fault *fault);

/* "reads", "writes" and the like. */
const char *bc_sim_use_verb(bc_sim_use use);

void bc_sim_touch_free(bc_sim_touch *touch);
/* Frees `count` items from `first` on, and closes the gap. */
void bc_sim_touches_remove(bc_sim_touches *touches, size_t first, size_t count);
void bc_sim_touches_free(bc_sim_touches *touches);
