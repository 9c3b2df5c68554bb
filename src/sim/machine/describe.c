#include "sim/machine/describe.h"

#include "sim/machine/address.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_QUOTE = 160, LONGEST_PATH = 100, LONGEST_NAME = 400 };

BC_PRINTF(2, 3) static void add(bc_sim_words *words, const char *format, ...) {
    size_t length = strlen(words->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(words->text + length, sizeof words->text - length, format, arguments);
    va_end(arguments);
}

/* The instruction's text on one line, with single spaces. */
static void quote(const bc_sim_instruction *op, char *text, size_t capacity) {
    size_t length = 0;
    for (const char *c = op->text; *c && *c != ';' && length + 1 < capacity; c++) {
        if (*c > ' ')
            text[length++] = *c;
        else if (length > 0 && text[length - 1] != ' ')
            text[length++] = ' ';
    }
    text[length] = '\0';
}

static void add_source(bc_sim_words *words, const char *before, const bc_sim_source *source) {
    size_t length = strlen(source->file), cut = length > LONGEST_PATH ? length - LONGEST_PATH : 0;
    add(words, "%s%s%s:%u", before, cut ? "..." : "", source->file + cut, source->line);
}

bc_sim_words bc_sim_instruction_words(const bc_sim_instruction *op) {
    bc_sim_words words = {""};
    if (op->source) {
        /* Of a chain of inlined calls, the two ends say what happened and where the kernel asked for it. */
        const bc_sim_source *outermost = op->source;
        while (outermost->inlined_at)
            outermost = outermost->inlined_at;
        add_source(&words, "", op->source);
        if (outermost != op->source)
            add_source(&words, " inlined at ", outermost);
        add(&words, ", ");
    }
    char text[LONGEST_QUOTE];
    quote(op, text, sizeof text);
    add(&words, "PTX line %u `%s`", op->line, text);
    return words;
}

bc_sim_words bc_sim_thread_words(const bc_sim_launch *launch, uint64_t block, uint32_t thread) {
    uint32_t b[3], t[3];
    bc_sim_unflatten(block, launch->grid, b);
    bc_sim_unflatten(thread, launch->block, t);
    bc_sim_words words = {""};
    add(&words, "block (%u, %u, %u), thread (%u, %u, %u)", b[0], b[1], b[2], t[0], t[1], t[2]);
    return words;
}

bc_sim_words bc_sim_address_words(const bc_sim_block *block, bc_sim_space space, uint64_t address) {
    static const char *const space_names[BC_SIM_SPACES] = {"generic", "shared", "local", "parameter", "global"};
    char position[200];
    bc_sim_region_explain(bc_sim_place_at(block, space, address).region, address, position, sizeof position);
    bc_sim_words words = {""};
    add(&words, "%s address 0x%" PRIx64 ", %s", space_names[space], address, position);
    return words;
}

bool bc_sim_trap(bc_sim_warp *warp, const bc_sim_instruction *op, int lane, bc_sim_result code, const char *format,
                 ...) {
    bc_sim_block *block = warp->block;
    char cause[sizeof block->fault.message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return bc_sim_fail(&block->fault, code, "kernel %.*s, %s, %s: %s", LONGEST_NAME, block->kernel->name,
                       bc_sim_thread_words(block->launch, block->number, warp->first_thread + (uint32_t)lane).text,
                       bc_sim_instruction_words(op).text, cause);
}
