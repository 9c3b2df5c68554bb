/* How many registers a kernel's threads need. PTX does not say; the machine code that ptxas makes of it does. */
#pragma once

#include "sim/driver/image.h"

/* 0 if the cubin does not tell. */
uint32_t bc_sim_registers_in_cubin(const bc_sim_blob *cubin, const char *kernel);

/* Has ptxas compile one kernel, within `most` registers unless that is 0. If it gives 0, the fault says why. */
uint32_t bc_sim_registers_from_ptxas(const bc_sim_blob *ptx, const char *kernel, int arch, uint32_t most,
                                     bc_sim_fault *fault);
