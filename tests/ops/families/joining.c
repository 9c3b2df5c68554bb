#include "ops/trials.h"

const bc_family_tests bc_joining_tests = {0};
