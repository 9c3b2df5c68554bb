/* Where a data set lies. Paths are ready to open. */
#pragma once

typedef enum { BC_SOURCE_NONE, BC_SOURCE_ARRAYS, BC_SOURCE_CIFAR10, BC_SOURCE_CIFAR100 } bc_source_kind;

typedef struct {
    bc_source_kind kind;
    const char *x, *y;  /* arrays: FILE or FILE.npz:NAME; y is NULL when there are only inputs */
    const char **files; /* CIFAR: paths, whose last part may hold a `*` */
    int file_count;
    const char *place; /* where the config says so, as FILE:LINE; NULL for a command-line argument */
} bc_source;
