/* Declarations, and finding what a name stands for. */
#include "sim/ptx/parser.h"

#include "base/portable.h"

#include <stdio.h>

enum { MAX_SLOTS = 1 << 20, MAX_VARIABLE_BYTES = 1 << 19, MAX_VARIABLES = 1 << (32 - BC_SIM_VARIABLE_SHIFT) };

static bc_sim_symbol *declare(bc_sim_parser *parser, bc_sim_span name) {
    bc_sim_symbol *symbol = BC_SIM_APPEND(parser->symbols, parser->symbol_count, parser->lexer.fault);
    if (symbol)
        symbol->name = name;
    return symbol;
}

static bc_sim_type type_of_directive(const bc_sim_lexer *lexer) {
    bc_sim_span word = {lexer->text.length - 1, lexer->text.start + 1};
    return lexer->kind == BC_SIM_DIRECTIVE ? bc_sim_type_named(word) : BC_SIM_NO_TYPE;
}

static bool expect_type(bc_sim_lexer *lexer, bc_sim_type *type) {
    *type = type_of_directive(lexer);
    if (!*type)
        return bc_sim_refuse(lexer, "the simulator does not know the type `%.*s`", lexer->text.length,
                             lexer->text.start);
    bc_sim_advance(lexer);
    return true;
}

bool bc_sim_parse_registers(bc_sim_parser *parser) {
    bc_sim_lexer *lexer = &parser->lexer;
    bc_sim_type type;
    if (!expect_type(lexer, &type))
        return false;
    bool is_predicate = type == BC_SIM_PRED, wide = bc_sim_type_bits(type) == 64;
    uint32_t *used = is_predicate ? &parser->kernel->predicate_count : &parser->kernel->slot_count;
    do {
        bc_sim_span name;
        bc_sim_symbol *symbol = bc_sim_expect_word(lexer, &name) ? declare(parser, name) : NULL;
        if (!symbol)
            return false;
        if (bc_sim_accept(lexer, "<") && !(bc_sim_expect_count(lexer, &symbol->range) && bc_sim_expect(lexer, ">")))
            return false;
        symbol->operand =
            (bc_sim_operand){is_predicate ? BC_SIM_PREDICATE : BC_SIM_REGISTER, (int32_t)*used, .wide = wide};
        *used += (symbol->range ? symbol->range : 1) << wide;
        if (*used > MAX_SLOTS)
            return bc_sim_refuse(lexer, "too many registers");
    } while (bc_sim_accept(lexer, ","));
    return true;
}

/* Gives a variable its stretch of addresses, and its bytes in the kernel's shared, local or parameter memory. */
static bool place(bc_sim_parser *parser, bc_sim_symbol *symbol) {
    bc_sim_layout *layout = &parser->kernel->layouts[symbol->operand.space];
    uint32_t offset = symbol->dynamic ? 0 : (uint32_t)bc_round_up(layout->bytes, symbol->alignment);
    if (offset + symbol->size > MAX_VARIABLE_BYTES)
        return bc_sim_refuse(&parser->lexer, "`%.*s` does not fit in any card", symbol->name.length,
                             symbol->name.start);
    if (layout->count == MAX_VARIABLES)
        return bc_sim_refuse(&parser->lexer, "too many variables");

    /* All dynamic arrays are the same memory, at the same address. */
    size_t index = 0;
    while (index < layout->count && !(symbol->dynamic && layout->variables[index].dynamic))
        index++;
    if (index == layout->count) {
        bc_sim_variable *variable = BC_SIM_APPEND(layout->variables, layout->count, parser->lexer.fault);
        if (!variable)
            return false;
        uint32_t address = ((uint32_t)index << BC_SIM_VARIABLE_SHIFT) + BC_SIM_VARIABLE_START + offset;
        *variable = (bc_sim_variable){"", address, offset, symbol->size, symbol->dynamic};
        (void)snprintf(variable->name, sizeof variable->name, "%.*s", symbol->name.length, symbol->name.start);
        layout->bytes = symbol->dynamic ? layout->bytes : offset + symbol->size;
    }
    symbol->operand.literal.bits = layout->variables[index].address;
    symbol->placed_in = parser->module->kernel_count;
    return true;
}

