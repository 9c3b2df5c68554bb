#pragma once

#include "ops/program.h"
