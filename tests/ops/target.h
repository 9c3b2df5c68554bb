/* The device that the cases run on, named on the command line. */
#pragma once

#include "graph/backend.h"
#include "ops/program.h"

enum { BC_MAX_PEERS = 3 };

typedef struct {
    bc_backend *backend;
    bc_dtype type;                   /* of activations and weights */
    bc_backend *peers[BC_MAX_PEERS]; /* CPU only: the same code on other numbers of threads, in the same memory */
    void (*observe)(const bc_program *program, bool exact); /* if set, programs are shown to it and not run */
} bc_target;

/* `missing` tells a machine that cannot run the target from a fault. `precision` may be NULL. */
bc_status bc_target_open(const char *name, const char *precision, bc_target *target, bool *missing, bc_error *err);
void bc_target_close(bc_target *target);