/* A __device__ or __constant__ variable is an allocation of the module's, zero where it has no initializer. */
static bool allocate_global(bc_sim_parser *parser, bc_sim_symbol *symbol, bc_sim_type type) {
    bc_sim_lexer *lexer = &parser->lexer;
    bc_sim_global *global = BC_SIM_APPEND(parser->module->globals, parser->module->global_count, lexer->fault);
    if (!global)
        return false;
    global->name = bc_pool_format(&parser->module->pool, "%.*s", symbol->name.length, symbol->name.start);
    global->size = symbol->size;
    uint64_t *address = &global->address;
    if (!global->name || !bc_sim_memory_allocate(parser->memory, symbol->size, address, lexer->fault))
        return false;
    symbol->operand.literal.bits = *address;
    uint8_t *bytes = memset(bc_sim_memory_owner(parser->memory, *address)->host, 0, symbol->size);
    if (!bc_sim_accept(lexer, "="))
        return true;
    bool braces = bc_sim_accept(lexer, "{");
    uint32_t filled = 0, element = bc_sim_type_bits(type) / 8;
    do {
        bc_sim_literal literal;
        if (!bc_sim_expect_literal(lexer, &literal))
            return false;
        if (filled == symbol->size)
            return bc_sim_refuse(lexer, "too many values for `%.*s`", symbol->name.length, symbol->name.start);
        uint64_t value = bc_sim_literal_as(literal, type);
        memcpy(bytes + filled, &value, element);
        filled += element;
    } while (braces && bc_sim_accept(lexer, ","));
    return !braces || bc_sim_expect(lexer, "}");
}

/* `.ptr` and what follows it describe a pointer's target, not the parameter. */
static bool skip_pointer_attributes(bc_sim_lexer *lexer) {
    uint32_t alignment;
    if (!bc_sim_accept(lexer, ".ptr"))
        return true;
    (void)bc_sim_accept(lexer, ".global");
    return !bc_sim_accept(lexer, ".align") || bc_sim_expect_count(lexer, &alignment);
}

bool bc_sim_parse_variable(bc_sim_parser *parser, bc_sim_space space) {
    bc_sim_lexer *lexer = &parser->lexer;
    uint32_t alignment = 0, length = 1;
    bc_sim_type type;
    bc_sim_span name;
    if (bc_sim_accept(lexer, ".align") && !bc_sim_expect_count(lexer, &alignment))
        return false;
    if (!expect_type(lexer, &type) || !skip_pointer_attributes(lexer) || !bc_sim_expect_word(lexer, &name))
        return false;
    bool dynamic = false;
    if (bc_sim_accept(lexer, "[")) {
        dynamic = space == BC_SIM_SHARED && bc_sim_accept(lexer, "]");
        if (!dynamic && !(bc_sim_expect_count(lexer, &length) && bc_sim_expect(lexer, "]")))
            return false;
    }
    uint32_t element = bc_sim_type_bits(type) / 8;
    if (element == 0 || (uint64_t)length * element > INT32_MAX)
        return bc_sim_refuse(lexer, "`%.*s` has an impossible size", name.length, name.start);

    bc_sim_symbol *symbol = declare(parser, name);
    if (!symbol)
        return false;
    symbol->operand = (bc_sim_operand){.form = BC_SIM_LITERAL, .space = space};
    symbol->size = dynamic ? 0 : length * element;
    symbol->alignment = alignment ? alignment : element;
    symbol->dynamic = dynamic;
    if (space == BC_SIM_GLOBAL)
        return allocate_global(parser, symbol, type);
    return space != BC_SIM_PARAM || place(parser, symbol);
}

