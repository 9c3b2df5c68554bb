#include "ops/depthwise.h"
