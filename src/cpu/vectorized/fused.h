/* What is fused into an op that walks its output as a flat array. It happens to one short run of results at a time,
 * while that is in the first cache. A run starts on a multiple of 8, so that it has its bytes of a mask to itself. */
#pragma once

#include "cpu/vectorized/pointwise.h"
#include "cpu/vectorized/vector.h"

enum {
    RUN_FUSIONS =
        BC_FUSED_ADDEND | BC_FUSED_ACTIVATE | BC_FUSED_DERIVATIVE | BC_FUSED_READS_MASK | BC_FUSED_WRITES_MASK,
    MASK_WORD = 16, /* bits taken at once: whole bytes and whole vectors */
};

static void write_run_mask(const float *y, uint8_t *mask, int64_t count) {
    int64_t i = 0;
    for (; i + MASK_WORD <= count; i += MASK_WORD) {
        uint32_t bits = 0;
        UNROLLED for (int k = 0; k < MASK_WORD; k += LANES) bits |= ivec_to_bits(vec_load(y + i + k) > 0.0f) << k;
        mask[i / 8] = (uint8_t)bits;
        mask[i / 8 + 1] = (uint8_t)(bits >> 8);
    }
    for (; i < count; i++)
        mask[i / 8] = (uint8_t)((i % 8 ? mask[i / 8] : 0) | (y[i] > 0.0f) << i % 8);
}

/* It multiplies, as the derivative does, so that a NaN stays one. */
static void scale_run_by_mask(float *y, const uint8_t *mask, int64_t count) {
    int64_t i = 0;
    for (; i + MASK_WORD <= count; i += MASK_WORD) {
        uint32_t bits = mask[i / 8] | (uint32_t)mask[i / 8 + 1] << 8;
        UNROLLED for (int k = 0; k < MASK_WORD; k += LANES)
            vec_store(y + i + k, vec_load(y + i + k) * (vec)(ivec_from_bits(bits >> k) & (ivec)vec_all(1)));
    }
    for (; i < count; i++)
        y[i] *= (float)(mask[i / 8] >> i % 8 & 1);
}

/* Where to put the op's own results from `first` on. An addend may lie where the output does, and is yet to be read. */
BC_INLINE float *run_results(const bc_op *op, int64_t first, float *spare) {
    return op->in[BC_ADDEND_INPUT] ? spare : (float *)bc_host_data(op->out[0]) + first;
}

static void finish_run(const bc_op *op, const float *results, int64_t first, int64_t count) {
    float *y = bc_host_data(op->out[0]);
    const float *addend = bc_host_data(op->in[BC_ADDEND_INPUT]);
    const bc_tensor *saved = op->in[BC_EPILOGUE_INPUT];
    if (addend) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            y[first + i] = results[i] + addend[first + i];
    }
    if (saved && saved->type == BC_U8)
        scale_run_by_mask(y + first, (const uint8_t *)bc_host_data(saved) + first / 8, count);
    else
        apply_epilogue(&op->epilogue, y, bc_host_data(saved), first, count);
    if (op->out[BC_MASK_OUTPUT])
        write_run_mask(y + first, (uint8_t *)bc_host_data(op->out[BC_MASK_OUTPUT]) + first / 8, count);
}
