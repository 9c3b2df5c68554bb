/* What the parts of the PTX parser share. */
#pragma once

#include "sim/machine/memory.h"
#include "sim/ptx/decode.h"

typedef struct {
    bc_sim_span name;
    uint32_t range;         /* `%r<8>` declares %r0 to %r7 */
    bc_sim_operand operand; /* what the name stands for; in a range, the first name */

    /* A shared or local variable gets its place when a kernel first uses it. */
    uint32_t size, alignment;
    bool dynamic;
    size_t placed_in; /* the number of that kernel, from 1 */
} bc_sim_symbol;

/* A label's place in the code, or a use of a label and the entry of the kernel's targets that waits for it. */
typedef struct {
    bc_sim_span name;
    uint32_t index;
    uint32_t line;
} bc_sim_label;

typedef struct {
    bc_sim_lexer lexer;
    const bc_sim_isa *isa;
    bc_sim_memory *memory;
    bc_sim_module *module;
    bc_sim_kernel *kernel; /* the one being parsed */
    int arch;
    bc_sim_symbol *symbols; /* innermost scope last */
    size_t symbol_count;
    bc_sim_label *labels, *uses;
    size_t label_count, use_count;
} bc_sim_parser;

/* After `.reg`, up to the semicolon. */
bool bc_sim_parse_registers(bc_sim_parser *parser);

/* After the directive that names the space, up to the semicolon or the comma of a parameter list. */
bool bc_sim_parse_variable(bc_sim_parser *parser, bc_sim_space space);

/* After `name: .branchtargets`, up to the semicolon. */
bool bc_sim_parse_targets(bc_sim_parser *parser, bc_sim_span name);

/* What a name stands for. One that was never declared is taken for a label, to be found when its scope closes. */
bool bc_sim_resolve(bc_sim_parser *parser, bc_sim_span name, bc_sim_operand *operand);

/* An instruction, with any guard, up to and with its semicolon. */
bool bc_sim_parse_instruction(bc_sim_parser *parser);
