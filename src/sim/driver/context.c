/* Initialization, the device and its primary context. */
#include "sim/driver/context.h"

#include "base/memory.h"
#include "base/processor.h"
#include "base/system.h"
#include "base/thread.h"
#include "sim/ptx/module.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { DRIVER_VERSION = 13000 };

/* The driver API is a set of free functions, so this much has to be global. */
static _Atomic(bc_monitor *) lock;
static bool initialized, checked;
static bc_sim_profile profile;
static bc_sim_context primary;
static uint64_t lifetime = 1; /* counts the times that the primary context has been made afresh */
static atomic_int wanted_threads;
static _Thread_local uint64_t current_lifetime; /* of this thread's current context, or 0 */
static _Thread_local bc_sim_fault last_fault;

const void *bc_sim_this_thread(void) {
    return &current_lifetime;
}

static bool take_lock(void) {
    if (!lock) {
        bc_monitor *none = NULL, *made = bc_monitor_create();
        if (!made)
            return false;
        if (!atomic_compare_exchange_strong(&lock, &none, made))
            bc_monitor_destroy(made);
    }
    bc_monitor_enter(lock);
    return true;
}

bool bc_sim_enter(bc_sim_call *call, bc_sim_needs needs) {
    call->context = &primary;
    call->fault.code = BC_SIM_OK;
    call->locked = take_lock();
    if (!call->locked)
        return bc_sim_fail(&call->fault, BC_SIM_OUT_OF_MEMORY, "the host has no memory left for the simulator");
    if (needs >= BC_SIM_NEEDS_DRIVER && !initialized)
        return bc_sim_fail(&call->fault, BC_SIM_NOT_INITIALIZED, "cuInit has not succeeded");
    if (needs >= BC_SIM_NEEDS_CONTEXT && current_lifetime != lifetime)
        return bc_sim_fail(&call->fault, BC_SIM_INVALID_CONTEXT, "this thread has no context; call cuCtxSetCurrent");
    if (needs >= BC_SIM_NEEDS_HEALTH && primary.device.fault.code) {
        call->fault = primary.device.fault;
        return false;
    }
    if (needs >= BC_SIM_NEEDS_CONTEXT && wanted_threads > 0)
        primary.device.threads = wanted_threads;
    return true;
}

CUresult bc_sim_leave(bc_sim_call *call) {
    if (call->locked)
        bc_monitor_leave(lock);
    if (call->fault.code != BC_SIM_OK && call->fault.code != BC_SIM_NOT_READY)
        last_fault = call->fault;
    return (CUresult)call->fault.code;
}

void *bc_sim_create(bc_sim_call *call, bc_sim_object_kind kind, size_t size) {
    bc_sim_object *object = bc_sim_new(1, size, &call->fault);
    if (object) {
        *object = (bc_sim_object){kind, call->context->objects};
        call->context->objects = object;
    }
    return object;
}

void *bc_sim_find(bc_sim_call *call, bc_sim_object_kind kind, const void *handle) {
    for (bc_sim_object *object = call->context->objects; object; object = object->next)
        if (object == handle && object->kind == kind)
            return object;
    bc_sim_fail(&call->fault, BC_SIM_INVALID_HANDLE, "a handle was never made, was destroyed, or is of another kind");
    return NULL;
}

void bc_sim_destroy(bc_sim_context *context, bc_sim_object *object) {
    bc_sim_object **link = &context->objects;
    while (*link != object)
        link = &(*link)->next;
    *link = object->next;
    if (object->kind == BC_SIM_MODULE) {
        bc_sim_module_unload(&((bc_sim_loaded_module *)object)->module, &context->device.memory);
    } else if (object->kind == BC_SIM_STREAM || object->kind == BC_SIM_CLOSED_STREAM) {
        bc_sim_stream *stream = (bc_sim_stream *)object;
        bc_sim_queue_clear(&stream->queue);
        if (stream->own_capture.graph)
            bc_sim_graph_release(stream->own_capture.graph);
    } else if (object->kind == BC_SIM_PINNED) {
        bc_free_aligned(((bc_sim_pinned *)object)->bytes);
    } else if (object->kind != BC_SIM_EVENT) {
        bc_sim_graph_release(((bc_sim_graph_handle *)object)->graph);
    }
    bc_free(object);
}

const char *cuSimLastError(void) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_NOTHING) && primary.device.fault.code)
        last_fault = primary.device.fault;
    bc_sim_leave(&call);
    return last_fault.message;
}

void cuSimSetThreads(int threads) {
    wanted_threads = threads > 0 ? threads : bc_processor_cores();
}

void cuSimSetQuiet(int quiet) {
    (void)quiet;
}

int cuSimLastCounters(bc_sim_counters *counters, size_t bytes) {
    memcpy(counters, &profile.last, bytes);
    return BC_SIM_OK;
}

