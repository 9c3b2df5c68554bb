/* From a parsed statement to an instruction, by way of the opcode tables. */
#pragma once

#include "sim/isa/opcode.h"
#include "sim/ptx/lexer.h"

typedef struct {
    enum { BC_SIM_REGISTER, BC_SIM_PREDICATE, BC_SIM_LITERAL, BC_SIM_LABEL, BC_SIM_COMPUTED, BC_SIM_UNUSED } form;
    int32_t index;          /* a slot, a predicate, the first of a label's targets, or a special register */
    uint32_t target_count;  /* of a label */
    uint32_t elements;      /* of a vector register */
    bc_sim_literal literal; /* a variable's name stands for its address */
    bc_sim_space space;     /* of that variable */
    int32_t offset;         /* [operand+offset] */
    bool wide, negated, in_brackets, in_braces, after_bar;
} bc_sim_operand;

static inline bc_sim_operand bc_sim_number(uint64_t value) {
    return (bc_sim_operand){BC_SIM_LITERAL, .literal.bits = value};
}

static inline bc_sim_operand bc_sim_slot_operand(uint32_t slot, bool wide) {
    return (bc_sim_operand){BC_SIM_REGISTER, (int32_t)slot, .wide = wide};
}

static inline bc_sim_operand bc_sim_predicate_operand(uint32_t predicate) {
    return (bc_sim_operand){.form = BC_SIM_PREDICATE, .index = (int32_t)predicate};
}

/* [base+offset] */
static inline bc_sim_operand bc_sim_at(bc_sim_operand base, int32_t offset) {
    base.in_brackets = true;
    base.offset = offset;
    return base;
}

static inline bc_sim_operand bc_sim_element_of(bc_sim_operand vector, uint32_t element) {
    vector.index += (int32_t)element << vector.wide;
    vector.elements = 0;
    return vector;
}

typedef struct {
    bc_sim_span opcode;
    bc_sim_operand operands[BC_SIM_MAX_OPERANDS]; /* with vectors spread out */
    int operand_count;
    bool local_parameter; /* its .param means .local */
} bc_sim_statement;

/* The type that a word such as "f32" names, or BC_SIM_NO_TYPE. */
bc_sim_type bc_sim_type_named(bc_sim_span word);

/* A literal's bits as a value of the type. */
uint64_t bc_sim_literal_as(bc_sim_literal literal, bc_sim_type type);

/* Refuses an instruction that no row has, so that its operands need not be parsed. */
bool bc_sim_check_opcode(const bc_sim_isa *isa, const bc_sim_lexer *place, bc_sim_span opcode);

/* Refuses an instruction that is known, but not in this form. Returns false. */
bool bc_sim_refuse_operands(const bc_sim_lexer *place, bc_sim_span opcode);

/* Fills in all of `op` but its guard and its rank, adding its literals to the kernel's constants. */
bool bc_sim_decode(const bc_sim_isa *isa, const bc_sim_lexer *place, const bc_sim_statement *statement,
                   bc_sim_kernel *kernel, bc_sim_instruction *op);
