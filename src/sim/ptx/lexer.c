#include "sim/ptx/lexer.h"

#include <stdarg.h>
#include <stdio.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_part(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

static const char *skip_space(const char *c, uint32_t *line) {
    for (;;) {
        if (*c && (unsigned char)*c <= ' ') {
            *line += *c++ == '\n';
        } else if (c[0] == '/' && c[1] == '/') {
            c += strcspn(c, "\n");
        } else if (c[0] == '/' && c[1] == '*') {
            for (c += 2; *c && !(c[0] == '*' && c[1] == '/'); c++)
                *line += *c == '\n';
            c += *c ? 2 : 0;
        } else {
            return c;
        }
    }
}

static const char *skip_word(const char *c) {
    for (;;) {
        if (is_name_part(*c) || *c == '.')
            c++;
        else if (c[0] == ':' && c[1] == ':')
            c += 2;
        else
            return c;
    }
}

/* Whether a decimal number stops short of the sign of its exponent, as in 1.5e-3. */
static bool ends_in_exponent(const char *start, const char *end) {
    return (end[-1] | ' ') == 'e' && (*end == '-' || *end == '+') && start + strspn(start, "0123456789.") == end - 1;
}

bc_sim_span bc_sim_advance(bc_sim_lexer *lexer) {
    bc_sim_span previous = lexer->text;
    const char *start = skip_space(previous.start + previous.length, &lexer->line), *end = start + 1;
    if (!*start) {
        lexer->kind = BC_SIM_END;
        end = start;
    } else if (is_name_part(*start) || *start == '%') {
        lexer->kind = is_digit(*start) ? BC_SIM_NUMBER : BC_SIM_WORD;
        end = skip_word(end);
        if (lexer->kind == BC_SIM_NUMBER && ends_in_exponent(start, end))
            end = skip_word(end + 1);
    } else if (*start == '.') {
        lexer->kind = BC_SIM_DIRECTIVE;
        while (is_name_part(*end))
            end++;
    } else if (*start == '"') {
        lexer->kind = BC_SIM_STRING;
        end += strcspn(end, "\"\n");
        end += *end == '"';
    } else {
        lexer->kind = BC_SIM_MARK;
    }
    lexer->text = (bc_sim_span){(int)(end - start), start};
    return previous;
}

bc_sim_lexer bc_sim_lexer_start(const char *source, bc_sim_fault *fault) {
    bc_sim_lexer lexer = {.text = {0, source}, .line = 1, .fault = fault};
    bc_sim_advance(&lexer);
    return lexer;
}

void bc_sim_skip_line(bc_sim_lexer *lexer) {
    for (uint32_t line = lexer->line; lexer->kind != BC_SIM_END && lexer->line == line;)
        bc_sim_advance(lexer);
}

bool bc_sim_refuse(const bc_sim_lexer *lexer, const char *format, ...) {
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return bc_sim_fail(lexer->fault, BC_SIM_INVALID_PTX, "PTX line %u: %s", lexer->line, cause);
}

bool bc_sim_unexpected(const bc_sim_lexer *lexer, const char *wanted) {
    if (lexer->kind == BC_SIM_END)
        return bc_sim_refuse(lexer, "expected %s, but the text ends", wanted);
    return bc_sim_refuse(lexer, "expected %s, not `%.*s`", wanted, lexer->text.length, lexer->text.start);
}

bool bc_sim_accept(bc_sim_lexer *lexer, const char *text) {
    if (!bc_sim_span_is(lexer->text, text))
        return false;
    bc_sim_advance(lexer);
    return true;
}

bool bc_sim_expect(bc_sim_lexer *lexer, const char *text) {
    return bc_sim_accept(lexer, text) || bc_sim_unexpected(lexer, text);
}

bool bc_sim_expect_word(bc_sim_lexer *lexer, bc_sim_span *word) {
    *word = lexer->text;
    if (lexer->kind != BC_SIM_WORD)
        return bc_sim_unexpected(lexer, "a name");
    bc_sim_advance(lexer);
    return true;
}

bool bc_sim_refuse_token(const bc_sim_lexer *lexer) {
    return bc_sim_refuse(lexer, "the simulator does not know `%.*s` here", lexer->text.length, lexer->text.start);
}

bool bc_sim_skip_through(bc_sim_lexer *lexer, const char *end) {
    while (lexer->kind != BC_SIM_END && !bc_sim_span_is(lexer->text, end))
        bc_sim_advance(lexer);
    return bc_sim_expect(lexer, end);
}

char *bc_sim_keep_text(bc_pool *pool, bc_sim_span text, bc_sim_fault *fault) {
    char *copy = bc_pool_format(pool, "%.*s", text.length, text.start);
    if (!copy)
        bc_sim_fail(fault, BC_SIM_OUT_OF_MEMORY, "the host has no memory left for the module");
    return copy;
}
