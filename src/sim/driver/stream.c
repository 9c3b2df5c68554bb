/* Streams and events. */
#include "sim/driver/context.h"

enum { STREAM_NON_BLOCKING = 1, EVENT_BLOCKING_SYNC = 1, EVENT_DISABLE_TIMING = 2 };

/* A card's queues are finite too: past this, the host waits. */
enum { MAX_QUEUED = 1024 };

static bc_sim_stream *as_stream(bc_sim_object *object) {
    return object->kind == BC_SIM_STREAM || object->kind == BC_SIM_CLOSED_STREAM ? (bc_sim_stream *)object : NULL;
}

bc_sim_stream *bc_sim_find_stream(bc_sim_call *call, CUstream handle) {
    return handle ? bc_sim_find(call, BC_SIM_STREAM, handle) : call->context->legacy_stream;
}

bool bc_sim_wait(bc_sim_call *call, bc_sim_moment moment) {
    if (bc_sim_run_until(&call->context->device, moment))
        return true;
    call->fault = call->context->device.fault;
    return false;
}

bool bc_sim_wait_for_all(bc_sim_call *call) {
    for (bc_sim_object *object = call->context->objects; object; object = object->next)
        if (as_stream(object) && !bc_sim_wait(call, bc_sim_queue_end(&as_stream(object)->queue)))
            return false;
    return true;
}

/* The legacy stream and the blocking streams each wait for what the other side already holds. */
static bool order_with_legacy(bc_sim_call *call, bc_sim_stream *stream) {
    bc_sim_stream *legacy = call->context->legacy_stream;
    for (bc_sim_object *object = call->context->objects; object; object = object->next) {
        bc_sim_stream *other = as_stream(object);
        if (!other || !(stream == legacy ? other->blocking : stream->blocking && other == legacy))
            continue;
        if (other->capture)
            return bc_sim_spoil(call, other->capture, BC_SIM_CAPTURE_IMPLICIT, "using the legacy stream");
        bc_sim_work wait = {BC_SIM_WAIT, .awaited = bc_sim_queue_end(&other->queue)};
        if (!bc_sim_has_passed(wait.awaited) && !bc_sim_queue_push(&stream->queue, wait, &call->fault))
            return false;
    }
    return true;
}

static bool make_ready(bc_sim_call *call, bc_sim_stream *stream) {
    if (stream->capture)
        return !stream->capture->spoilt ||
               bc_sim_fail(&call->fault, BC_SIM_CAPTURE_INVALIDATED, "an earlier error spoilt the capture");
    bc_sim_moment end = bc_sim_queue_end(&stream->queue);
    end.position -= end.position < MAX_QUEUED ? end.position : MAX_QUEUED;
    return bc_sim_wait(call, end) && order_with_legacy(call, stream);
}

bool bc_sim_submit(bc_sim_call *call, bc_sim_stream *stream, bc_sim_work work) {
    if (!make_ready(call, stream)) {
        bc_sim_work_release(&work);
        return false;
    }
    return bc_sim_queue_push(stream->capture ? stream->branch : &stream->queue, work, &call->fault);
}

/* The first query finds the work unfinished, as it might on a card, and the next one runs it. */
static void poll(bc_sim_call *call, bc_sim_moment moment) {
    if (bc_sim_has_passed(moment) || moment.queue->polled) {
        bc_sim_wait(call, moment);
    } else {
        moment.queue->polled = true;
        bc_sim_fail(&call->fault, BC_SIM_NOT_READY, "the work has not finished");
    }
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) &&
        bc_sim_require(&call, stream && flags <= STREAM_NON_BLOCKING, "cuStreamCreate: bad pointer or flags")) {
        *stream = bc_sim_create(&call, BC_SIM_STREAM, sizeof **stream);
        if (*stream)
            (*stream)->blocking = flags != STREAM_NON_BLOCKING;
    }
    return bc_sim_leave(&call);
}

static bool is_outside_capture(bc_sim_call *call, bc_sim_stream *stream, const char *what) {
    return stream && (!stream->capture || bc_sim_spoil(call, stream->capture, BC_SIM_CAPTURE_UNSUPPORTED, what));
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_CONTEXT) &&
        is_outside_capture(&call, bc_sim_find(&call, BC_SIM_STREAM, stream), "destroying the stream"))
        stream->object.kind = BC_SIM_CLOSED_STREAM;
    return bc_sim_leave(&call);
}

/* Enters a call that asks after a stream, and finds the moment at which the stream will be idle. */
static bool enter_stream(bc_sim_call *call, CUstream handle, bc_sim_moment *idle) {
    bc_sim_stream *stream = bc_sim_enter(call, BC_SIM_NEEDS_HEALTH) ? bc_sim_find_stream(call, handle) : NULL;
    if (!is_outside_capture(call, stream, "waiting for the stream") || (!handle && !order_with_legacy(call, stream)))
        return false;
    *idle = bc_sim_queue_end(&stream->queue);
    return true;
}

CUresult cuStreamQuery(CUstream stream) {
    bc_sim_call call;
    bc_sim_moment idle;
    if (enter_stream(&call, stream, &idle))
        poll(&call, idle);
    return bc_sim_leave(&call);
}

CUresult cuStreamSynchronize(CUstream stream) {
    bc_sim_call call;
    bc_sim_moment idle;
    if (enter_stream(&call, stream, &idle))
        bc_sim_wait(&call, idle);
    return bc_sim_leave(&call);
}

