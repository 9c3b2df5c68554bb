/* Stream capture and graphs. */
#include "sim/driver/context.h"

bool bc_sim_spoil(bc_sim_call *call, bc_sim_capture *capture, bc_sim_result code, const char *what) {
    if (capture)
        capture->spoilt = true;
    return bc_sim_fail(&call->fault, code, "%s is not allowed during a stream capture", what);
}

bool bc_sim_check_no_capture(bc_sim_call *call, bool always, const char *what) {
    for (bc_sim_object *object = call->context->objects; object; object = object->next) {
        bc_sim_capture *capture = object->kind == BC_SIM_STREAM ? ((bc_sim_stream *)object)->capture : NULL;
        if (!capture)
            continue;
        bool own = capture->thread == bc_sim_this_thread();
        if (always || capture->mode == BC_SIM_CAPTURE_GLOBAL || (capture->mode == BC_SIM_CAPTURE_THREAD_LOCAL && own))
            return bc_sim_spoil(call, capture, BC_SIM_CAPTURE_UNSUPPORTED, what);
    }
    return true;
}

static bc_sim_graph *graph_of(bc_sim_object *object) {
    if (object->kind == BC_SIM_CAPTURED_GRAPH || object->kind == BC_SIM_EXECUTABLE_GRAPH)
        return ((bc_sim_graph_handle *)object)->graph;
    return object->kind == BC_SIM_STREAM ? ((bc_sim_stream *)object)->own_capture.graph : NULL;
}

static bool refers_to(const bc_sim_work *work, const void *start, size_t size) {
    const void *pointers[] = {work->launch.kernel, work->to.host, work->from.host};
    for (int i = 0; i < 3; i++)
        if ((uintptr_t)pointers[i] - (uintptr_t)start < size)
            return true;
    return false;
}

void bc_sim_retire_graphs(bc_sim_context *context, const void *start, size_t size) {
    for (bc_sim_object *object = context->objects; object; object = object->next) {
        bc_sim_graph *graph = graph_of(object);
        for (int branch = 0; graph && branch < graph->branch_count; branch++)
            for (size_t i = 0; i < graph->branches[branch].count; i++)
                graph->stale |= refers_to(&graph->branches[branch].items[i], start, size);
    }
}

static bool begin_capture(bc_sim_call *call, bc_sim_stream *stream, int mode) {
    if (stream == call->context->legacy_stream)
        return bc_sim_fail(&call->fault, BC_SIM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured");
    if (stream->capture)
        return bc_sim_fail(&call->fault, BC_SIM_ILLEGAL_STATE, "the stream is already being captured");
    bc_sim_graph *graph = bc_sim_new(1, sizeof *graph, &call->fault);
    if (!graph)
        return false;
    graph->references = graph->branch_count = 1;
    graph->branches[0].replayed = true;
    stream->own_capture = (bc_sim_capture){graph, bc_sim_this_thread(), mode, false};
    stream->capture = &stream->own_capture;
    stream->branch = &graph->branches[0];
    return true;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, int mode) {
    bc_sim_call call;
    bc_sim_stream *found = bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) ? bc_sim_find_stream(&call, stream) : NULL;
    if (found && bc_sim_require(&call, mode >= 0 && mode <= BC_SIM_CAPTURE_RELAXED, "no such capture mode"))
        begin_capture(&call, found, mode);
    return bc_sim_leave(&call);
}

static bc_sim_graph_handle *new_handle(bc_sim_call *call, bc_sim_object_kind kind, bc_sim_graph *graph) {
    bc_sim_graph_handle *handle = bc_sim_create(call, kind, sizeof *handle);
    if (handle) {
        handle->graph = graph;
        graph->references++;
    }
    return handle;
}

