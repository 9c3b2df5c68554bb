/* A function's body: its scopes, declarations and labels. */
#include "sim/ptx/calls.h"

enum { MAX_DEPTH = 64 };

static bool define_label(bc_sim_parser *parser, bc_sim_span name) {
    bc_sim_symbol *symbol = bc_sim_declare(parser, name);
    if (!symbol)
        return false;
    symbol->role = BC_SIM_NAMES_CODE;
    symbol->position = (uint32_t)parser->kernel->length;
    return true;
}

/* Points branches at the labels of the scope that is closing. The rest are left to the scope around it. */
static void link_labels(bc_sim_parser *parser, size_t first_symbol, size_t first_use) {
    size_t kept = first_use;
    for (size_t i = first_use; i < parser->use_count; i++) {
        const bc_sim_symbol *label = bc_sim_find_name(parser, parser->uses[i].name);
        if (label && label->role == BC_SIM_NAMES_CODE && label >= parser->symbols + first_symbol)
            parser->kernel->targets[parser->uses[i].target] = label->position;
        else
            parser->uses[kept++] = parser->uses[i];
    }
    parser->use_count = kept;
}

/* After `name: .branchtargets`. */
static bool parse_targets(bc_sim_parser *parser, bc_sim_span name) {
    bc_sim_symbol *symbol = bc_sim_declare(parser, name);
    if (!symbol)
        return false;
    symbol->operand = (bc_sim_operand){.form = BC_SIM_LABEL, .index = (int32_t)parser->kernel->target_count};
    do {
        bc_sim_span label;
        bc_sim_operand target;
        if (!bc_sim_expect_word(&parser->lexer, &label) || !bc_sim_use_label(parser, label, &target))
            return false;
        symbol->operand.target_count++;
    } while (bc_sim_accept(&parser->lexer, ","));
    return bc_sim_expect(&parser->lexer, ";");
}

static bool parse_label(bc_sim_parser *parser) {
    bc_sim_lexer *lexer = &parser->lexer;
    bc_sim_span name = bc_sim_advance(lexer);
    bc_sim_advance(lexer);
    if (bc_sim_accept(lexer, ".branchtargets"))
        return parse_targets(parser, name);
    if (bc_sim_accept(lexer, ".callprototype") || bc_sim_accept(lexer, ".calltargets"))
        return bc_sim_skip_through(lexer, ";");
    return define_label(parser, name);
}

static bool parse_declaration(bc_sim_parser *parser) {
    bc_sim_lexer *lexer = &parser->lexer;
    if (bc_sim_accept(lexer, ".reg"))
        return bc_sim_parse_registers(parser);
    if (bc_sim_accept(lexer, ".param"))
        return bc_sim_parse_variable(parser, BC_SIM_PARAM);
    if (bc_sim_accept(lexer, ".shared"))
        return bc_sim_parse_variable(parser, BC_SIM_SHARED);
    if (bc_sim_accept(lexer, ".local"))
        return bc_sim_parse_variable(parser, BC_SIM_LOCAL);
    /* A device function is read once for each kernel, and its variables would multiply. */
    bool constant = bc_sim_span_is(lexer->text, ".const");
    if (parser->function->is_kernel && (bc_sim_accept(lexer, ".const") || bc_sim_accept(lexer, ".global")))
        return bc_sim_parse_global(parser, constant, false);
    return bc_sim_refuse_token(lexer);
}

static bool parse_statement(bc_sim_parser *parser) {
    bc_sim_lexer *lexer = &parser->lexer;
    if (lexer->kind != BC_SIM_DIRECTIVE) {
        bc_sim_lexer ahead = *lexer;
        bc_sim_advance(&ahead);
        bool is_label = lexer->kind == BC_SIM_WORD && bc_sim_span_is(ahead.text, ":");
        return is_label ? parse_label(parser) : bc_sim_parse_instruction(parser);
    }
    if (bc_sim_accept(lexer, ".loc"))
        return bc_sim_parse_location(parser);
    if (bc_sim_accept(lexer, ".pragma"))
        return bc_sim_skip_through(lexer, ";");
    return parse_declaration(parser) && bc_sim_expect(lexer, ";");
}

/* From after an opening brace to after its closing one. */
static bool parse_scope(bc_sim_parser *parser, int depth) {
    bc_sim_lexer *lexer = &parser->lexer;
    if (depth > MAX_DEPTH)
        return bc_sim_refuse(lexer, "the braces are nested too deeply");
    size_t symbols = parser->symbol_count, uses = parser->use_count;
    uint32_t argument_top = parser->argument_top;
    while (!bc_sim_span_is(lexer->text, "}")) {
        if (bc_sim_accept(lexer, ";"))
            continue;
        if (!(bc_sim_accept(lexer, "{") ? parse_scope(parser, depth + 1) : parse_statement(parser)))
            return false;
    }
    if (depth == 0 && !define_label(parser, bc_sim_span_of(BC_SIM_RETURN_LABEL)))
        return false;
    link_labels(parser, symbols, uses);
    bc_sim_forget_names(parser, symbols);
    parser->argument_top = argument_top;
    bc_sim_begin_statement(parser);
    return bc_sim_expect(lexer, "}");
}

bool bc_sim_parse_body(bc_sim_parser *parser) {
    parser->in_body = true;
    bool ok = bc_sim_expect(&parser->lexer, "{") && parse_scope(parser, 0);
    parser->in_body = false;
    if (!ok || parser->use_count == 0)
        return ok;
    bc_sim_label_use use = parser->uses[0];
    parser->lexer.line = use.line;
    return bc_sim_refuse(&parser->lexer, "`%.*s` is not defined", use.name.length, use.name.start);
}
