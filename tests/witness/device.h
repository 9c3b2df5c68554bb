/* Runs NVIDIA's kernels from their PTX files, in the simulator or on a card. */
#pragma once

#include "support/testing.h"
#include "witness/problem.h"

#include <stdbool.h>

/* Reads the command line: sim or cuda[:N], and the folder of the PTX files. False, after a message, if it is wrong. */
bool bc_witness_start(int argc, char **argv);

/* Loads MODULE-ARCH.ptx, in the simulator on a card of just that architecture, with every check on. Skips the test if
 * the file was not built, or if there is no card that can run it. */
void bc_witness_load(const char *module, int arch);

/* Memory that lasts until the test ends. With no `bytes`, nothing has written it. */
uint64_t bc_witness_upload(const void *bytes, size_t size);
void *bc_witness_download(uint64_t address, size_t size);
void *bc_witness_allocate(size_t size);

void bc_witness_launch(const char *kernel, const bc_plan *plan);

/* Launches the kernel as its plan_ kernel says. */
void bc_witness_solve(const char *kernel, bc_problem problem);

/* The teardown of every test. */
int bc_witness_end_test(void **state);
