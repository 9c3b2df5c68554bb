/* Counter-based random numbers: a value is a pure function of a key and an index, so it is the same on every device
 * and whichever thread asks. Only 32-bit integer arithmetic, which both a card and a vector unit do quickly. */
#pragma once

#include "base/portable.h"

/* Two independent halves, so that streams of different samples practically never coincide. */
typedef struct {
    uint32_t low, high;
} bc_random_key;

/* A bijection in which every input bit flips about half of the output bits (MurmurHash3's multipliers). */
BC_INLINE uint32_t bc_scramble(uint32_t bits) {
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
    return bits ^ (bits >> 16);
}

/* The key of sub-stream `part`: of a layer, an epoch, a sample. */
BC_INLINE bc_random_key bc_random_split(bc_random_key key, uint32_t part) {
    bc_random_key child;
    child.low = bc_scramble(key.low + bc_scramble(part ^ 0x9e3779b9U));
    child.high = bc_scramble(key.high ^ bc_scramble(child.low + part + 0x7f4a7c15U));
    return child;
}

/* What a stream is for; each use draws from its own. */
typedef enum {
    BC_RANDOM_WEIGHTS,
    BC_RANDOM_SHUFFLE,
    BC_RANDOM_DROPOUT,
    BC_RANDOM_DATA,
    BC_RANDOM_AUGMENT,
    BC_RANDOM_SPLIT
} bc_random_use;

BC_INLINE bc_random_key bc_random_seed(uint64_t seed, bc_random_use use) {
    bc_random_key key = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    return bc_random_split(key, (uint32_t)use);
}

BC_INLINE uint32_t bc_random_bits(bc_random_key key, uint32_t index) {
    return bc_scramble(bc_scramble(index + key.low) ^ key.high);
}

/* In [0, 1), a multiple of 2^-24. */
BC_INLINE float bc_random_uniform(bc_random_key key, uint32_t index) {
    return (float)(int32_t)(bc_random_bits(key, index) >> 8) * (1.0f / 16777216.0f);
}
