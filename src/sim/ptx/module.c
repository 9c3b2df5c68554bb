/* The structure of a PTX module: its header, its kernels, and their scopes and labels. */
#include "sim/ptx/module.h"

#include "base/memory.h"
#include "sim/ptx/flow.h"
#include "sim/ptx/parser.h"

enum { MAX_DEPTH = 64 };

static bool refuse_directive(const bc_sim_lexer *lexer) {
    return bc_sim_refuse(lexer, "the simulator does not know `%.*s` here", lexer->text.length, lexer->text.start);
}

static bool skip_through(bc_sim_lexer *lexer, const char *end) {
    while (lexer->kind != BC_SIM_END && !bc_sim_span_is(lexer->text, end))
        bc_sim_advance(lexer);
    return bc_sim_expect(lexer, end);
}

static char *copy_text(const char *text, size_t length, bc_sim_fault *fault) {
    char *copy = bc_sim_new(length + 1, 1, fault);
    return copy ? memcpy(copy, text, length) : NULL;
}

/* Points the scope's branches at its labels. Branches to labels that it lacks are left to the scope around it. */
static void link_labels(bc_sim_parser *parser, size_t first_label, size_t first_use) {
    size_t kept = first_use;
    for (size_t use = first_use; use < parser->use_count; use++) {
        size_t label = first_label;
        while (label < parser->label_count && !bc_sim_span_equal(parser->labels[label].name, parser->uses[use].name))
            label++;
        if (label < parser->label_count)
            parser->kernel->targets[parser->uses[use].index] = parser->labels[label].index;
        else
            parser->uses[kept++] = parser->uses[use];
    }
    parser->use_count = kept;
    parser->label_count = first_label;
}

static bool parse_label(bc_sim_parser *parser) {
    bc_sim_lexer *lexer = &parser->lexer;
    bc_sim_span name = bc_sim_advance(lexer);
    bc_sim_advance(lexer);
    if (bc_sim_accept(lexer, ".branchtargets"))
        return bc_sim_parse_targets(parser, name) && bc_sim_expect(lexer, ";");
    bc_sim_label *label = BC_SIM_APPEND(parser->labels, parser->label_count, lexer->fault);
    if (label)
        *label = (bc_sim_label){name, (uint32_t)parser->kernel->length, lexer->line};
    return label != NULL;
}

static bool parse_statement(bc_sim_parser *parser) {
    bc_sim_lexer *lexer = &parser->lexer;
    if (lexer->kind != BC_SIM_DIRECTIVE) {
        bc_sim_lexer ahead = *lexer;
        bc_sim_advance(&ahead);
        bool is_label = lexer->kind == BC_SIM_WORD && bc_sim_span_is(ahead.text, ":");
        return is_label ? parse_label(parser) : bc_sim_parse_instruction(parser);
    }
    if (bc_sim_accept(lexer, ".reg"))
        return bc_sim_parse_registers(parser) && bc_sim_expect(lexer, ";");
    if (bc_sim_accept(lexer, ".shared"))
        return bc_sim_parse_variable(parser, BC_SIM_SHARED) && bc_sim_expect(lexer, ";");
    if (bc_sim_accept(lexer, ".local"))
        return bc_sim_parse_variable(parser, BC_SIM_LOCAL) && bc_sim_expect(lexer, ";");
    if (bc_sim_accept(lexer, ".pragma"))
        return skip_through(lexer, ";");
    if (!bc_sim_span_is(lexer->text, ".loc"))
        return refuse_directive(lexer);
    bc_sim_skip_line(lexer);
    return true;
}

/* From after an opening brace to after its closing one. */
static bool parse_scope(bc_sim_parser *parser, int depth) {
    bc_sim_lexer *lexer = &parser->lexer;
    if (depth > MAX_DEPTH)
        return bc_sim_refuse(lexer, "the braces are nested too deeply");
    size_t symbols = parser->symbol_count, labels = parser->label_count, uses = parser->use_count;
    while (!bc_sim_accept(lexer, "}")) {
        if (bc_sim_accept(lexer, ";"))
            continue;
        if (!(bc_sim_accept(lexer, "{") ? parse_scope(parser, depth + 1) : parse_statement(parser)))
            return false;
    }
    link_labels(parser, labels, uses);
    parser->symbol_count = symbols;
    return true;
}

