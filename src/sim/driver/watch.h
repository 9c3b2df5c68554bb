/* Host memory that a queued copy will use. The host must leave it alone until it knows that the copy is done, and a
 * snapshot tells whether it did. */
#pragma once

#include "sim/driver/clock.h"
#include "sim/driver/work.h"

typedef struct {
    bc_sim_ranges ranges;
    uint8_t *snapshot;
    const char *origin;
    size_t track;
    uint64_t first, last; /* positions in the track: repeats of a copy share its watch */
} bc_sim_watch;

typedef struct {
    bc_sim_watch *items;
    size_t count;
} bc_sim_watches;

/* Watches the host's ends of the work's copies, which are about to be queued at this position. */
bool bc_sim_watches_add(bc_sim_watches *watches, const bc_sim_work *work, size_t track, uint64_t position,
                        bc_sim_fault *fault);

/* Comes before the work at this position runs. A changed buffer becomes a fault of the track's context. */
void bc_sim_watches_inspect(const bc_sim_watches *watches, size_t track, uint64_t position);

/* Accepts what queued work has written. With no touch, it may have written anything. */
void bc_sim_watches_excuse(bc_sim_watches *watches, const bc_sim_touch *touch);

/* Inspects for the last time, and drops, those whose copies the host knows to be done. */
void bc_sim_watches_retire(bc_sim_watches *watches, const bc_sim_clock *known);

/* The watch on any of these bytes, or NULL. */
const bc_sim_watch *bc_sim_watch_on(const bc_sim_watches *watches, uint64_t address, uint64_t bytes);
