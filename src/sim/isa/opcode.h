/* The instruction set, as tables. To add an instruction, write its formula or handler and add a row beside it. */
#pragma once

#include "sim/fault.h"
#include "sim/program.h"

/* One form of an instruction. The decoder takes the first row that accepts all of a statement. */
typedef struct {
    /* The opcode, and the modifiers that must be there: "mul.wide". */
    const char *name;
    /* Sets of the types allowed first and second in the opcode; 0 where there is none. */
    uint32_t types, source_types;
    /* A letter for each operand, a capital for an output:
     *   t  the first type        s  the second type       r  the third type
     *   w  twice as wide as the first type
     *   u  32 bits               p  a predicate           v  a vector of the first type
     *   a  an address            l  a label               h  a vector whose elements make up the first type
     *   d  64 bits               x  a special register that has no slot, whose number goes to `variant`
     *   c  the carry, which the text does not name
     *   4  four of the next operand, and so on from 2 to 9
     *   |  the next operand is joined on by a bar, and may be left out
     *   ?  the operands from here on may be left out */
    const char *operands;
    /* Further modifiers that may be there, between spaces. */
    const char *options;
    /* The meaning for one lane, and the handler for the warp. Most rows have only one of the two. */
    bc_sim_formula *formula;
    bc_sim_handler *run;
    bc_sim_kind kind;
    /* The first .target to have it, if that is later than sm_75, and the last, if there is one. */
    int arch, last_arch;
    /* The set of a third type, for the few that name one. */
    uint32_t third_types;
    /* The handler takes 64-bit registers for 64-bit types only. */
    bool exact_widths;
    /* The modifiers in the name must come in that order, as with "row.col". */
    bool ordered;
    /* Copied to the instruction, so that rows can share a handler. */
    uint32_t variant;
    const void *detail;
    /* Called once on the decoded instruction, which it may change. Returns NULL, or the reason to refuse it. */
    const char *(*prepare)(bc_sim_instruction *op, const bc_sim_kernel *kernel);
} bc_sim_opcode;

#define BC_SIM_SET(type) (1u << BC_SIM_##type)
enum {
    BC_SIM_INT32 = BC_SIM_SET(U32) | BC_SIM_SET(S32),
    BC_SIM_INT64 = BC_SIM_SET(U64) | BC_SIM_SET(S64),
    BC_SIM_INT16 = BC_SIM_SET(U16) | BC_SIM_SET(S16),
    BC_SIM_INTS = BC_SIM_INT16 | BC_SIM_INT32 | BC_SIM_INT64,
    BC_SIM_INTS_AND_BYTES = BC_SIM_INTS | BC_SIM_SET(U8) | BC_SIM_SET(S8),
    BC_SIM_FLOATS = BC_SIM_SET(F32) | BC_SIM_SET(F64),
    BC_SIM_NUMBERS = BC_SIM_INTS | BC_SIM_FLOATS,
};

#define BC_SIM_COMPARISONS "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan"
#define BC_SIM_ORDERINGS "relaxed acquire release acq_rel cta gpu sys"

/* Each table ends with a row that has no name. */
extern const bc_sim_opcode bc_sim_integer_opcodes[], bc_sim_bit_opcodes[], bc_sim_float_opcodes[],
    bc_sim_move_opcodes[], bc_sim_convert_opcodes[], bc_sim_compare_opcodes[], bc_sim_carry_opcodes[],
    bc_sim_video_opcodes[], bc_sim_special_opcodes[], bc_sim_runtime_opcodes[];

/* The other folders list their tables, up to a NULL, in a tables.c. Those of simd/ and tensor/ are built once for each
 * vector instruction set. */
extern const bc_sim_opcode *const bc_sim_machine_tables[];

/* The tables to search, in order. BARECUDA_SIM_SIMD can hold back the vector instructions that they use. */
typedef struct {
    const bc_sim_opcode *tables[48]; /* up to a NULL */
} bc_sim_isa;

bool bc_sim_isa_choose(bc_sim_isa *isa, bc_sim_fault *fault);

/* Whether the instruction was written with the modifier, given without its dot. Too slow for a handler. */
bool bc_sim_has_modifier(const bc_sim_instruction *op, const char *modifier);

/* The handler of a row that has only a formula. */
bc_sim_handler bc_sim_run_formula;

/* Applies the formula to the low halves of the operands and to the high ones. The halves of an integer operand have
 * the type that the variant gives, or are u16. */
bc_sim_handler bc_sim_run_pairs;
