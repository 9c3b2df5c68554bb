/* Allocation, copies and fills. */
#include "sim/driver/context.h"

#include "base/memory.h"

#include <string.h>

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) &&
        bc_sim_require(&call, free_bytes && total_bytes, "the answer's pointer is NULL")) {
        const bc_sim_memory *memory = &call.context->device.memory;
        *free_bytes = memory->capacity - memory->used;
        *total_bytes = memory->capacity;
    }
    return bc_sim_leave(&call);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && bc_sim_require(&call, address, "the answer's pointer is NULL") &&
        bc_sim_check_no_capture(&call, false, "cuMemAlloc"))
        bc_sim_memory_allocate(&call.context->device.memory, bytes, address, &call.fault);
    return bc_sim_leave(&call);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && bc_sim_check_no_capture(&call, false, "cuMemFree") &&
        bc_sim_wait_for_all(&call) && address)
        bc_sim_memory_free(&call.context->device.memory, address, &call.fault);
    return bc_sim_leave(&call);
}

static void *allocate_pinned(bc_sim_call *call, size_t size) {
    bc_sim_pinned *pinned = bc_sim_create(call, BC_SIM_PINNED, sizeof *pinned);
    if (!pinned)
        return NULL;
    pinned->bytes = size < PTRDIFF_MAX ? bc_alloc_aligned(size + sizeof(uint32_t)) : NULL;
    pinned->size = size;
    if (!pinned->bytes) {
        bc_sim_destroy(call->context, &pinned->object);
        bc_sim_fail(&call->fault, BC_SIM_OUT_OF_MEMORY, "the host cannot spare %zu bytes", size);
        return NULL;
    }
    bc_sim_poison(pinned->bytes, size);
    return pinned->bytes;
}

CUresult cuMemHostAlloc(void **host, size_t bytes, unsigned flags) {
    enum { PORTABLE = 1, WRITE_COMBINED = 4 };
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && bc_sim_require(&call, host && bytes, "no pointer, or no size") &&
        bc_sim_require(&call, !(flags & ~(unsigned)(PORTABLE | WRITE_COMBINED)), "kernels cannot reach host memory") &&
        bc_sim_check_no_capture(&call, false, "cuMemHostAlloc"))
        *host = allocate_pinned(&call, bytes);
    return bc_sim_leave(&call);
}

CUresult cuMemAllocHost_v2(void **host, size_t bytes) {
    return cuMemHostAlloc(host, bytes, 0);
}

static bc_sim_pinned *pinned_at(const bc_sim_context *context, const void *host) {
    for (bc_sim_object *object = context->objects; object; object = object->next) {
        bc_sim_pinned *pinned = (bc_sim_pinned *)object;
        if (object->kind == BC_SIM_PINNED && (uintptr_t)host - (uintptr_t)pinned->bytes < pinned->size)
            return pinned;
    }
    return NULL;
}

CUresult cuMemFreeHost(void *host) {
    bc_sim_call call;
    if (bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) && bc_sim_check_no_capture(&call, false, "cuMemFreeHost") &&
        bc_sim_wait_for_all(&call) && host) {
        bc_sim_pinned *pinned = pinned_at(call.context, host);
        if (bc_sim_require(&call, pinned && pinned->bytes == host, "cuMemFreeHost: not a pinned allocation")) {
            bc_sim_retire_graphs(call.context, pinned->bytes, pinned->size);
            bc_sim_destroy(call.context, &pinned->object);
        }
    }
    return bc_sim_leave(&call);
}

