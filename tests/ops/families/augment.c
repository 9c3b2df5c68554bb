#include "ops/trials.h"

const bc_family_tests bc_augment_tests = {0};
