/* What a request costs, for the usual patterns. machine/counters.c works out the rest, and keeps the counts. */
#pragma once

#include "sim/machine/address.h"
#include "sim/simd/lanes.h"

/* Divides the addresses by 2^shift. Returns the lanes, leaving out each whose unit is that of the lane before it. */
BC_SIM_INLINE uint32_t bc_sim_heads_of_runs(const uint32_t *addresses, int shift, uint32_t lanes, uint32_t *units) {
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        units[lane] = addresses[lane] >> shift;
    bc_sim_slot repeats;
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        repeats[lane] = -(uint32_t)(units[lane] == addresses[lane - 1] >> shift);
    return lanes & ~(bc_sim_collect(repeats) & lanes << 1);
}

/* Zero unless the lanes' sectors rise. `addresses` has their low words, and a zero before the first. */
BC_SIM_INLINE uint32_t bc_sim_rising_sectors(const uint32_t *addresses, uint32_t lanes) {
    bc_sim_slot sectors;
    uint32_t heads = bc_sim_heads_of_runs(addresses, BC_SIM_SECTOR_SHIFT, lanes, sectors), next = 0;
    if (lanes == BC_SIM_ALL_LANES) {
        uint32_t falls = 0;
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            falls |= addresses[lane] < addresses[lane - 1];
        if (!falls)
            return bc_sim_count_lanes(heads);
    }
    for (uint32_t left = heads; left; left &= left - 1) {
        if (sectors[bc_sim_first_lane(left)] < next)
            return 0;
        next = sectors[bc_sim_first_lane(left)] + 1;
    }
    return bc_sim_count_lanes(heads);
}

/* Whether each group of lanes that is served together wants each bank for one unit at most. False if unsure. */
BC_SIM_INLINE bool bc_sim_is_free_of_conflicts(const uint32_t *addresses, uint32_t lanes, uint32_t bytes) {
    int shift = bc_sim_unit_shift(bytes);
    uint32_t width = BC_SIM_WAVEFRONT_BYTES >> shift, taken = 0;
    bc_sim_slot units;
    uint32_t heads = bc_sim_heads_of_runs(addresses, shift, lanes, units);
    heads |= lanes & (uint32_t)(UINT32_MAX / ((UINT64_C(1) << width) - 1)); /* no run goes on into another group */
    for (uint32_t lane = 0; lane < BC_SIM_LANES; lane++)
        taken |= (heads >> lane & 1) << ((lane & ~(width - 1)) | (units[lane] & (width - 1)));
    return bc_sim_count_lanes(taken) == bc_sim_count_lanes(heads);
}
