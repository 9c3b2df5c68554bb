/* Device calls, in terms of instructions that the machine has anyway.
 *
 * A kernel gets its own copy of each function that it can reach. Arguments and results lie in the caller's local
 * memory. The caller puts their addresses, and the number of the call, in slots that are set aside for that, and
 * branches to the function, which returns by a switch on that number.
 *
 * A function keeps clear of its callers' registers and local bytes. A recursive one cannot, so it has a frame on a
 * stack, where it also saves the registers that it uses. */
#pragma once

#include "sim/ptx/parser.h"

/* The slots that are set aside in a kernel that calls. Each address has two. */
enum {
    BC_SIM_CALL_NUMBER = BC_SIM_FIRST_REGISTER,
    BC_SIM_STACK_POINTER,
    BC_SIM_FIRST_ARGUMENT = BC_SIM_STACK_POINTER + 2, /* results come first */
};

static inline bc_sim_operand bc_sim_argument_slot(uint32_t position) {
    return bc_sim_slot_operand(BC_SIM_FIRST_ARGUMENT + 2 * position, true);
}

/* Where `ret` goes. No label of the text can have this name. */
#define BC_SIM_RETURN_LABEL "(return)"

/* calls.c: the caller's side */

/* After the opcode, up to the semicolon. */
bool bc_sim_parse_call(bc_sim_parser *parser);

/* These move a register, or a number, between its slots and the place where a call passes it. Unused ones stay. */
bool bc_sim_emit_load(bc_sim_parser *parser, bc_sim_operand value, bc_sim_operand address);
bool bc_sim_emit_store(bc_sim_parser *parser, bc_sim_operand address, bc_sim_operand value);

/* Adds a jump to or from another function, with the operand that it switches on, if any. */
bool bc_sim_emit_jump(bc_sim_parser *parser, bc_sim_jump jump, const bc_sim_operand *choice);

/* frames.c: the function's side */

/* Reads a device function from its header on, and adds its code, all but the jump back. */
bool bc_sim_parse_function(bc_sim_parser *parser);

/* What a function on the stack does after and before its body, given the slots and predicates that it came to use. */
bool bc_sim_emit_frame_exit(bc_sim_parser *parser, bc_sim_storage used);
bool bc_sim_emit_frame_entry(bc_sim_parser *parser, bc_sim_storage used);

/* Whether the statement is an alloca, stacksave or stackrestore, and the code for one. */
bool bc_sim_uses_stack(bc_sim_span opcode);
bool bc_sim_emit_stack_use(bc_sim_parser *parser, const bc_sim_statement *statement);
