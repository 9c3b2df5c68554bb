#include "layers/network.h"

void bc_find_target_shape(bc_options *section, bc_network *network) {
    (void)section;
    network->target = network->output;
}

const bc_layer_kind bc_augmenting_layers[] = {{0}};
