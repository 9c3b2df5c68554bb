#include "layers/layer.h"

const bc_layer_kind bc_depthwise_layers[] = {{0}};
