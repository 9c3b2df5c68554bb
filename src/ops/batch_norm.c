#include "ops/batch_norm.h"
