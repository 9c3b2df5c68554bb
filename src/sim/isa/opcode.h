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
     *   t  the first type        s  the second type       w  twice as wide as the first type
     *   u  32 bits               p  a predicate           v  a vector of the first type
     *   a  an address            l  a label               h  a vector whose elements make up the first type
     *   |  the next operand is joined on by a bar, and may be left out
     *   ?  the operands from here on may be left out */
    const char *operands;
    /* Further modifiers that may be there, between spaces. */
    const char *options;
    /* The meaning for one lane, and the handler for the warp. Most rows have only one of the two. */
    bc_sim_formula *formula;
    bc_sim_handler *run;
    bc_sim_kind kind;
    /* The first architecture to have it, if that is later than sm_75. */
    int arch;
    /* The handler takes 64-bit registers for 64-bit types only. */
    bool exact_widths;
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
extern const bc_sim_opcode bc_sim_integer_opcodes[], bc_sim_float_opcodes[], bc_sim_move_opcodes[],
    bc_sim_control_opcodes[], bc_sim_atomic_opcodes[];

/* The tables to search, in order. BARECUDA_SIM_SIMD can hold back the vector instructions that they use. */
typedef struct {
    const bc_sim_opcode *tables[10]; /* up to a NULL */
} bc_sim_isa;

bool bc_sim_isa_choose(bc_sim_isa *isa, bc_sim_fault *fault);

/* The handler of a row that has only a formula. */
bc_sim_handler bc_sim_run_formula;