/* Waiting for a captured event is how a stream joins a capture. */
static bool join_capture(bc_sim_call *call, bc_sim_stream *stream, bc_sim_capture *capture) {
    bc_sim_graph *graph = capture->graph;
    if (stream == call->context->legacy_stream)
        return bc_sim_spoil(call, capture, BC_SIM_CAPTURE_IMPLICIT, "using the legacy stream");
    if (graph->branch_count == BC_SIM_MAX_BRANCHES)
        return bc_sim_spoil(call, capture, BC_SIM_NOT_SUPPORTED, "forking to more than 32 streams");
    stream->capture = capture;
    stream->branch = &graph->branches[graph->branch_count++];
    stream->branch->replayed = true;
    return true;
}

static bool wait_for_event(bc_sim_call *call, bc_sim_stream *stream, const bc_sim_event *event) {
    if (event->captured && !event->capture)
        return bc_sim_fail(&call->fault, BC_SIM_INVALID_VALUE, "the event was recorded in a capture that has ended");
    if (event->capture && !stream->capture && !join_capture(call, stream, event->capture))
        return false;
    if (event->moment.queue && stream->capture != event->capture)
        return bc_sim_spoil(call, stream->capture, event->capture ? BC_SIM_CAPTURE_MERGE : BC_SIM_CAPTURE_ISOLATION,
                            "waiting for an event from outside");
    return bc_sim_submit(call, stream, (bc_sim_work){BC_SIM_WAIT, .awaited = event->moment});
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    bc_sim_call call;
    bc_sim_stream *found = bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) ? bc_sim_find_stream(&call, stream) : NULL;
    if (found && bc_sim_find(&call, BC_SIM_EVENT, event) &&
        bc_sim_require(&call, flags == 0, "the simulator's cuStreamWaitEvent takes no flags"))
        wait_for_event(&call, found, event);
    return bc_sim_leave(&call);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    bc_sim_call call;
    bool known_flags = flags <= (EVENT_BLOCKING_SYNC | EVENT_DISABLE_TIMING);
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) &&
        bc_sim_require(&call, event && known_flags, "cuEventCreate: bad pointer or flags")) {
        *event = bc_sim_create(&call, BC_SIM_EVENT, sizeof **event);
        if (*event)
            (*event)->timed = !(flags & EVENT_DISABLE_TIMING);
    }
    return bc_sim_leave(&call);
}

/* A record that is still queued must not write to an event that has since been recorded again, or destroyed. */
static void forget_record(bc_sim_event *event) {
    bc_sim_moment moment = event->moment;
    if (!event->captured && !bc_sim_has_passed(moment))
        moment.queue->items[moment.position - moment.queue->dropped - 1].seconds = NULL;
    event->moment = (bc_sim_moment){0};
}

CUresult cuEventDestroy_v2(CUevent event) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_CONTEXT) && bc_sim_find(&call, BC_SIM_EVENT, event)) {
        forget_record(event);
        bc_sim_destroy(call.context, &event->object);
    }
    return bc_sim_leave(&call);
}

static void record(bc_sim_call *call, bc_sim_event *event, bc_sim_stream *stream) {
    bool captured = stream->capture != NULL;
    if (!(captured ? make_ready(call, stream)
                   : bc_sim_submit(call, stream, (bc_sim_work){BC_SIM_STAMP, .seconds = &event->seconds})))
        return;
    forget_record(event);
    event->moment = bc_sim_queue_end(captured ? stream->branch : &stream->queue);
    event->capture = stream->capture;
    event->captured = captured;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    bc_sim_call call;
    bc_sim_stream *found = bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) ? bc_sim_find_stream(&call, stream) : NULL;
    if (found && bc_sim_find(&call, BC_SIM_EVENT, event))
        record(&call, event, found);
    return bc_sim_leave(&call);
}

/* Whether the host may ask after this event. */
static bool is_observable(bc_sim_call *call, CUevent event) {
    if (!bc_sim_find(call, BC_SIM_EVENT, event))
        return false;
    if (event->capture)
        return bc_sim_spoil(call, event->capture, BC_SIM_CAPTURED_EVENT, "asking after a captured event");
    return !event->captured || bc_sim_fail(&call->fault, BC_SIM_CAPTURED_EVENT, "the event was recorded in a capture");
}

CUresult cuEventQuery(CUevent event) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && is_observable(&call, event))
        poll(&call, event->moment);
    return bc_sim_leave(&call);
}

CUresult cuEventSynchronize(CUevent event) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && is_observable(&call, event))
        bc_sim_wait(&call, event->moment);
    return bc_sim_leave(&call);
}

/* The host's time spent simulating, which says nothing about a card's. */
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    bc_sim_call call;
    if (!bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) || !is_observable(&call, start) || !is_observable(&call, end) ||
        !bc_sim_require(&call, milliseconds, "the answer's pointer is NULL"))
        return bc_sim_leave(&call);
    if (!start->timed || !end->timed || !start->moment.queue || !end->moment.queue)
        bc_sim_fail(&call.fault, BC_SIM_INVALID_HANDLE, "both events must be recorded, and made with timing");
    else if (!bc_sim_has_passed(start->moment) || !bc_sim_has_passed(end->moment))
        bc_sim_fail(&call.fault, BC_SIM_NOT_READY, "the work has not finished");
    else
        *milliseconds = (float)((end->seconds - start->seconds) * 1000);
    return bc_sim_leave(&call);
}
