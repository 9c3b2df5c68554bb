/* cp.async.bulk becomes a loop of ordinary loads and stores, so that every check on those applies to it. */
#include "sim/ptx/parser.h"

#include "sim/isa/runtime.h"

enum { TO, FROM, BYTES, BARRIER, CACHE_POLICY };

bool bc_sim_is_bulk_copy(bc_sim_span opcode) {
    return bc_sim_opcode_is(opcode, "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes") ||
           bc_sim_opcode_is(opcode, "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes");
}

/* A new register that starts as the value of an operand, or as the base of its address. */
static bool start_counter(bc_sim_parser *parser, bc_sim_type type, bc_sim_operand from, bc_sim_operand *counter) {
    from.in_brackets = false;
    return bc_sim_new_register(parser, type, counter) &&
           BC_SIM_EMIT(parser, type == BC_SIM_U64 ? "mov.u64" : "mov.u32", *counter, from);
}

/* Lanes stay in the loop while they have bytes left; those that the statement's guard leaves out never enter. */
static bool emit_loop(bc_sim_parser *parser, const bc_sim_operand *operands) {
    bc_sim_operand to, from, left, low, high, more, loop, unit = bc_sim_number(BC_SIM_BULK_UNIT);
    bc_sim_operand guard = parser->origin.guard, zero = bc_sim_number(0);
    parser->origin.guard = bc_sim_predicate_operand(BC_SIM_TRUE);
    if (!start_counter(parser, BC_SIM_U32, operands[TO], &to) ||
        !start_counter(parser, BC_SIM_U64, operands[FROM], &from) ||
        !start_counter(parser, BC_SIM_U32, operands[BYTES], &left) || !bc_sim_new_register(parser, BC_SIM_U64, &low) ||
        !bc_sim_new_register(parser, BC_SIM_U64, &high) || !bc_sim_new_register(parser, BC_SIM_PRED, &more) ||
        !BC_SIM_EMIT(parser, "setp.ne.and.u32", more, left, zero, guard))
        return false;
    parser->origin.guard = more;
    bool ok = bc_sim_add_target(parser, parser->kernel->length, &loop) &&
              BC_SIM_EMIT(parser, "ld.global.v2.b64", low, high, bc_sim_at(from, operands[FROM].offset)) &&
              BC_SIM_EMIT(parser, "st.shared.v2.b64", bc_sim_at(to, operands[TO].offset), low, high) &&
              BC_SIM_EMIT(parser, "add.u64", from, from, unit) && BC_SIM_EMIT(parser, "add.u32", to, to, unit) &&
              BC_SIM_EMIT(parser, "sub.u32", left, left, unit) &&
              BC_SIM_EMIT(parser, "setp.ne.u32", more, left, zero) && BC_SIM_EMIT(parser, "bra", loop);
    parser->origin.guard = guard;
    return ok;
}

bool bc_sim_emit_bulk_copy(bc_sim_parser *parser, const bc_sim_statement *statement) {
    const bc_sim_operand *operands = statement->operands;
    bc_sim_span opcode = statement->opcode;
    const char *rest = strstr(opcode.start, "::bytes") + strlen("::bytes");
    bc_sim_span modifiers = {opcode.length - (int)(rest - opcode.start), rest};
    bool has_hint = bc_sim_span_is(modifiers, ".L2::cache_hint");
    if ((modifiers.length && !has_hint) || statement->operand_count != CACHE_POLICY + has_hint ||
        !operands[TO].in_brackets || !operands[FROM].in_brackets)
        return bc_sim_refuse_operands(&parser->origin.place, opcode);
    if (parser->arch < 90)
        return bc_sim_refuse(&parser->origin.place, "`cp.async.bulk` needs sm_90, but the target is sm_%d",
                             parser->arch);
    return BC_SIM_EMIT(parser, "bulk-check", operands[BYTES]) && emit_loop(parser, operands) &&
           BC_SIM_EMIT(parser, "mbarrier.complete_tx.shared.b64", operands[BARRIER], operands[BYTES]);
}
