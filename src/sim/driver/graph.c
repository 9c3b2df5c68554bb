/* Building a graph node by node, and looking into one. */
#include "sim/driver/graph.h"

#include "sim/driver/launch.h"
#include "sim/driver/transfer.h"

void bc_sim_graph_release(bc_sim_object *object) {
    bc_sim_dag_release(((bc_sim_graph *)object)->dag);
    bc_sim_clock_clear(&((bc_sim_graph *)object)->finished);
}

const bc_sim_object_kind bc_sim_graph_kind = {"graph", bc_sim_graph_release};

bool bc_sim_graph_open(bc_sim_call *call, CUgraph *handle, bc_sim_dag *dag) {
    bc_sim_graph *graph = dag && bc_sim_given(call, handle)
                              ? bc_sim_create(&bc_sim_graph_kind, sizeof *graph, call->context, &call->fault)
                              : NULL;
    if (!graph) {
        bc_sim_dag_release(dag);
        return false;
    }
    graph->dag = dag;
    *handle = graph->object.handle;
    return true;
}

static bc_sim_graph *find(bc_sim_call *call, CUgraph handle) {
    return bc_sim_find(call, &bc_sim_graph_kind, handle);
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    BC_SIM_CALL(DRIVER, bc_sim_require(call, flags == 0, "a graph has no flags") &&
                            bc_sim_graph_open(call, graph, bc_sim_dag_new(&call->fault)));
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph) {
    const bc_sim_graph *found;
    BC_SIM_CALL(DRIVER, (found = find(call, graph)) &&
                            bc_sim_graph_open(call, clone, bc_sim_dag_copy(found->dag, &call->fault)));
}

CUresult cuGraphDestroy(CUgraph graph) {
    BC_SIM_CALL(DRIVER, bc_sim_dispose(call, &bc_sim_graph_kind, graph));
}

bool bc_sim_node_number(bc_sim_call *call, CUgraph whole, size_t count, CUgraphNode node, uint32_t *number) {
    *number = (uint32_t)bc_sim_part_index(node);
    return (*number < count && node == bc_sim_part_handle(whole, *number)) ||
           BC_SIM_REFUSE(call, INVALID_VALUE, "%p is not a node of this graph", node);
}

static bool number_in(bc_sim_call *call, const bc_sim_graph *graph, CUgraphNode node, uint32_t *number) {
    return bc_sim_node_number(call, graph->object.handle, graph->dag->count, node, number);
}

static bc_sim_node *find_node(bc_sim_call *call, CUgraphNode node) {
    const bc_sim_graph *graph = bc_sim_find_whole(call, &bc_sim_graph_kind, node);
    uint32_t number;
    return graph && number_in(call, graph, node, &number) ? &graph->dag->nodes[number] : NULL;
}

/* The arguments that every cuGraphAdd...Node starts with. */
typedef struct {
    CUgraphNode *node;
    CUgraph graph;
    const CUgraphNode *after;
    size_t count;
} addition;

static bool add(bc_sim_call *call, addition request, bc_sim_work work) {
    const bc_sim_graph *graph = find(call, request.graph);
    bool valid = graph && bc_sim_given(call, request.node) && (!request.count || bc_sim_given(call, request.after));
    bc_sim_node_set after = {0};
    for (uint32_t i = 0, number; valid && i < request.count; i++)
        valid = number_in(call, graph, request.after[i], &number) && bc_sim_node_set_add(&after, number, &call->fault);
    work.origin = call->function;
    if (!valid)
        bc_sim_work_release(&work);
    else if (bc_sim_dag_add(graph->dag, work, &after, &call->fault))
        *request.node = bc_sim_part_handle(request.graph, graph->dag->count - 1);
    bc_sim_node_set_clear(&after);
    return !call->fault.code;
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count) {
    BC_SIM_CALL(DRIVER, add(call, (addition){node, graph, after, count}, (bc_sim_work){0}));
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                                 const CUDA_KERNEL_NODE_PARAMS *kernel) {
    bc_sim_work work;
    BC_SIM_CALL(HEALTH, bc_sim_describe_launch(call, kernel, false, &work) &&
                            add(call, (addition){node, graph, after, count}, work));
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                              const CUDA_MEMCPY3D *copy, CUcontext context) {
    (void)context; /* the addresses tell */
    bc_sim_work work;
    BC_SIM_CALL(DRIVER,
                bc_sim_describe_copy(call, copy, &work) && add(call, (addition){node, graph, after, count}, work));
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                              const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context) {
    (void)context;
    bc_sim_work work;
    BC_SIM_CALL(DRIVER,
                bc_sim_describe_fill(call, fill, &work) && add(call, (addition){node, graph, after, count}, work));
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                            const CUDA_HOST_NODE_PARAMS *host) {
    BC_SIM_CALL(DRIVER, bc_sim_require(call, host && host->function, "the function is NULL") &&
                            add(call, (addition){node, graph, after, count},
                                (bc_sim_work){BC_SIM_HOST_CALL, .host_function = host->function, .user = host->user}));
}

static bool add_child(bc_sim_call *call, addition request, const bc_sim_graph *child) {
    bc_sim_dag *dag = child ? bc_sim_dag_snapshot(child->dag, &call->fault) : NULL;
    return dag && add(call, request, (bc_sim_work){BC_SIM_SUBGRAPH, .dag = dag});
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                                  CUgraph child) {
    BC_SIM_CALL(DRIVER, add_child(call, (addition){node, graph, after, count}, find(call, child)));
}