void cuSimOnLaunch(bc_sim_launch_listener *listener, void *user) {
    profile.listener = listener;
    profile.user = user;
}

CUresult cuInit(unsigned flags) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_NOTHING) && bc_sim_require(&call, flags == 0, "cuInit takes no flags") &&
        primary.references == 0) {
        last_fault.message[0] = '\0';
        const char *checks = bc_environment("BARECUDA_SIM_CHECKS");
        checked = !checks || strcmp(checks, "fast") != 0;
        initialized = bc_sim_profile_open(&profile, &call.fault) &&
                      bc_sim_card_from_environment(&primary.card, &call.fault) &&
                      bc_sim_isa_choose(&primary.isa, &call.fault);
    }
    return bc_sim_leave(&call);
}

CUresult cuDriverGetVersion(int *version) {
    if (!version)
        return BC_SIM_INVALID_VALUE;
    *version = DRIVER_VERSION;
    return BC_SIM_OK;
}

CUresult cuGetErrorName(CUresult code, const char **name) {
    if (name)
        *name = bc_sim_result_name(code);
    return name && *name ? BC_SIM_OK : BC_SIM_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult code, const char **text) {
    if (text)
        *text = bc_sim_result_text(code);
    return text && *text ? BC_SIM_OK : BC_SIM_INVALID_VALUE;
}

/* Enters a call that is about a device and has somewhere to put its answer. */
static bool enter_device(bc_sim_call *call, CUdevice device, const void *answer) {
    if (!bc_sim_enter(call, BC_SIM_NEEDS_DRIVER) || !bc_sim_require(call, answer, "the answer's pointer is NULL"))
        return false;
    return device == 0 || bc_sim_fail(&call->fault, BC_SIM_INVALID_DEVICE, "the simulator has only device 0");
}

CUresult cuDeviceGetCount(int *count) {
    bc_sim_call call;
    if (enter_device(&call, 0, count))
        *count = 1;
    return bc_sim_leave(&call);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    bc_sim_call call;
    if (enter_device(&call, ordinal, device))
        *device = ordinal;
    return bc_sim_leave(&call);
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device) {
    bc_sim_call call;
    if (enter_device(&call, device, name) && bc_sim_require(&call, capacity > 0, "there is no room for the name"))
        (void)snprintf(name, (size_t)capacity, "%s", primary.card.name);
    return bc_sim_leave(&call);
}

CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device) {
    bc_sim_call call;
    if (enter_device(&call, device, value))
        bc_sim_card_attribute(&primary.card, attribute, value, &call.fault);
    return bc_sim_leave(&call);
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
    bc_sim_call call;
    if (enter_device(&call, device, bytes))
        *bytes = primary.card.memory_bytes;
    return bc_sim_leave(&call);
}

static bool open_context(bc_sim_call *call) {
    primary.device = (bc_sim_device){.memory.capacity = primary.card.memory_bytes,
                                     .memory.checked = checked,
                                     .threads = bc_processor_cores(),
                                     .profile = &profile};
    primary.legacy_stream = bc_sim_create(call, BC_SIM_STREAM, sizeof(bc_sim_stream));
    return primary.legacy_stream != NULL;
}

/* Work that nobody has waited for is dropped: nothing could see its results. */
static void close_context(void) {
    while (primary.objects)
        bc_sim_destroy(&primary, primary.objects);
    bc_sim_memory_free_all(&primary.device.memory);
    primary.device.fault.code = BC_SIM_OK;
    lifetime++;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    bc_sim_call call;
    if (enter_device(&call, device, context) && (primary.references > 0 || open_context(&call))) {
        primary.references++;
        *context = &primary;
    }
    return bc_sim_leave(&call);
}

static bool check_retained(bc_sim_call *call, CUcontext context) {
    return (context == &primary && primary.references > 0) ||
           bc_sim_fail(&call->fault, BC_SIM_INVALID_CONTEXT, "the context is not retained");
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    bc_sim_call call;
    if (enter_device(&call, device, &primary) && check_retained(&call, &primary) && --primary.references == 0)
        close_context();
    return bc_sim_leave(&call);
}

CUresult cuCtxSetCurrent(CUcontext context) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_DRIVER) && (!context || check_retained(&call, context)))
        current_lifetime = context ? lifetime : 0;
    return bc_sim_leave(&call);
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    bc_sim_call call;
    if (enter_device(&call, 0, context))
        *context = current_lifetime == lifetime ? &primary : NULL;
    return bc_sim_leave(&call);
}

CUresult cuCtxSynchronize(void) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && bc_sim_check_no_capture(&call, true, "cuCtxSynchronize"))
        bc_sim_wait_for_all(&call);
    return bc_sim_leave(&call);
}