static bool parse_parameters(bc_sim_parser *parser) {
    bc_sim_lexer *lexer = &parser->lexer;
    if (!bc_sim_accept(lexer, "(") || bc_sim_accept(lexer, ")"))
        return true;
    do {
        if (!bc_sim_expect(lexer, ".param") || !bc_sim_parse_variable(parser, BC_SIM_PARAM))
            return false;
    } while (bc_sim_accept(lexer, ","));
    return bc_sim_expect(lexer, ")");
}

/* The directives between a kernel's parameters and its body. */
static bool parse_launch_bounds(bc_sim_lexer *lexer, bc_sim_kernel *kernel) {
    while (lexer->kind == BC_SIM_DIRECTIVE) {
        bool most = bc_sim_accept(lexer, ".maxntid"), exact = !most && bc_sim_accept(lexer, ".reqntid");
        if (!most && !exact && !bc_sim_accept(lexer, ".minnctapersm") && !bc_sim_accept(lexer, ".maxnreg"))
            return refuse_directive(lexer);
        uint32_t sizes[3] = {1, 1, 1};
        for (int axis = 0; axis < 3 && (axis == 0 || bc_sim_accept(lexer, ",")); axis++)
            if (!bc_sim_expect_count(lexer, &sizes[axis]))
                return false;
        double threads = (double)sizes[0] * sizes[1] * sizes[2];
        if ((most || exact) && threads < kernel->max_threads)
            kernel->max_threads = (uint32_t)threads;
        if (exact)
            memcpy(kernel->required_block, sizes, sizeof sizes);
    }
    return true;
}

static bool finish_kernel(bc_sim_parser *parser) {
    bc_sim_lexer place = parser->lexer;
    bc_sim_kernel *kernel = parser->kernel;
    if (parser->use_count > 0) {
        bc_sim_label use = parser->uses[0];
        place.line = use.line;
        return bc_sim_refuse(&place, "`%.*s` is not defined", use.name.length, use.name.start);
    }
    uint32_t shared = kernel->layouts[BC_SIM_SHARED].bytes, params = kernel->layouts[BC_SIM_PARAM].bytes;
    if (shared > BC_SIM_SHARED_WITHOUT_OPT_IN)
        return bc_sim_refuse(&place, "%s has %u bytes of static shared memory; the limit is %d", kernel->name, shared,
                             BC_SIM_SHARED_WITHOUT_OPT_IN);
    if (params > BC_SIM_MAX_PARAM_BYTES)
        return bc_sim_refuse(&place, "%s has %u bytes of parameters; older drivers take only %d", kernel->name, params,
                             BC_SIM_MAX_PARAM_BYTES);
    kernel->max_dynamic_shared = BC_SIM_SHARED_WITHOUT_OPT_IN - shared;

    bc_sim_instruction *end = BC_SIM_APPEND(kernel->code, kernel->length, place.fault);
    if (!end)
        return false;
    *end = (bc_sim_instruction){
        .kind = BC_SIM_EXIT, .category = BC_SIM_CATEGORY_CONTROL, .line = place.line, .text = "ret"};
    return bc_sim_analyze(kernel, place.fault);
}

static bool parse_kernel(bc_sim_parser *parser) {
    bc_sim_lexer *lexer = &parser->lexer;
    bc_sim_span name;
    if (!parser->arch)
        return bc_sim_refuse(lexer, "a kernel comes before .target");
    if (!bc_sim_expect_word(lexer, &name))
        return false;
    bc_sim_kernel *kernel = BC_SIM_APPEND(parser->module->kernels, parser->module->kernel_count, lexer->fault);
    if (!kernel)
        return false;
    *kernel = (bc_sim_kernel){.name = copy_text(name.start, (size_t)name.length, lexer->fault),
                              .arch = parser->arch,
                              .slot_count = BC_SIM_FIRST_REGISTER,
                              .predicate_count = BC_SIM_FIRST_PREDICATE,
                              .max_threads = BC_SIM_MAX_THREADS};
    parser->kernel = kernel;
    size_t symbols = parser->symbol_count;
    bool ok = kernel->name && parse_parameters(parser) && parse_launch_bounds(lexer, kernel) &&
              bc_sim_expect(lexer, "{") && parse_scope(parser, 0) && finish_kernel(parser);
    parser->symbol_count = symbols;
    return ok;
}

