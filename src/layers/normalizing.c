#include "layers/layer.h"

const bc_layer_kind bc_normalizing_layers[] = {{0}};