static void detach_from_capture(bc_sim_context *context, const bc_sim_capture *capture) {
    for (bc_sim_object *object = context->objects; object; object = object->next) {
        if (object->kind == BC_SIM_STREAM && ((bc_sim_stream *)object)->capture == capture)
            ((bc_sim_stream *)object)->capture = NULL;
        if (object->kind == BC_SIM_EVENT && ((bc_sim_event *)object)->capture == capture)
            ((bc_sim_event *)object)->capture = NULL;
    }
}

static bool may_end_capture(bc_sim_call *call, const bc_sim_stream *stream) {
    bc_sim_capture *capture = stream->capture;
    if (!capture)
        return bc_sim_fail(&call->fault, BC_SIM_ILLEGAL_STATE, "the stream is not being captured");
    if (capture != &stream->own_capture)
        return bc_sim_spoil(call, capture, BC_SIM_CAPTURE_UNMATCHED, "ending on a forked stream");
    if (capture->mode != BC_SIM_CAPTURE_RELAXED && capture->thread != bc_sim_this_thread())
        return bc_sim_spoil(call, capture, BC_SIM_CAPTURE_WRONG_THREAD, "ending from another thread");
    return true;
}

static CUgraph end_capture(bc_sim_call *call, bc_sim_capture *capture) {
    CUgraph handle = NULL;
    if (capture->spoilt)
        bc_sim_fail(&call->fault, BC_SIM_CAPTURE_INVALIDATED, "an earlier error spoilt the capture");
    else if (!bc_sim_graph_is_joined(capture->graph))
        bc_sim_fail(&call->fault, BC_SIM_CAPTURE_UNJOINED, "a forked stream has work that the capture never waits for");
    else
        handle = new_handle(call, BC_SIM_CAPTURED_GRAPH, capture->graph);
    detach_from_capture(call->context, capture);
    bc_sim_graph_release(capture->graph);
    capture->graph = NULL;
    return handle;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    bc_sim_call call;
    bc_sim_stream *found = bc_sim_enter(&call, BC_SIM_NEEDS_CONTEXT) ? bc_sim_find_stream(&call, stream) : NULL;
    if (found && bc_sim_require(&call, graph, "the graph's pointer is NULL"))
        *graph = may_end_capture(&call, found) ? end_capture(&call, &found->own_capture) : NULL;
    return bc_sim_leave(&call);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, uint64_t flags) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && bc_sim_find(&call, BC_SIM_CAPTURED_GRAPH, graph) &&
        bc_sim_require(&call, executable && flags == 0, "cuGraphInstantiateWithFlags: bad pointer, or flags"))
        *executable = new_handle(&call, BC_SIM_EXECUTABLE_GRAPH, graph->graph);
    return bc_sim_leave(&call);
}

static bool launch_graph(bc_sim_call *call, bc_sim_graph *graph, bc_sim_stream *stream) {
    if (stream->capture)
        return bc_sim_spoil(call, stream->capture, BC_SIM_CAPTURE_UNSUPPORTED, "cuGraphLaunch");
    if (!bc_sim_require(call, !graph->stale, "the graph uses a module or a pinned buffer that is gone"))
        return false;
    graph->references++;
    return bc_sim_submit(call, stream, (bc_sim_work){BC_SIM_GRAPH, .graph = graph});
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    bc_sim_call call;
    bc_sim_stream *found = bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) ? bc_sim_find_stream(&call, stream) : NULL;
    if (found && bc_sim_find(&call, BC_SIM_EXECUTABLE_GRAPH, executable))
        launch_graph(&call, executable->graph, found);
    return bc_sim_leave(&call);
}

static CUresult destroy_handle(bc_sim_graph_handle *handle, bc_sim_object_kind kind) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_CONTEXT) && bc_sim_find(&call, kind, handle))
        bc_sim_destroy(call.context, &handle->object);
    return bc_sim_leave(&call);
}

CUresult cuGraphDestroy(CUgraph graph) {
    return destroy_handle(graph, BC_SIM_CAPTURED_GRAPH);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    return destroy_handle(executable, BC_SIM_EXECUTABLE_GRAPH);
}
