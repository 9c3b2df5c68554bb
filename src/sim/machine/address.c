#include "sim/machine/address.h"

#include <inttypes.h>

static uint8_t *bytes_at(const bc_sim_warp *warp, int lane, bc_sim_place place, uint64_t size) {
    uint8_t *host = bc_sim_region_bytes(place.region, place.address, size);
    size_t thread = warp->first_thread + (size_t)lane;
    return host && place.space == BC_SIM_LOCAL ? host + thread * warp->block->local_stride : host;
}

const uint8_t *bc_sim_peek(const bc_sim_warp *warp, int lane, uint64_t address, uint64_t size) {
    return bytes_at(warp, lane, bc_sim_place_at(warp->block, BC_SIM_GENERIC, address), size);
}

bool bc_sim_check_written(bc_sim_warp *warp, const bc_sim_instruction *op, int lane, uint64_t address, uint64_t size) {
    (void)warp, (void)op, (void)lane, (void)address, (void)size;
    return true;
}

uint8_t *bc_sim_locate_lane(bc_sim_warp *warp, const bc_sim_instruction *op, const bc_sim_access *access, int lane) {
    return bc_sim_check_lane(warp, op, access, lane);
}

uint8_t *bc_sim_check_lane(bc_sim_warp *warp, const bc_sim_instruction *op, const bc_sim_access *access, int lane) {
    static const char *const space_names[BC_SIM_SPACES] = {"generic", "shared", "local", "parameter", "global"};
    bc_sim_place place = bc_sim_place_of(warp, op, access, lane);
    uint8_t *host = bytes_at(warp, lane, place, access->bytes);
    bool misaligned = place.address % access->alignment != 0;
    bool read_only = access->write && place.space == BC_SIM_PARAM;
    if (host && !misaligned && !read_only)
        return host;

    char position[200];
    bc_sim_region_explain(place.region, place.address, position, sizeof position);
    bc_sim_trap(warp, op, lane, misaligned ? BC_SIM_MISALIGNED_ADDRESS : BC_SIM_ILLEGAL_ADDRESS,
                "%s %s of %u bytes at %s address 0x%" PRIx64 ", %s", misaligned ? "misaligned" : "illegal",
                access->write ? "write" : "read", access->bytes, space_names[place.space], place.address, position);
    return NULL;
}
