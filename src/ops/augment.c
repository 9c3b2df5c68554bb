#include "ops/augment.h"