static bool check_copy(bc_sim_call *call, const bc_sim_work *work, const bc_sim_pinned *pinned) {
    const bc_sim_device *device = &call->context->device;
    const uint8_t *host = work->to.host ? work->to.host : work->from.host;
    uint64_t low = work->to.device < work->from.device ? work->to.device : work->from.device;
    uint64_t distance = work->to.device + work->from.device - 2 * low;
    return bc_sim_bytes_at(device, work->to, work->bytes, BC_SIM_INVALID_VALUE, &call->fault) &&
           bc_sim_bytes_at(device, work->from, work->bytes, BC_SIM_INVALID_VALUE, &call->fault) &&
           bc_sim_require(call, host || distance >= work->bytes, "the two ends of a copy overlap") &&
           bc_sim_require(call, !pinned || work->bytes <= pinned->size - (size_t)(host - pinned->bytes),
                          "a copy runs past the end of its pinned buffer");
}

/* As with NVIDIA's driver: a pageable source is staged and free on return, and a pageable destination is filled on
 * return. Pinned memory is touched when the stream gets there, which only the calls without Async wait for. */
static void submit_copy(bc_sim_call *call, bc_sim_stream *stream, bc_sim_work work, bool async) {
    const bc_sim_pinned *pinned = pinned_at(call->context, work.to.host ? work.to.host : work.from.host);
    if (!check_copy(call, &work, pinned))
        return;
    if (work.from.host && !pinned && !stream->capture) {
        work.owned = bc_sim_new(work.bytes, 1, &call->fault);
        if (!work.owned)
            return;
        work.from.host = memcpy(work.owned, work.from.host, work.bytes);
    }
    bool blocks = pinned ? !async : work.to.host != NULL;
    if (bc_sim_submit(call, stream, work) && blocks && !stream->capture)
        bc_sim_wait(call, bc_sim_queue_end(&stream->queue));
}

static CUresult copy(bc_sim_pointer to, bc_sim_pointer from, size_t bytes, CUstream stream, bool async) {
    bc_sim_call call;
    bc_sim_stream *found = bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) ? bc_sim_find_stream(&call, stream) : NULL;
    if (found && bytes > 0)
        submit_copy(&call, found, (bc_sim_work){BC_SIM_COPY, .to = to, .from = from, .bytes = bytes}, async);
    return bc_sim_leave(&call);
}

static bc_sim_pointer on_host(const void *host) {
    return (bc_sim_pointer){.host = (void *)host};
}

static bc_sim_pointer on_device(CUdeviceptr address) {
    return (bc_sim_pointer){.device = address};
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    return copy(on_device(to), on_host(from), bytes, NULL, false);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    return copy(on_host(to), on_device(from), bytes, NULL, false);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return copy(on_device(to), on_device(from), bytes, NULL, false);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return copy(on_device(to), on_host(from), bytes, stream, true);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy(on_host(to), on_device(from), bytes, stream, true);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy(on_device(to), on_device(from), bytes, stream, true);
}

static CUresult fill(CUdeviceptr to, uint32_t pattern, size_t size, size_t count, CUstream stream) {
    bc_sim_call call;
    bc_sim_stream *found = bc_sim_enter(&call, BC_SIM_NEEDS_HEALTH) ? bc_sim_find_stream(&call, stream) : NULL;
    bc_sim_work work = {BC_SIM_FILL, .to = on_device(to), .bytes = count * size, .pattern = pattern};
    if (found && count > 0 &&
        bc_sim_require(&call, to % size == 0 && count <= SIZE_MAX / size, "a fill is misaligned or too long") &&
        bc_sim_bytes_at(&call.context->device, work.to, work.bytes, BC_SIM_INVALID_VALUE, &call.fault))
        bc_sim_submit(&call, found, work);
    return bc_sim_leave(&call);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return fill(to, value * 0x01010101u, sizeof value, count, stream);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    return fill(to, value * 0x00010001u, sizeof value, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return fill(to, value, sizeof value, count, stream);
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count) {
    return cuMemsetD8Async(to, value, count, NULL);
}

CUresult cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count) {
    return cuMemsetD16Async(to, value, count, NULL);
}

CUresult cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count) {
    return cuMemsetD32Async(to, value, count, NULL);
}
