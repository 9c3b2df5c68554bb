#include "sim/ptx/lexer.h"

#include "base/text.h"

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

bc_sim_span bc_sim_advance(bc_sim_lexer *lexer) {
    bc_sim_span previous = lexer->text;
    const char *start = skip_space(previous.start + previous.length, &lexer->line), *end = start + 1;
    if (!*start) {
        lexer->kind = BC_SIM_END;
        end = start;
    } else if (is_name_part(*start) || *start == '%') {
        lexer->kind = is_digit(*start) ? BC_SIM_NUMBER : BC_SIM_WORD;
        end = skip_word(end);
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

static bool unexpected(const bc_sim_lexer *lexer, const char *wanted) {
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
    return bc_sim_accept(lexer, text) || unexpected(lexer, text);
}

bool bc_sim_expect_word(bc_sim_lexer *lexer, bc_sim_span *word) {
    *word = lexer->text;
    if (lexer->kind != BC_SIM_WORD)
        return unexpected(lexer, "a name");
    bc_sim_advance(lexer);
    return true;
}

static bool read_digits(const char *digits, uint64_t base, uint64_t *value) {
    const char *c = digits;
    for (*value = 0; *c && strcmp(c, "U") != 0; c++) {
        uint64_t digit = is_digit(*c) ? (uint64_t)(*c - '0') : (uint64_t)((*c | ' ') - 'a') + 10;
        if (digit >= base || !is_name_part(*c) || *value > (UINT64_MAX - digit) / base)
            return false;
        *value = *value * base + digit;
    }
    return c > digits;
}

static bool read_literal(const char *text, bc_sim_literal *literal) {
    int prefix = text[0] == '0' ? text[1] | ' ' : 0;
    literal->kind = prefix == 'f' ? BC_SIM_SINGLE : prefix == 'd' ? BC_SIM_DOUBLE : BC_SIM_WHOLE;
    if (prefix == 'f' || prefix == 'd' || prefix == 'x')
        return read_digits(text + 2, 16, &literal->bits);
    if (prefix == 'b')
        return read_digits(text + 2, 2, &literal->bits);
    if (!strchr(text, '.'))
        return read_digits(text, text[0] == '0' ? 8 : 10, &literal->bits);
    double value = 0;
    bool valid = bc_parse_real(text, &value);
    literal->kind = BC_SIM_DOUBLE;
    memcpy(&literal->bits, &value, sizeof value);
    return valid;
}

bool bc_sim_expect_literal(bc_sim_lexer *lexer, bc_sim_literal *literal) {
    *literal = (bc_sim_literal){0};
    bool negative = bc_sim_accept(lexer, "-");
    char text[80] = "";
    if (lexer->kind == BC_SIM_NUMBER && lexer->text.length < (int)sizeof text)
        memcpy(text, lexer->text.start, (size_t)lexer->text.length);
    if (!read_literal(text, literal))
        return unexpected(lexer, "a number");
    if (negative && literal->kind == BC_SIM_WHOLE)
        literal->bits = -literal->bits;
    else if (negative)
        literal->bits ^= UINT64_C(1) << (literal->kind == BC_SIM_SINGLE ? 31 : 63);
    bc_sim_advance(lexer);
    return true;
}

bool bc_sim_expect_count(bc_sim_lexer *lexer, uint32_t *count) {
    bc_sim_literal literal;
    *count = 0;
    if (!bc_sim_expect_literal(lexer, &literal))
        return false;
    if (literal.kind != BC_SIM_WHOLE || literal.bits > 1u << 30)
        return bc_sim_refuse(lexer, "expected a whole number from 0 to 2^30");
    *count = (uint32_t)literal.bits;
    return true;
}