static bool use_label(bc_sim_parser *parser, bc_sim_span name) {
    bc_sim_kernel *kernel = parser->kernel;
    bc_sim_label *use = BC_SIM_APPEND(parser->uses, parser->use_count, parser->lexer.fault);
    if (!use)
        return false;
    *use = (bc_sim_label){name, (uint32_t)kernel->target_count, parser->lexer.line};
    return BC_SIM_APPEND(kernel->targets, kernel->target_count, parser->lexer.fault) != NULL;
}

bool bc_sim_parse_targets(bc_sim_parser *parser, bc_sim_span name) {
    bc_sim_symbol *symbol = declare(parser, name);
    if (!symbol)
        return false;
    symbol->operand = (bc_sim_operand){.form = BC_SIM_LABEL, .index = (int32_t)parser->kernel->target_count};
    do {
        bc_sim_span label;
        if (!bc_sim_expect_word(&parser->lexer, &label) || !use_label(parser, label))
            return false;
        symbol->operand.target_count++;
    } while (bc_sim_accept(&parser->lexer, ","));
    return true;
}

/* Which of the symbol's names this is, or -1. */
static int32_t position_in(const bc_sim_symbol *symbol, bc_sim_span name) {
    if (!symbol->range)
        return bc_sim_span_equal(symbol->name, name) ? 0 : -1;
    int prefix = symbol->name.length;
    if (name.length <= prefix || !bc_sim_span_equal(symbol->name, (bc_sim_span){prefix, name.start}))
        return -1;
    uint32_t position = 0;
    for (int i = prefix; i < name.length; i++) {
        position = position * 10 + (uint32_t)(name.start[i] - '0');
        if (name.start[i] < '0' || name.start[i] > '9' || position >= symbol->range)
            return -1;
    }
    return (int32_t)position;
}

static bool resolve_special(bc_sim_span name, bc_sim_operand *operand) {
    /* In the order of their slots. */
    static const char *const names[] = {"%tid.x",    "%tid.y",    "%tid.z",   "%ntid.x",  "%ntid.y",
                                        "%ntid.z",   "%ctaid.x",  "%ctaid.y", "%ctaid.z", "%nctaid.x",
                                        "%nctaid.y", "%nctaid.z", "%laneid"};
    for (int slot = 0; slot < BC_COUNT(names); slot++) {
        if (bc_sim_span_is(name, names[slot])) {
            *operand = (bc_sim_operand){.form = BC_SIM_REGISTER, .index = slot};
            return true;
        }
    }
    if (bc_sim_span_is(name, "WARP_SZ")) {
        *operand = (bc_sim_operand){.form = BC_SIM_LITERAL, .literal.bits = BC_SIM_LANES};
        return true;
    }
    *operand = (bc_sim_operand){.form = BC_SIM_UNUSED};
    return bc_sim_span_is(name, "_");
}

bool bc_sim_resolve(bc_sim_parser *parser, bc_sim_span name, bc_sim_operand *operand) {
    for (size_t i = parser->symbol_count; i-- > 0;) {
        bc_sim_symbol *symbol = &parser->symbols[i];
        int32_t position = position_in(symbol, name);
        if (position < 0)
            continue;
        bool needs_place = symbol->operand.space == BC_SIM_SHARED || symbol->operand.space == BC_SIM_LOCAL;
        if (needs_place && symbol->placed_in != parser->module->kernel_count && !place(parser, symbol))
            return false;
        *operand = symbol->operand;
        operand->index += position << operand->wide;
        return true;
    }
    if (resolve_special(name, operand))
        return true;
    if (name.start[0] == '%')
        return bc_sim_refuse(&parser->lexer, "the simulator does not know the register `%.*s`", name.length,
                             name.start);
    *operand = (bc_sim_operand){BC_SIM_LABEL, (int32_t)parser->kernel->target_count, .target_count = 1};
    return use_label(parser, name);
}
