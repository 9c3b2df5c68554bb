#include "sim/machine/memory.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { GRANULE = 256 };

/* An allocation starts just below a multiple of 2^32, so a kernel that drops the carry of an address is caught. */
static const uint64_t start_in_stretch = (UINT64_C(1) << 36) - 5 * (uint64_t)GRANULE;

static uint64_t whole_granules(uint64_t size) {
    return (size + GRANULE - 1) / GRANULE * GRANULE;
}

void bc_sim_poison(void *bytes, size_t size) {
    uint32_t *words = bytes;
    for (size_t i = 0; i < (size + 3) / 4; i++)
        words[i] = BC_SIM_POISON;
}

bool bc_sim_memory_allocate(bc_sim_memory *memory, uint64_t size, uint64_t *address, bc_sim_fault *fault) {
    uint64_t left = memory->capacity - memory->used;
    if (size == 0)
        return bc_sim_fail(fault, BC_SIM_INVALID_VALUE, "cannot allocate 0 bytes");
    if (size > left || whole_granules(size) > left)
        return bc_sim_fail(fault, BC_SIM_OUT_OF_MEMORY,
                           "%" PRIu64 " bytes were asked for and %" PRIu64
                           " are free; BARECUDA_SIM_MEMORY sets the card's size",
                           size, left);
    uint8_t *host = bc_sim_new(whole_granules(size), 1, fault);
    bc_sim_region *region = host ? BC_SIM_APPEND(memory->regions, memory->count, fault) : NULL;
    if (!region) {
        bc_free(host);
        return false;
    }
    bc_sim_poison(host, size);
    *address = ((uint64_t)memory->count << BC_SIM_ALLOCATION_SHIFT) + start_in_stretch;
    *region = (bc_sim_region){.address = *address, .size = size, .host = host};
    memory->used += whole_granules(size);
    return true;
}

bool bc_sim_memory_free(bc_sim_memory *memory, uint64_t address, bc_sim_fault *fault) {
    const bc_sim_region *owner = bc_sim_memory_owner(memory, address);
    if (!owner || !owner->host || owner->address != address) {
        char place[200];
        bc_sim_region_explain(owner, address, place, sizeof place);
        return bc_sim_fail(fault, BC_SIM_INVALID_VALUE, "cannot free 0x%" PRIx64 ", which is %s", address, place);
    }
    bc_sim_region *region = &memory->regions[owner - memory->regions];
    bc_free(region->host);
    region->host = NULL;
    memory->used -= whole_granules(region->size);
    return true;
}

void bc_sim_memory_free_all(bc_sim_memory *memory) {
    for (size_t i = 0; i < memory->count; i++)
        bc_free(memory->regions[i].host);
    bc_free(memory->regions);
    *memory = (bc_sim_memory){0};
}

void bc_sim_region_explain(const bc_sim_region *region, uint64_t address, char *text, size_t capacity) {
    if (!region) {
        (void)snprintf(text, capacity, "near no allocation");
        return;
    }
    const char *relation = "into";
    uint64_t distance = address - region->address;
    if (address < region->address) {
        relation = "before";
        distance = region->address - address;
    } else if (distance >= region->size) {
        relation = "past the end of";
        distance -= region->size;
    }
    const char *allocation = region->host ? "the allocation" : "the freed allocation";
    (void)snprintf(text, capacity, "%" PRIu64 " bytes %s %s of %" PRIu64 " bytes at 0x%" PRIx64, distance, relation,
                   region->name ? region->name : allocation, region->size, region->address);
}
