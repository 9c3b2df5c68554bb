#include "sim/machine/address.h"

#include <inttypes.h>

uint8_t *bc_sim_locate_lane(bc_sim_warp *warp, const bc_sim_instruction *op, const bc_sim_access *access, int lane) {
    static const char *const space_names[BC_SIM_SPACES] = {"generic", "shared", "local", "parameter", "global"};
    bc_sim_place place = bc_sim_place_of(warp, op, access, lane);
    uint8_t *host = bc_sim_region_bytes(place.region, place.address, access->bytes);
    bool misaligned = place.address % access->alignment != 0;
    bool read_only = access->write && place.space == BC_SIM_PARAM;
    if (host && !misaligned && !read_only) {
        size_t thread = warp->first_thread + (size_t)lane;
        return place.space == BC_SIM_LOCAL ? host + thread * warp->block->local_stride : host;
    }

    char position[200];
    bc_sim_region_explain(place.region, place.address, position, sizeof position);
    bc_sim_trap(warp, op, lane, misaligned ? BC_SIM_MISALIGNED_ADDRESS : BC_SIM_ILLEGAL_ADDRESS,
                "%s %s of %u bytes at %s address 0x%" PRIx64 ", %s", misaligned ? "misaligned" : "illegal",
                access->write ? "write" : "read", access->bytes, space_names[place.space], place.address, position);
    return NULL;
}