bool bc_sim_replace_work(bc_sim_call *call, bc_sim_node *node, bc_sim_work work) {
    bool fits = node && bc_sim_require(call, node->work.kind == work.kind, "the node is of another type");
    bc_sim_work_release(fits ? &node->work : &work);
    work.origin = call->function;
    if (fits)
        node->work = work;
    return fits;
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    bc_sim_work work;
    BC_SIM_CALL(HEALTH, bc_sim_describe_launch(call, kernel, false, &work) &&
                            bc_sim_replace_work(call, find_node(call, node), work));
}

static bool change_edge(bc_sim_call *call, const bc_sim_graph *graph, CUgraphNode from, CUgraphNode to, bool wanted) {
    uint32_t earlier, later;
    if (!number_in(call, graph, from, &earlier) || !number_in(call, graph, to, &later))
        return false;
    bc_sim_node_set *after = &graph->dag->nodes[later].after;
    size_t at = bc_sim_node_set_find(after, earlier);
    if (wanted)
        return bc_sim_require(call, at == after->count && from != to,
                              "the dependency is there already, or of a node on itself") &&
               bc_sim_node_set_add(after, earlier, &call->fault);
    if (!bc_sim_require(call, at < after->count, "there is no such dependency"))
        return false;
    after->items[at] = after->items[--after->count];
    return true;
}

/* An edge's data is 8 bytes, all zero for an ordinary one. */
static bool change_edges(bc_sim_call *call, const bc_sim_graph *graph, const CUgraphNode *from, const CUgraphNode *to,
                         const uint8_t *data, size_t count, bool wanted) {
    for (size_t i = 0; data && i < count * sizeof(uint64_t); i++)
        if (data[i])
            return BC_SIM_LACKS(call, "programmatic dependencies");
    bool changed = graph && (!count || (bc_sim_given(call, from) && bc_sim_given(call, to)));
    for (size_t i = 0; changed && i < count; i++)
        changed = change_edge(call, graph, from[i], to[i], wanted);
    return changed;
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, const void *data,
                                   size_t count) {
    BC_SIM_CALL(DRIVER, change_edges(call, find(call, graph), from, to, data, count, true));
}

CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, const void *data,
                                      size_t count) {
    BC_SIM_CALL(DRIVER, change_edges(call, find(call, graph), from, to, data, count, false));
}

/* The API's way to give a list: with no array, count it; else fill the array, and pad it with NULL. */
typedef struct {
    CUgraphNode *items;
    size_t room, count;
} listing;

static listing start_listing(CUgraphNode *items, size_t room) {
    for (size_t i = 0; items && i < room; i++)
        items[i] = NULL;
    return (listing){items, room, 0};
}

static void list(listing *nodes, const bc_sim_graph *graph, size_t number) {
    if (nodes->items && nodes->count < nodes->room)
        nodes->items[nodes->count] = bc_sim_part_handle(graph->object.handle, number);
    nodes->count += !nodes->items || nodes->count < nodes->room;
}

static bool list_nodes(bc_sim_call *call, const bc_sim_graph *graph, CUgraphNode *items, size_t *count, bool roots) {
    if (!graph || !bc_sim_given(call, count))
        return false;
    listing nodes = start_listing(items, items ? *count : 0);
    for (size_t i = 0; i < graph->dag->count; i++)
        if (!roots || graph->dag->nodes[i].after.count == 0)
            list(&nodes, graph, i);
    *count = nodes.count;
    return true;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    BC_SIM_CALL(DRIVER, list_nodes(call, find(call, graph), nodes, count, false));
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    BC_SIM_CALL(DRIVER, list_nodes(call, find(call, graph), nodes, count, true));
}

static bool list_edges(bc_sim_call *call, const bc_sim_graph *graph, CUgraphNode *from, CUgraphNode *to, uint8_t *data,
                       size_t *count) {
    if (!graph || !bc_sim_given(call, count))
        return false;
    size_t room = from || to ? *count : 0;
    listing earlier = start_listing(from, room), later = start_listing(to, room);
    for (size_t i = 0; data && i < room * sizeof(uint64_t); i++)
        data[i] = 0;
    for (size_t i = 0; i < graph->dag->count; i++) {
        for (size_t k = 0; k < graph->dag->nodes[i].after.count; k++) {
            list(&earlier, graph, graph->dag->nodes[i].after.items[k]);
            list(&later, graph, i);
        }
    }
    *count = earlier.count;
    return true;
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to, void *data, size_t *count) {
    BC_SIM_CALL(DRIVER, list_edges(call, find(call, graph), from, to, data, count));
}

CUresult cuGraphNodeGetType(CUgraphNode node, int *type) {
    static const int types[] = {[BC_SIM_KERNEL] = 0,    [BC_SIM_COPY] = 1,     [BC_SIM_FILL] = 2,   [BC_SIM_FORGET] = 2,
                                [BC_SIM_HOST_CALL] = 3, [BC_SIM_SUBGRAPH] = 4, [BC_SIM_NO_WORK] = 5};
    const bc_sim_node *found;
    BC_SIM_CALL(DRIVER, (found = find_node(call, node)) && BC_SIM_ANSWER(call, type, types[found->work.kind]));
}
