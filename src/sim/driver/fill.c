/* Every memset is a case of the two-dimensional one. */
#include "sim/driver/stream.h"
#include "sim/driver/transfer.h"

bool bc_sim_describe_fill(bc_sim_call *call, const CUDA_MEMSET_NODE_PARAMS *fill, bc_sim_work *work) {
    *work = (bc_sim_work){0};
    if (!bc_sim_given(call, fill))
        return false;
    unsigned size = fill->element_size;
    if (!bc_sim_require(call, size == 1 || size == 2 || size == 4, "an element has 1, 2 or 4 bytes"))
        return false;
    if (!fill->width || !fill->height)
        return true;
    *work = bc_sim_work_on(BC_SIM_FILL, fill->to, fill->width * size);
    work->origin = call->function;
    work->height = fill->height;
    work->to.pitch = fill->height > 1 ? fill->pitch : 0;
    work->pattern = size == 4   ? fill->value
                    : size == 2 ? (fill->value & 0xFFFF) * 0x00010001u
                                : (fill->value & 0xFF) * 0x01010101u;
    return bc_sim_require(call, (fill->to | work->to.pitch) % size == 0, "the fill is misaligned for its elements") &&
           bc_sim_require(call, fill->width <= SIZE_MAX / size && fill->height <= INT32_MAX, "the fill is too large") &&
           bc_sim_require(call, fill->height == 1 || (work->width <= fill->pitch && fill->pitch <= INT32_MAX),
                          "the rows do not fit their pitch") &&
           bc_sim_end_bytes(work, &work->to, BC_SIM_INVALID_VALUE, &call->fault);
}

/* Even without Async a fill is only queued, unless it is of host memory. */
static bool submit(bc_sim_call *call, CUDA_MEMSET_NODE_PARAMS fill, CUstream handle, bool async) {
    bc_sim_stream *stream = bc_sim_find_stream(call, handle);
    bc_sim_work work;
    return stream && bc_sim_describe_fill(call, &fill, &work) && bc_sim_submit(call, stream, work) &&
           (async || !bc_sim_pinned_at(fill.to) || bc_sim_wait_for_stream(call, stream));
}

#define ROWS(to, pitch, value, width, height)                                                                          \
    ((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof(value), width, height})

CUresult cuMemsetD8_v2(CUdeviceptr to, uint8_t value, size_t count) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, 0, value, count, 1), NULL, false));
}

CUresult cuMemsetD16_v2(CUdeviceptr to, uint16_t value, size_t count) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, 0, value, count, 1), NULL, false));
}

CUresult cuMemsetD32_v2(CUdeviceptr to, uint32_t value, size_t count) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, 0, value, count, 1), NULL, false));
}

CUresult cuMemsetD8Async(CUdeviceptr to, uint8_t value, size_t count, CUstream stream) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, 0, value, count, 1), stream, true));
}

CUresult cuMemsetD16Async(CUdeviceptr to, uint16_t value, size_t count, CUstream stream) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, 0, value, count, 1), stream, true));
}

CUresult cuMemsetD32Async(CUdeviceptr to, uint32_t value, size_t count, CUstream stream) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, 0, value, count, 1), stream, true));
}

CUresult cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, uint8_t value, size_t width, size_t height) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, pitch, value, width, height), NULL, false));
}

CUresult cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, uint16_t value, size_t width, size_t height) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, pitch, value, width, height), NULL, false));
}

CUresult cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, uint32_t value, size_t width, size_t height) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, pitch, value, width, height), NULL, false));
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, uint8_t value, size_t width, size_t height, CUstream stream) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, pitch, value, width, height), stream, true));
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, uint16_t value, size_t width, size_t height,
                            CUstream stream) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, pitch, value, width, height), stream, true));
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, uint32_t value, size_t width, size_t height,
                            CUstream stream) {
    BC_SIM_CALL(HEALTH, submit(call, ROWS(to, pitch, value, width, height), stream, true));
}
