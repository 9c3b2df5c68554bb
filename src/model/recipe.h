/* The `train` section of a config: the loss, the optimizer, and how long to run. */
#pragma once

#include "config/data_settings.h"
#include "graph/backend.h"
#include "layers/network.h"

#define BC_DEFAULT_OPTIMIZER "adam"

typedef struct {
    bc_optimizer formula;
    double learning_rate;
    bc_text_list undecayed; /* patterns of the weights that decay spares */
} bc_optimizer_settings;

typedef struct {
    bool has_loss; /* a config that only predicts needs none */
    bc_loss loss;  /* its rows are those of one sample */
    bc_place loss_place;
    bc_optimizer_settings optimizer;
    int64_t batch_size, epochs, max_steps;
    bool shuffle;
    uint64_t seed;
    bc_precision precision;
} bc_recipe;

void bc_read_recipe(bc_options *section, const bc_network *network, bc_recipe *recipe);

/* Reads `optimizer`, `learning_rate` and `global_clipnorm`. */
void bc_read_optimizer(bc_options *section, const bc_network *network, bc_optimizer_settings *settings);

bool bc_weight_decays(const bc_optimizer_settings *settings, const bc_layer *layer, const bc_weight *weight);

/* Whether the loss is a cross-entropy, which takes logits and comes with an accuracy. */
bool bc_classifies(const bc_recipe *recipe);

const char *bc_precision_name(bc_precision precision);
