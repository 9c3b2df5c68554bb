/* The parts of a finding's message. Each is returned by value, for use inside a call. */
#pragma once

#include "sim/machine/warp.h"

typedef struct {
    char text[600];
} bc_sim_words;

/* "scan.cu:12, PTX line 40 `st.shared.u32 [%r1], %r2`" */
bc_sim_words bc_sim_instruction_words(const bc_sim_instruction *op);

/* "block (1, 0, 0), thread (5, 0, 0)" */
bc_sim_words bc_sim_thread_words(const bc_sim_launch *launch, uint64_t block, uint32_t thread);

/* "shared address 0x10008, 8 bytes into tile of 1024 bytes at 0x10000" */
bc_sim_words bc_sim_address_words(const bc_sim_block *block, bc_sim_space space, uint64_t address);
