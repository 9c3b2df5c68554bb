/* Loading a module: from PTX text to decoded kernels. */
#pragma once

#include "sim/card.h"
#include "sim/isa/opcode.h"
#include "sim/machine/memory.h"

/* Fills a zeroed module, allocating its variables in `memory`. It must be unloaded even if this fails.
 * The text ends at a NUL or after `size` bytes. */
bool bc_sim_module_load(bc_sim_module *module, const char *text, size_t size, const bc_sim_card *card,
                        const bc_sim_isa *isa, bc_sim_memory *memory, bc_sim_fault *fault);
void bc_sim_module_unload(bc_sim_module *module, bc_sim_memory *memory);
