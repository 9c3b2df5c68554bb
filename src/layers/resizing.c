#include "layers/layer.h"

const bc_layer_kind bc_resizing_layers[] = {{0}};
