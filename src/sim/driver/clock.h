/* Vector clocks: for each track of work, how many of its items come before some moment. */
#pragma once

#include "sim/fault.h"

#include <stdint.h>

/* A zeroed clock is the beginning of time. */
typedef struct {
    uint64_t *items;
    size_t count;
} bc_sim_clock;

static inline uint64_t bc_sim_clock_at(const bc_sim_clock *clock, size_t track) {
    return track < clock->count ? clock->items[track] : 0;
}

/* Both move the clock forward only. */
bool bc_sim_clock_advance(bc_sim_clock *clock, size_t track, uint64_t position, bc_sim_fault *fault);
bool bc_sim_clock_join(bc_sim_clock *clock, const bc_sim_clock *other, bc_sim_fault *fault);

bool bc_sim_clock_includes(const bc_sim_clock *clock, const bc_sim_clock *other);
void bc_sim_clock_clear(bc_sim_clock *clock);
