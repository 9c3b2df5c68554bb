/* The syntax of one instruction. */
#include "sim/ptx/parser.h"

/* A name or a number. */
static bool parse_value(bc_sim_parser *parser, bc_sim_operand *operand) {
    bc_sim_lexer *lexer = &parser->lexer;
    bool negated = bc_sim_accept(lexer, "!");
    *operand = (bc_sim_operand){.form = BC_SIM_LITERAL};
    if (lexer->kind != BC_SIM_WORD) {
        if (!bc_sim_expect_literal(lexer, &operand->literal))
            return false;
    } else {
        if (!bc_sim_resolve(parser, lexer->text, operand))
            return false;
        bc_sim_advance(lexer);
    }
    operand->negated = negated;
    return !negated || operand->form == BC_SIM_PREDICATE || bc_sim_refuse(lexer, "`!` needs a predicate");
}

/* `value`, `variable+8` or `[value+8]`. */
static bool parse_operand(bc_sim_parser *parser, bc_sim_statement *statement, bool in_braces, bool after_bar) {
    bc_sim_lexer *lexer = &parser->lexer;
    if (statement->operand_count == BC_SIM_MAX_OPERANDS)
        return bc_sim_refuse(lexer, "`%.*s` has too many operands", statement->opcode.length, statement->opcode.start);
    bc_sim_operand *operand = &statement->operands[statement->operand_count++];
    bool in_brackets = bc_sim_accept(lexer, "[");
    if (!parse_value(parser, operand))
        return false;
    operand->in_brackets = in_brackets;
    operand->in_braces = in_braces;
    operand->after_bar = after_bar;

    bc_sim_literal offset = {0};
    bool takes_offset = in_brackets || operand->form == BC_SIM_LITERAL;
    if (takes_offset && (bc_sim_accept(lexer, "+") || bc_sim_span_is(lexer->text, "-")) &&
        !bc_sim_expect_literal(lexer, &offset))
        return false;
    if (offset.kind != BC_SIM_WHOLE || (int64_t)offset.bits != (int32_t)offset.bits)
        return bc_sim_refuse(lexer, "an offset must be a 32-bit integer");
    if (!in_brackets) {
        operand->literal.bits += offset.bits;
        return true;
    }
    operand->offset = (int32_t)offset.bits;
    return bc_sim_expect(lexer, "]");
}

static bool parse_operands(bc_sim_parser *parser, bc_sim_statement *statement) {
    bc_sim_lexer *lexer = &parser->lexer;
    if (bc_sim_span_is(lexer->text, ";"))
        return true;
    do {
        bool in_braces = bc_sim_accept(lexer, "{");
        do {
            if (!parse_operand(parser, statement, in_braces, false))
                return false;
        } while (in_braces && bc_sim_accept(lexer, ","));
        if (in_braces && !bc_sim_expect(lexer, "}"))
            return false;
        if (bc_sim_accept(lexer, "|") && !parse_operand(parser, statement, false, true))
            return false;
    } while (bc_sim_accept(lexer, ","));
    return true;
}

bool bc_sim_parse_instruction(bc_sim_parser *parser) {
    bc_sim_lexer *lexer = &parser->lexer;
    bc_sim_operand guard = {.form = BC_SIM_PREDICATE, .index = BC_SIM_TRUE};
    if (bc_sim_accept(lexer, "@") && !parse_value(parser, &guard))
        return false;
    if (guard.form != BC_SIM_PREDICATE)
        return bc_sim_refuse(lexer, "`@` needs a predicate");

    bc_sim_lexer place = *lexer;
    bc_sim_statement statement = {0};
    if (!bc_sim_expect_word(lexer, &statement.opcode) || !bc_sim_check_opcode(parser->isa, &place, statement.opcode) ||
        !parse_operands(parser, &statement) || !bc_sim_expect(lexer, ";"))
        return false;

    bc_sim_kernel *kernel = parser->kernel;
    bc_sim_instruction *op = BC_SIM_APPEND(kernel->code, kernel->length, lexer->fault);
    if (!op || !bc_sim_decode(parser->isa, &place, &statement, kernel, op))
        return false;
    op->guard = (uint32_t)guard.index;
    op->guard_flip = guard.negated ? BC_SIM_ALL_LANES : 0;
    return true;
}
