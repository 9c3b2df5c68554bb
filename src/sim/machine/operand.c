/* Registers, one lane at a time. */
#include "sim/machine/warp.h"

uint64_t bc_sim_read_lane(const bc_sim_warp *warp, const bc_sim_instruction *op, int operand, int lane) {
    if (op->types[operand] == BC_SIM_PRED)
        return bc_sim_predicate(warp, op, operand) >> lane & 1;
    const uint32_t *words = bc_sim_input(warp, op, operand);
    uint64_t high = bc_sim_is_wide(op, operand) ? words[BC_SIM_LANES + lane] : 0;
    return bc_sim_extend(op->types[operand], high << 32 | words[lane]);
}

void bc_sim_write_lane(bc_sim_warp *warp, const bc_sim_instruction *op, int operand, int lane, uint64_t value) {
    if (op->types[operand] == BC_SIM_PRED) {
        bc_sim_set_predicate(warp, op, operand, 1u << lane, -(uint32_t)(value & 1));
        return;
    }
    uint32_t *words = bc_sim_output(warp, op, operand);
    value = bc_sim_extend(op->types[operand], value);
    words[lane] = (uint32_t)value;
    if (bc_sim_is_wide(op, operand))
        words[BC_SIM_LANES + lane] = (uint32_t)(value >> 32);
}
