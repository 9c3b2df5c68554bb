#include "ops/trials.h"

const bc_family_tests bc_depthwise_tests = {0};
