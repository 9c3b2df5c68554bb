#include "layers/layer.h"

const bc_layer_kind bc_joining_layers[] = {{0}};
