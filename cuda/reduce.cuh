/* Combining the values of several threads, always in the same order, so that every run gives the same bits.
 * All BC_BLOCK_THREADS threads of the block must make each call together. */
#pragma once

#include "common.cuh"

struct Add {
    template <class T> BC_DEVICE T operator()(T a, T b) const {
        return a + b;
    }
};

/* The value of the lane whose number differs from ours in the bits of `distance`. */
template <class T> BC_DEVICE T exchange(T value, int distance) {
    uint32_t words[sizeof(T) / 4];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (uint32_t &word : words)
        word = __shfl_xor_sync(ALL_LANES, word, distance);
    memcpy(&value, words, sizeof value);
    return value;
}

/* A team is `team` neighbouring threads, a power of two. Every member gets the team's result.
 * `merge` must not care which of its arguments comes first. */
template <class T, class Merge> BC_DEVICE T team_reduce(T value, uint32_t team, Merge merge) {
    for (uint32_t distance = 1; distance < min(team, WARP); distance *= 2)
        value = merge(value, exchange(value, distance));
    if (team <= WARP)
        return value;

    __shared__ T of_warp[BC_BLOCK_THREADS / WARP];
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = value;
    __syncthreads(); /* every warp's result is there */
    uint32_t first = (threadIdx.x & ~(team - 1)) / WARP;
    value = of_warp[first];
#pragma unroll 1
    for (uint32_t i = 1; i < team / WARP; i++)
        value = merge(value, of_warp[first + i]);
    __syncthreads(); /* and has been read, before the next call overwrites it */
    return value;
}

/* Threads that share one long sum, each taking a slice of it. Unlike a team they are spread across the block, which
 * leaves neighbouring threads on neighbouring results, and so on neighbouring addresses. */
struct Sharers {
    uint32_t count, spacing;
    uint32_t slice;  /* this thread's, from 0 to count - 1 */
    uint32_t result; /* the one it works on */

    BC_DEVICE explicit Sharers(uint32_t power_of_two) : count(power_of_two) {
        spacing = BC_BLOCK_THREADS >> (31 - __clz(count));
        slice = threadIdx.x >> (31 - __clz(spacing));
        result = blockIdx.x * spacing + (threadIdx.x & (spacing - 1));
    }

    /* Slice 0 gets the result. `absorb` merges a later slice into an earlier one. One call per kernel. */
    template <class T, class Absorb> BC_DEVICE void reduce(T &value, Absorb absorb) const {
        __shared__ T of_thread[BC_BLOCK_THREADS];
#pragma unroll 1
        for (uint32_t distance = 1; distance < count; distance *= 2) {
            uint32_t role = slice & (2 * distance - 1);
            if (role == distance)
                of_thread[threadIdx.x] = value;
            __syncthreads(); /* no thread writes twice, so one barrier a round is enough */
            if (role == 0)
                absorb(value, of_thread[threadIdx.x + distance * spacing]);
        }
    }
};
