#include "sim/isa/special.h"

#include "sim/isa/opcode.h"
#include "sim/machine/warp.h"

/* Time passes only when a warp looks at it, so that a kernel sees the same on every run and a wait ends. */
enum { TICKS_PER_LOOK = 1000 };

static uint64_t fixed(const bc_sim_warp *warp, int lane, int value) {
    (void)warp, (void)lane;
    return (uint64_t)value;
}

static uint64_t lane_mask(const bc_sim_warp *warp, int lane, int which) {
    (void)warp;
    uint32_t own = 1u << lane, below = own - 1;
    return (which & BC_SIM_LESS ? below : 0) | (which & BC_SIM_EQUAL ? own : 0) |
           (which & BC_SIM_GREATER ? ~(below | own) : 0);
}

static uint64_t from_slot(const bc_sim_warp *warp, int lane, int slot) {
    return warp->slots[slot][lane];
}

static uint64_t time_now(const bc_sim_warp *warp, int lane, int shift) {
    (void)lane;
    return warp->clock >> shift;
}

static uint64_t grid_workspace(const bc_sim_warp *warp, int lane, int shift) {
    (void)lane;
    return (uint32_t)(warp->block->launch->grid_workspace >> shift);
}

typedef enum { WARP, WARPS_PER_SM, SM, SMS, DYNAMIC_SHARED, ALL_SHARED } figure;

static uint64_t of_launch(const bc_sim_warp *warp, int lane, int which) {
    (void)lane;
    const bc_sim_launch *launch = warp->block->launch;
    const uint32_t *index = warp->block->index;
    uint64_t block = ((uint64_t)index[2] * launch->grid[1] + index[1]) * launch->grid[0] + index[0];
    const uint64_t figures[] = {
        [WARP] = warp->first_thread / BC_SIM_LANES,
        [WARPS_PER_SM] = (uint64_t)launch->card->threads_per_sm / BC_SIM_LANES,
        [SM] = block % (uint64_t)launch->card->sm_count,
        [SMS] = (uint64_t)launch->card->sm_count,
        [DYNAMIC_SHARED] = launch->dynamic_shared,
        [ALL_SHARED] = launch->dynamic_shared + launch->kernel->layouts[BC_SIM_SHARED].bytes,
    };
    return figures[which];
}

const bc_sim_special_register bc_sim_special_registers[] = {
    {"%lanemask_eq", lane_mask, BC_SIM_EQUAL, 0},
    {"%lanemask_lt", lane_mask, BC_SIM_LESS, 0},
    {"%lanemask_le", lane_mask, BC_SIM_LESS | BC_SIM_EQUAL, 0},
    {"%lanemask_gt", lane_mask, BC_SIM_GREATER, 0},
    {"%lanemask_ge", lane_mask, BC_SIM_GREATER | BC_SIM_EQUAL, 0},
    {"%warpid", of_launch, WARP, 0},
    {"%nwarpid", of_launch, WARPS_PER_SM, 0},
    {"%smid", of_launch, SM, 0},
    {"%nsmid", of_launch, SMS, 0},
    {"%dynamic_smem_size", of_launch, DYNAMIC_SHARED, 0},
    {"%total_smem_size", of_launch, ALL_SHARED, 0},
    {"%gridid", fixed, 1, 0},
    {"%clock", time_now, 0, 0},
    {"%clock_hi", time_now, 32, 0},
    {"%clock64", time_now, 0, 0},
    {"%globaltimer", time_now, 0, 0},
    {"%globaltimer_lo", time_now, 0, 0},
    {"%globaltimer_hi", time_now, 32, 0},
    {"%envreg0", fixed, 0, 0},
    {"%envreg1", grid_workspace, 32, 0},
    {"%envreg2", grid_workspace, 0, 0},

    /* Every cluster is one block. */
    {"%is_explicit_cluster", fixed, 0, 90},
    {"%clusterid.x", from_slot, BC_SIM_CTAID, 90},
    {"%clusterid.y", from_slot, BC_SIM_CTAID + 1, 90},
    {"%clusterid.z", from_slot, BC_SIM_CTAID + 2, 90},
    {"%nclusterid.x", from_slot, BC_SIM_NCTAID, 90},
    {"%nclusterid.y", from_slot, BC_SIM_NCTAID + 1, 90},
    {"%nclusterid.z", from_slot, BC_SIM_NCTAID + 2, 90},
    {"%cluster_ctaid.x", fixed, 0, 90},
    {"%cluster_ctaid.y", fixed, 0, 90},
    {"%cluster_ctaid.z", fixed, 0, 90},
    {"%cluster_nctaid.x", fixed, 1, 90},
    {"%cluster_nctaid.y", fixed, 1, 90},
    {"%cluster_nctaid.z", fixed, 1, 90},
    {"%cluster_ctarank", fixed, 0, 90},
    {"%cluster_nctarank", fixed, 1, 90},
    {0},
};

static bool read_special(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    const bc_sim_special_register *special = &bc_sim_special_registers[op->variant];
    if (special->value == time_now)
        warp->clock += TICKS_PER_LOOK;
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        uint64_t value = special->value(warp, lane, special->argument);
        bc_sim_write_lane(warp, op, 0, lane, bc_sim_extend(op->types[1], value));
    }
    return true;
}

static const char *check_arch(bc_sim_instruction *op, const bc_sim_kernel *kernel) {
    return bc_sim_special_registers[op->variant].arch > kernel->arch ? "the registers of clusters need sm_90" : NULL;
}

const bc_sim_opcode bc_sim_special_opcodes[] = {
    {"mov", BC_SIM_INTS | BC_SIM_SET(PRED), 0, "Tx", .run = read_special, .prepare = check_arch},
    {"cvt", BC_SIM_INTS, BC_SIM_INTS, "Tx", .run = read_special, .prepare = check_arch},
    {0},
};
