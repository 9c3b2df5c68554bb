/* The makings of fast handlers for the commonest arithmetic. Each gives exactly what the general formula gives, only
 * for all lanes at once; BARECUDA_SIM_SIMD=off leaves them out, and the tests compare the two. */
#pragma once

#include "sim/isa/number.h"
#include "sim/simd/lanes.h"

/* One lane's inputs. An instruction with fewer of them has slot 0 for the rest, and the compiler drops the loads. */
typedef struct {
    uint32_t a, b, c, d;
    int32_t signed_a, signed_b;
    float x, y, z;
    uint64_t wide_a, wide_b, wide_c;
} inputs;

BC_SIM_INLINE uint64_t join(const uint32_t *slot, int lane) {
    return (uint64_t)slot[BC_SIM_LANES + lane] << 32 | slot[lane];
}

BC_SIM_INLINE inputs inputs_of(const uint32_t *a, const uint32_t *b, const uint32_t *c, const uint32_t *d, int lane) {
    return (inputs){a[lane],
                    b[lane],
                    c[lane],
                    d[lane],
                    (int32_t)a[lane],
                    (int32_t)b[lane],
                    bc_sim_f32(a[lane]),
                    bc_sim_f32(b[lane]),
                    bc_sim_f32(c[lane]),
                    join(a, lane),
                    join(b, lane),
                    join(c, lane)};
}

typedef uint32_t lane_word(inputs in);

BC_SIM_INLINE void map(const bc_sim_warp *warp, const bc_sim_instruction *op, lane_word *word, uint32_t *result) {
    const uint32_t *a = bc_sim_input(warp, op, 1), *b = bc_sim_input(warp, op, 2), *c = bc_sim_input(warp, op, 3);
    const uint32_t *d = bc_sim_input(warp, op, 4);
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        result[lane] = word(inputs_of(a, b, c, d, lane));
}

BC_SIM_INLINE bool run_narrow(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, lane_word *word) {
    bc_sim_slot result;
    map(warp, op, word, result);
    bc_sim_commit(bc_sim_output(warp, op, 0), result, lanes);
    return true;
}

BC_SIM_INLINE bool run_wide(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, lane_word *low,
                            lane_word *high) {
    bc_sim_slot lows, highs;
    map(warp, op, low, lows);
    map(warp, op, high, highs);
    bc_sim_commit(bc_sim_output(warp, op, 0), lows, lanes);
    bc_sim_commit(bc_sim_output(warp, op, 0) + BC_SIM_LANES, highs, lanes);
    return true;
}

BC_SIM_INLINE bool run_comparison(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, lane_word *less,
                                  lane_word *equal, lane_word *greater) {
    bc_sim_slot words[3];
    map(warp, op, less, words[0]);
    map(warp, op, equal, words[1]);
    map(warp, op, greater, words[2]);
    uint32_t below = bc_sim_collect(words[0]), same = bc_sim_collect(words[1]), above = bc_sim_collect(words[2]);
    uint32_t holds = (op->compare & BC_SIM_LESS ? below : 0) | (op->compare & BC_SIM_EQUAL ? same : 0) |
                     (op->compare & BC_SIM_GREATER ? above : 0) |
                     (op->compare & BC_SIM_UNORDERED ? ~(below | same | above) : 0);
    bc_sim_set_predicate(warp, op, 0, lanes, holds);
    return true;
}

/* C has no lambdas, so these name an expression of `in` and hand it to one of the loops above. */
#define WORD(name, expression)                                                                                         \
    BC_SIM_INLINE uint32_t name(inputs in) {                                                                           \
        (void)in;                                                                                                      \
        return (uint32_t)(expression);                                                                                 \
    }
#define HANDLER(name, loop, ...)                                                                                       \
    static bool name(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {                                \
        return loop(warp, op, lanes, __VA_ARGS__);                                                                     \
    }
#define NARROW(name, expression) WORD(name##_word, expression) HANDLER(name, run_narrow, name##_word)
#define HALVES(name, low, high)                                                                                        \
    WORD(name##_low, low) WORD(name##_high, high) HANDLER(name, run_wide, name##_low, name##_high)
#define WIDE(name, expression) HALVES(name, expression, (uint64_t)(expression) >> 32)
#define COMPARISON(name, a, b)                                                                                         \
    WORD(name##_less, -((a) < (b)))                                                                                    \
    WORD(name##_equal, -((a) == (b)))                                                                                  \
    WORD(name##_greater, -((a) > (b))) HANDLER(name, run_comparison, name##_less, name##_equal, name##_greater)

BC_SIM_INLINE uint32_t high(uint64_t value) {
    return (uint32_t)(value >> 32);
}

enum {
    PRED = BC_SIM_SET(PRED),
    U16 = BC_SIM_SET(U16),
    S16 = BC_SIM_SET(S16),
    U32 = BC_SIM_SET(U32),
    S32 = BC_SIM_SET(S32),
    U64 = BC_SIM_SET(U64),
    S64 = BC_SIM_SET(S64),
    F32 = BC_SIM_SET(F32),
    F64 = BC_SIM_SET(F64),
    I16 = U16 | S16,
    I32 = U32 | S32,
    I64 = U64 | S64,
};

#define RUN(handler) .run = (handler), .exact_widths = true
