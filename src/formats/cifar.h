/* CIFAR's binary format: no header, and per image its label (CIFAR-100: a coarse and a fine one), then a red, a green
 * and a blue plane of 32 x 32 bytes. */
#pragma once

#include "formats/array.h"

/* `classes` is 10 or 100. The images are [count, 32, 32, 3] and own the mapping that the (fine) labels lie in.
 * `path` must outlive them. */
bc_status bc_cifar_open(const char *path, int classes, bc_array *images, bc_array *labels, bc_error *err);

/* 10 or 100 if a file of this size is a whole number of that data set's records, else 0. */
int bc_cifar_classes_by_size(size_t size);
