/* Sums of many words. As on a card, a subtraction adds the complement, so its carry is set when it does not borrow. */
#include "sim/isa/integer.h"
#include "sim/isa/opcode.h"
#include "sim/machine/warp.h"

typedef enum { ADD, SUBTRACT, ADD_LOW_PRODUCT, ADD_HIGH_PRODUCT } sum_kind;

static bool sum_with_carry(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    int first = op->output_count, last = op->operand_count - 1;
    uint64_t mask = bc_sim_low_bits(bc_sim_type_bits(op->type));
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        uint64_t a = bc_sim_read_lane(warp, op, first, lane), b = bc_sim_read_lane(warp, op, first + 1, lane);
        if (op->variant == SUBTRACT) {
            b = ~b;
        } else if (op->variant != ADD) {
            a = op->variant == ADD_LOW_PRODUCT ? a * b : bc_sim_high_product(op->type, a, b);
            b = bc_sim_read_lane(warp, op, first + 2, lane);
        }
        bool carry = op->types[last] == BC_SIM_PRED ? bc_sim_read_lane(warp, op, last, lane) : op->variant == SUBTRACT;
        uint64_t sum = (a + b + carry) & mask;
        bc_sim_write_lane(warp, op, 0, lane, sum);
        if (op->output_count == 2)
            bc_sim_write_lane(warp, op, 1, lane, carry ? sum <= (a & mask) : sum < (a & mask));
    }
    return true;
}

enum { WORDS = BC_SIM_INT32 | BC_SIM_INT64 };
#define SUM(kind) .run = sum_with_carry, .variant = (kind)

const bc_sim_opcode bc_sim_carry_opcodes[] = {
    {"add.cc", WORDS, 0, "TCtt", SUM(ADD)},
    {"addc", WORDS, 0, "Tttc", SUM(ADD)},
    {"addc.cc", WORDS, 0, "TCttc", SUM(ADD)},
    {"sub.cc", WORDS, 0, "TCtt", SUM(SUBTRACT)},
    {"subc", WORDS, 0, "Tttc", SUM(SUBTRACT)},
    {"subc.cc", WORDS, 0, "TCttc", SUM(SUBTRACT)},
    {"mad.lo.cc", WORDS, 0, "TCttt", SUM(ADD_LOW_PRODUCT)},
    {"madc.lo", WORDS, 0, "Ttttc", SUM(ADD_LOW_PRODUCT)},
    {"madc.lo.cc", WORDS, 0, "TCtttc", SUM(ADD_LOW_PRODUCT)},
    {"mad.hi.cc", WORDS, 0, "TCttt", SUM(ADD_HIGH_PRODUCT)},
    {"madc.hi", WORDS, 0, "Ttttc", SUM(ADD_HIGH_PRODUCT)},
    {"madc.hi.cc", WORDS, 0, "TCtttc", SUM(ADD_HIGH_PRODUCT)},
    {0},
};
