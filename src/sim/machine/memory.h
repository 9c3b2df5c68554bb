/* Device memory, and the way addresses are laid out.
 *
 * Every allocation and every variable has a long stretch of addresses to itself, numbered by the high bits. Finding the
 * owner of an address is therefore one shift, an overrun cannot reach a neighbour, and the stretch of a freed
 * allocation is never used again. A generic address into a launch's own memory has the space in its high word. */
#pragma once

#include "sim/fault.h"

#include <stdint.h>

enum { BC_SIM_ALLOCATION_SHIFT = 38, BC_SIM_VARIABLE_SHIFT = 20, BC_SIM_VARIABLE_START = 0x10000 };

/* What nothing has written. It is a NaN as f64, f32, tf32, f16 and bf16, and far out of range as an index. */
#define BC_SIM_POISON 0x7FF57FF5u

typedef struct {
    uint64_t address;
    uint64_t size;
    uint8_t *host;    /* NULL once freed */
    const char *name; /* NULL for an allocation */
} bc_sim_region;

typedef struct {
    bc_sim_region *regions; /* the first owns stretch 1 */
    size_t count;
    uint64_t used;
    uint64_t capacity;
} bc_sim_memory;

/* Poisoned memory, aligned to 256 bytes and no better. */
bool bc_sim_memory_allocate(bc_sim_memory *memory, uint64_t size, uint64_t *address, bc_sim_fault *fault);
bool bc_sim_memory_free(bc_sim_memory *memory, uint64_t address, bc_sim_fault *fault);
void bc_sim_memory_free_all(bc_sim_memory *memory);

/* The allocation, live or freed, whose stretch holds the address. NULL if there is none. */
static inline const bc_sim_region *bc_sim_memory_owner(const bc_sim_memory *memory, uint64_t address) {
    uint64_t index = (address >> BC_SIM_ALLOCATION_SHIFT) - 1;
    return index < memory->count ? &memory->regions[index] : NULL;
}

/* Where the host keeps a range of the region, which may be NULL. NULL unless all of the range is inside it. */
static inline uint8_t *bc_sim_region_bytes(const bc_sim_region *region, uint64_t address, uint64_t size) {
    if (!region || !region->host || size > region->size || address - region->address > region->size - size)
        return NULL;
    return region->host + (address - region->address);
}

/* Says where an address lies in relation to a region, which may be NULL: "4 bytes into the allocation of ...". */
void bc_sim_region_explain(const bc_sim_region *region, uint64_t address, char *text, size_t capacity);

/* Fills whole words, so the buffer must have room for the size rounded up to a multiple of 4. */
void bc_sim_poison(void *bytes, size_t size);