static bool parse_target(bc_sim_parser *parser, int card_arch) {
    bc_sim_lexer *lexer = &parser->lexer;
    const char *target = lexer->text.start;
    if (strncmp(target, "sm_", 3) != 0)
        return refuse_directive(lexer);
    parser->arch = 0;
    for (const char *c = target + 3; *c >= '0' && *c <= '9' && parser->arch < 1000; c++)
        parser->arch = parser->arch * 10 + *c - '0';
    if (parser->arch > card_arch)
        return bc_sim_fail(lexer->fault, BC_SIM_NO_BINARY_FOR_GPU, "PTX for sm_%d cannot run on sm_%d", parser->arch,
                           card_arch);
    bc_sim_skip_line(lexer);
    return true;
}

static bool parse_top_level(bc_sim_parser *parser, int card_arch) {
    bc_sim_lexer *lexer = &parser->lexer;
    if (bc_sim_accept(lexer, ".visible") || bc_sim_accept(lexer, ".extern") || bc_sim_accept(lexer, ".weak"))
        return true;
    if (bc_sim_accept(lexer, ".entry"))
        return parse_kernel(parser);
    if (bc_sim_accept(lexer, ".target"))
        return parse_target(parser, card_arch);
    if (bc_sim_accept(lexer, ".address_size"))
        return bc_sim_expect(lexer, "64");
    if (bc_sim_accept(lexer, ".shared"))
        return bc_sim_parse_variable(parser, BC_SIM_SHARED) && bc_sim_expect(lexer, ";");
    if (bc_sim_accept(lexer, ".global") || bc_sim_accept(lexer, ".const"))
        return bc_sim_parse_variable(parser, BC_SIM_GLOBAL) && bc_sim_expect(lexer, ";");
    if (bc_sim_accept(lexer, ".section"))
        return skip_through(lexer, "}");
    if (!bc_sim_span_is(lexer->text, ".version") && !bc_sim_span_is(lexer->text, ".file"))
        return refuse_directive(lexer);
    bc_sim_skip_line(lexer);
    return true;
}

bool bc_sim_module_load(bc_sim_module *module, const char *text, size_t size, const bc_sim_card *card,
                        const bc_sim_isa *isa, bc_sim_memory *memory, bc_sim_fault *fault) {
    module->source = copy_text(text, size, fault);
    if (!module->source)
        return false;
    bc_sim_parser parser = {bc_sim_lexer_start(module->source, fault), isa, memory, .module = module};
    bool ok = bc_sim_span_is(parser.lexer.text, ".version") ||
              bc_sim_fail(fault, BC_SIM_INVALID_IMAGE, "the image is neither a fatbin nor PTX");
    while (ok && parser.lexer.kind != BC_SIM_END)
        ok = parse_top_level(&parser, card->arch);
    bc_free(parser.symbols);
    bc_free(parser.labels);
    bc_free(parser.uses);
    return ok;
}

void bc_sim_module_unload(bc_sim_module *module, bc_sim_memory *memory) {
    for (size_t i = 0; i < module->kernel_count; i++) {
        bc_sim_kernel *kernel = &module->kernels[i];
        bc_free(kernel->name);
        bc_free(kernel->code);
        bc_free(kernel->targets);
        bc_free(kernel->constants);
        bc_free(kernel->unwritten);
        for (int space = 0; space < BC_SIM_GLOBAL; space++)
            bc_free(kernel->layouts[space].variables);
    }
    bc_sim_fault never_allocated;
    for (size_t i = 0; i < module->global_count; i++)
        bc_sim_memory_free(memory, module->globals[i].address, &never_allocated);
    bc_free(module->globals);
    bc_free(module->kernels);
    bc_free(module->source);
    bc_pool_free(&module->pool);
}
