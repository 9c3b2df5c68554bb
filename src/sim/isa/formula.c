/* Running an instruction whose row gives only its meaning for one lane. */
#include "sim/isa/opcode.h"
#include "sim/machine/warp.h"

enum { MAX_INPUTS = 4 };

static void read_inputs(const bc_sim_warp *warp, const bc_sim_instruction *op, uint64_t in[][MAX_INPUTS]) {
    for (int operand = op->output_count; operand < op->operand_count; operand++) {
        bc_sim_type type = op->types[operand];
        int i = operand - op->output_count;
        if (type == BC_SIM_PRED) {
            for (int lane = 0; lane < BC_SIM_LANES; lane++)
                in[lane][i] = bc_sim_predicate(warp, op, operand) >> lane & 1;
            continue;
        }
        const uint32_t *words = bc_sim_input(warp, op, operand);
        bool wide = bc_sim_is_wide(op, operand);
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            in[lane][i] = bc_sim_extend(type, (wide ? (uint64_t)words[BC_SIM_LANES + lane] << 32 : 0) | words[lane]);
    }
}

/* Where there are several outputs, they share the bits of the result, lowest first. */
static void write_outputs(bc_sim_warp *warp, const bc_sim_instruction *op, int lane, uint64_t result) {
    for (int i = 0; i < op->output_count; i++)
        bc_sim_write_lane(warp, op, i, lane, result >> (unsigned)i * bc_sim_type_bits(op->types[0]));
}

bool bc_sim_run_formula(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    uint64_t in[BC_SIM_LANES][MAX_INPUTS] = {{0}};
    read_inputs(warp, op, in);
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        write_outputs(warp, op, lane, op->formula(op, in[lane]));
    }
    return true;
}

static bc_sim_type half_of(const bc_sim_instruction *op, bc_sim_type type) {
    if (type == BC_SIM_PRED || bc_sim_is_float(type))
        return bc_sim_element_type(type);
    return op->variant ? (bc_sim_type)op->variant : BC_SIM_U16;
}

bool bc_sim_run_pairs(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    bc_sim_instruction single = *op;
    single.type = (uint8_t)half_of(op, op->type);
    for (int i = 0; i < op->operand_count; i++)
        single.types[i] = (uint8_t)half_of(op, op->types[i]);
    unsigned result_bits = bc_sim_type_bits(single.types[0]);

    uint64_t in[BC_SIM_LANES][MAX_INPUTS] = {{0}};
    read_inputs(warp, op, in);
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        uint64_t result = 0;
        for (unsigned half = 0; half < 2; half++) {
            uint64_t parts[MAX_INPUTS] = {0};
            for (int i = 0; i < op->operand_count - op->output_count; i++) {
                bc_sim_type type = single.types[op->output_count + i];
                parts[i] = type == BC_SIM_PRED ? in[lane][i]
                                               : bc_sim_extend(type, in[lane][i] >> half * bc_sim_type_bits(type));
            }
            result |= (op->formula(&single, parts) & ((UINT64_C(1) << result_bits) - 1)) << half * result_bits;
        }
        write_outputs(warp, op, lane, result);
    }
    return true;
}
