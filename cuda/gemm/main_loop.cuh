/* The main loop: it walks along k, and keeps later panels on their way while `consume` multiplies the present pair.
 * Shared memory is a ring of stages, each a panel of A and then one of B. On return the ring is free for other use. */
#pragma once

#include "gemm/loader.cuh"

#if __CUDA_ARCH__ >= 800

/* Three stages of the largest tile just leave room for two blocks on an SM. Small tiles finish a step sooner, so they
 * look further ahead. */
template <int STAGE_FLOATS> constexpr int STAGES = STAGE_FLOATS > 128 * STEP ? 3 : 4;

template <class LoaderA, class LoaderB, class Consume>
BC_DEVICE void main_loop(float *ring, LoaderA &a, LoaderB &b, uint32_t begin, uint32_t end, Consume consume) {
    constexpr int STAGE = LoaderA::FLOATS + LoaderB::FLOATS, AHEAD = STAGES<STAGE> - 1;

    /* Past the end the group is empty, but it is still committed: the wait below counts groups. */
    auto request = [&](uint32_t stage, uint32_t k) {
        if (k < end) {
            a.start_copies(ring + stage, k);
            b.start_copies(ring + stage + LoaderA::FLOATS, k);
        }
        commit_copies();
    };

#pragma unroll 1
    for (int i = 0; i < AHEAD; i++)
        request(i * STAGE, begin + i * STEP);

    uint32_t present = 0, spare = AHEAD * STAGE;
#pragma unroll 1
    for (uint32_t k = begin; k < end; k += STEP) {
        await_copies<AHEAD - 1>();
        __syncthreads(); /* everyone's copies into the present stage are in, and nobody still reads the spare one */
        request(spare, k + AHEAD * STEP);
        consume(ring + present, ring + present + LoaderA::FLOATS);
        spare = present;
        present = present == AHEAD * STAGE ? 0 : present + STAGE;
    }
    __syncthreads(); /* the last stage has been read; only empty groups are pending */
}

#else

template <int STAGE_FLOATS> constexpr int STAGES = 2;

/* Without cp.async the next panels wait in registers while the present ones are multiplied. The first turn only
 * loads, and the last one only multiplies. */
template <class LoaderA, class LoaderB, class Consume>
BC_DEVICE void main_loop(float *ring, LoaderA &a, LoaderB &b, uint32_t begin, uint32_t end, Consume consume) {
    constexpr int STAGE = LoaderA::FLOATS + LoaderB::FLOATS;
    typename LoaderA::Fetched next_a = {};
    typename LoaderB::Fetched next_b = {};

    uint32_t present = 0;
#pragma unroll 1
    for (uint32_t k = begin; k < end + STEP; k += STEP) {
        if (k < end) {
            a.fetch(next_a, k);
            b.fetch(next_b, k);
        }
        if (k > begin)
            consume(ring + present, ring + present + LoaderA::FLOATS);
        present = STAGE - present;
        if (k < end) {
            a.deliver(ring + present, next_a);
            b.deliver(ring + present + LoaderA::FLOATS, next_b);
        }
        __syncthreads(); /* the new stage is whole, and nobody still reads the old one */
    }
}

#endif
