/* Helpers for the handlers that work on all 32 lanes at once.
 *
 * The files of this folder are compiled once for each vector instruction set, with BC_SIM_SIMD naming it. They are
 * plain loops over the lanes, written so that the compiler turns them into a few vector instructions. */
#pragma once

#include "sim/isa/opcode.h"
#include "sim/machine/warp.h"

#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

#define BC_SIM_JOIN(name, suffix) name##_##suffix
#define BC_SIM_EXPAND_JOIN(name, suffix) BC_SIM_JOIN(name, suffix)
/* The name of this build's copy of a table. */
#define BC_SIM_VARIANT(name) BC_SIM_EXPAND_JOIN(name, BC_SIM_SIMD)

/* For helpers whose arguments must become constants in each caller. */
#define BC_SIM_INLINE static inline __attribute__((always_inline))

/* All ones if the lane is in the mask, else zero. */
BC_SIM_INLINE uint32_t bc_sim_spread(uint32_t lanes, int lane) {
    static const uint32_t bits[BC_SIM_LANES] = {
        1u << 0,  1u << 1,  1u << 2,  1u << 3,  1u << 4,  1u << 5,  1u << 6,  1u << 7,  1u << 8,  1u << 9,  1u << 10,
        1u << 11, 1u << 12, 1u << 13, 1u << 14, 1u << 15, 1u << 16, 1u << 17, 1u << 18, 1u << 19, 1u << 20, 1u << 21,
        1u << 22, 1u << 23, 1u << 24, 1u << 25, 1u << 26, 1u << 27, 1u << 28, 1u << 29, 1u << 30, 1u << 31,
    };
    return -(uint32_t)((lanes & bits[lane]) != 0);
}

/* The reverse: the mask of the lanes whose word is all ones. Every other word must be zero. */
BC_SIM_INLINE uint32_t bc_sim_collect(const uint32_t *words) {
    uint32_t lanes = 0;
#if defined(__AVX512DQ__)
    for (int lane = 0; lane < BC_SIM_LANES; lane += 16)
        lanes |= (uint32_t)_mm512_movepi32_mask(_mm512_loadu_si512(words + lane)) << lane;
#elif defined(__AVX2__)
    for (int lane = 0; lane < BC_SIM_LANES; lane += 8)
        lanes |= (uint32_t)_mm256_movemask_ps(_mm256_loadu_ps((const float *)(words + lane))) << lane;
#elif defined(__SSE2__)
    for (int lane = 0; lane < BC_SIM_LANES; lane += 4)
        lanes |= (uint32_t)_mm_movemask_ps(_mm_loadu_ps((const float *)(words + lane))) << lane;
#else
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        lanes |= words[lane] & 1u << lane;
#endif
    return lanes;
}

/* The lanes in which a register has the value. */
BC_SIM_INLINE uint32_t bc_sim_lanes_holding(const uint32_t *slot, uint32_t value) {
    bc_sim_slot equal;
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        equal[lane] = -(uint32_t)(slot[lane] == value);
    return bc_sim_collect(equal);
}

/* Writes a result to a register, in the given lanes only. */
BC_SIM_INLINE void bc_sim_commit(uint32_t *restrict slot, const uint32_t *restrict result, uint32_t lanes) {
    if (__builtin_expect(lanes == BC_SIM_ALL_LANES, 1)) {
#if defined(__AVX2__) && !defined(__AVX512F__)
        /* gcc would copy 16 bytes at a time, and the next load of 32 would have to wait for both halves. */
        for (int lane = 0; lane < BC_SIM_LANES; lane += 8) {
            __m256i words = _mm256_loadu_si256((const __m256i *)(result + lane));
            __asm__("" : "+x"(words));
            _mm256_storeu_si256((__m256i *)(slot + lane), words);
        }
#else
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            slot[lane] = result[lane];
#endif
    } else {
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            slot[lane] ^= (slot[lane] ^ result[lane]) & bc_sim_spread(lanes, lane);
    }
}
