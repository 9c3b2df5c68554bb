/* Graphs as the API hands them out: editable ones, and the executable snapshots made of them. */
#pragma once

#include "sim/driver/stream.h"

typedef struct {
    bc_sim_object object;
    bc_sim_dag *dag;
    CUgraph source;        /* of an executable graph, whose nodes go by their handles in this one */
    bc_sim_clock finished; /* the end of its last launch */
} bc_sim_graph;

extern const bc_sim_object_kind bc_sim_graph_kind;

/* Gives a dag the handle of an editable graph. Takes over the reference, and fails without a dag. */
bool bc_sim_graph_open(bc_sim_call *call, CUgraph *handle, bc_sim_dag *dag);

void bc_sim_graph_release(bc_sim_object *object);

/* The number of the node, which must be one of the `count` of the graph with handle `whole`. */
bool bc_sim_node_number(bc_sim_call *call, CUgraph whole, size_t count, CUgraphNode node, uint32_t *number);

/* Puts work in place of a node's, which must be of the same kind. Takes over what it owns, even on failure. */
bool bc_sim_replace_work(bc_sim_call *call, bc_sim_node *node, bc_sim_work work);
