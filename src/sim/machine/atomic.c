/* Integer atomics. Blocks run on several host threads, so these are the host's own atomics. Each formula is given
 * the value in memory, then the instruction's inputs. */
#include "sim/isa/opcode.h"
#include "sim/machine/address.h"

static uint64_t load(const bc_sim_instruction *op, void *cell) {
    if (bc_sim_type_bits(op->type) == 64)
        return __atomic_load_n((uint64_t *)cell, __ATOMIC_SEQ_CST);
    return bc_sim_extend(op->type, __atomic_load_n((uint32_t *)cell, __ATOMIC_SEQ_CST));
}

static bool replace(const bc_sim_instruction *op, void *cell, uint64_t old, uint64_t value) {
    if (bc_sim_type_bits(op->type) == 64)
        return __sync_bool_compare_and_swap((uint64_t *)cell, old, value);
    return __sync_bool_compare_and_swap((uint32_t *)cell, (uint32_t)old, (uint32_t)value);
}

static bool update(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    uint32_t bytes = bc_sim_type_bits(op->type) / 8;
    bc_sim_access access = {op->output_count, op->offset, op->space, bytes, bytes, true};
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        void *cell = bc_sim_locate_lane(warp, op, &access, lane);
        if (!cell)
            return false;
        uint64_t in[3] = {0};
        for (int i = access.operand + 1; i < op->operand_count; i++)
            in[i - access.operand] = bc_sim_read_lane(warp, op, i, lane);
        do
            in[0] = load(op, cell);
        while (!replace(op, cell, in[0], op->formula(op, in)));
        if (op->output_count)
            bc_sim_write_lane(warp, op, 0, lane, in[0]);
    }
    return true;
}

static uint64_t add(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] + in[1];
}

static uint64_t minimum(const bc_sim_instruction *op, const uint64_t *in) {
    return (bc_sim_is_signed(op->type) ? (int64_t)in[0] < (int64_t)in[1] : in[0] < in[1]) ? in[0] : in[1];
}

static uint64_t maximum(const bc_sim_instruction *op, const uint64_t *in) {
    return minimum(op, in) == in[0] ? in[1] : in[0];
}

static uint64_t bitwise(const bc_sim_instruction *op, const uint64_t *in) {
    return op->flags & BC_SIM_AND ? in[0] & in[1] : op->flags & BC_SIM_OR ? in[0] | in[1] : in[0] ^ in[1];
}

static uint64_t increment(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] >= in[1] ? 0 : in[0] + 1;
}

static uint64_t decrement(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] == 0 || in[0] > in[1] ? in[1] : in[0] - 1;
}

static uint64_t exchange(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[1];
}

static uint64_t compare_and_swap(const bc_sim_instruction *op, const uint64_t *in) {
    (void)op;
    return in[0] == in[1] ? in[2] : in[0];
}

#define OPTIONS "global shared " BC_SIM_ORDERINGS
enum { WORDS = BC_SIM_INT32 | BC_SIM_INT64, U32 = BC_SIM_SET(U32) };

const bc_sim_opcode bc_sim_atomic_opcodes[] = {
    {"atom.add", WORDS, 0, "Tat", OPTIONS, add, .run = update},
    {"atom.min", WORDS, 0, "Tat", OPTIONS, minimum, .run = update},
    {"atom.max", WORDS, 0, "Tat", OPTIONS, maximum, .run = update},
    {"atom.and", WORDS, 0, "Tat", OPTIONS, bitwise, .run = update},
    {"atom.or", WORDS, 0, "Tat", OPTIONS, bitwise, .run = update},
    {"atom.xor", WORDS, 0, "Tat", OPTIONS, bitwise, .run = update},
    {"atom.inc", U32, 0, "Tat", OPTIONS, increment, .run = update},
    {"atom.dec", U32, 0, "Tat", OPTIONS, decrement, .run = update},
    {"atom.exch", WORDS, 0, "Tat", OPTIONS, exchange, .run = update},
    {"atom.cas", WORDS, 0, "Tatt", OPTIONS, compare_and_swap, .run = update},
    {"red.add", WORDS, 0, "at", OPTIONS, add, .run = update},
    {"red.min", WORDS, 0, "at", OPTIONS, minimum, .run = update},
    {"red.max", WORDS, 0, "at", OPTIONS, maximum, .run = update},
    {"red.and", WORDS, 0, "at", OPTIONS, bitwise, .run = update},
    {"red.or", WORDS, 0, "at", OPTIONS, bitwise, .run = update},
    {"red.xor", WORDS, 0, "at", OPTIONS, bitwise, .run = update},
    {"red.inc", U32, 0, "at", OPTIONS, increment, .run = update},
    {"red.dec", U32, 0, "at", OPTIONS, decrement, .run = update},
    {0},
};
