#include "sim/fault.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    int code;
    const char *name;
    const char *text;
} description;

static const description descriptions[] = {
    {BC_SIM_OK, "CUDA_SUCCESS", "no error"},
    {BC_SIM_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {BC_SIM_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {BC_SIM_NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "the driver is not initialized"},
    {BC_SIM_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "no such device"},
    {BC_SIM_INVALID_IMAGE, "CUDA_ERROR_INVALID_IMAGE", "the module image cannot be read"},
    {BC_SIM_INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "no usable context"},
    {BC_SIM_NO_BINARY_FOR_GPU, "CUDA_ERROR_NO_BINARY_FOR_GPU", "the module has no code for this device"},
    {BC_SIM_INVALID_PTX, "CUDA_ERROR_INVALID_PTX", "the PTX was refused"},
    {BC_SIM_INVALID_HANDLE, "CUDA_ERROR_INVALID_HANDLE", "invalid handle"},
    {BC_SIM_ILLEGAL_STATE, "CUDA_ERROR_ILLEGAL_STATE", "not possible in the present state"},
    {BC_SIM_NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "no such name"},
    {BC_SIM_NOT_READY, "CUDA_ERROR_NOT_READY", "the work has not finished"},
    {BC_SIM_ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS", "illegal memory access"},
    {BC_SIM_ILLEGAL_INSTRUCTION, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "illegal instruction"},
    {BC_SIM_MISALIGNED_ADDRESS, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"},
    {BC_SIM_LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED", "a kernel failed"},
    {BC_SIM_NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED", "not supported"},
    {BC_SIM_CAPTURE_UNSUPPORTED, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "not allowed during stream capture"},
    {BC_SIM_CAPTURE_INVALIDATED, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", "an earlier error spoilt the capture"},
    {BC_SIM_CAPTURE_MERGE, "CUDA_ERROR_STREAM_CAPTURE_MERGE", "two captures would merge"},
    {BC_SIM_CAPTURE_UNMATCHED, "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED", "the capture began on another stream"},
    {BC_SIM_CAPTURE_UNJOINED, "CUDA_ERROR_STREAM_CAPTURE_UNJOINED", "a fork of the capture was not joined"},
    {BC_SIM_CAPTURE_ISOLATION, "CUDA_ERROR_STREAM_CAPTURE_ISOLATION", "a capture would depend on outside work"},
    {BC_SIM_CAPTURE_IMPLICIT, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT", "the legacy stream would depend on a capture"},
    {BC_SIM_CAPTURED_EVENT, "CUDA_ERROR_CAPTURED_EVENT", "the event was recorded in a capture"},
    {BC_SIM_CAPTURE_WRONG_THREAD, "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD", "the capture began on another thread"},
};

static description describe(int code) {
    for (size_t i = 0; i < sizeof descriptions / sizeof *descriptions; i++)
        if (descriptions[i].code == code)
            return descriptions[i];
    return (description){0};
}

const char *bc_sim_result_name(int code) {
    return describe(code).name;
}

const char *bc_sim_result_text(int code) {
    return describe(code).text;
}

bool bc_sim_fail(bc_sim_fault *fault, bc_sim_result code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fault->code = code;
    (void)vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    return false;
}

void *bc_sim_new(size_t count, size_t item_size, bc_sim_fault *fault) {
    void *memory = bc_alloc(count ? count : 1, item_size ? item_size : 1);
    if (!memory)
        bc_sim_fail(fault, BC_SIM_OUT_OF_MEMORY, "the host has no memory left for the simulator");
    return memory;
}

void *bc_sim_append(void *array, size_t *count, size_t item_size, bc_sim_fault *fault) {
    char *items;
    memcpy(&items, array, sizeof items);
    /* The capacity is implied: the array doubles whenever its length reaches a power of two. */
    if ((*count & (*count - 1)) == 0) {
        items = bc_resize(items, *count ? 2 * *count : 1, item_size);
        if (!items) {
            bc_sim_fail(fault, BC_SIM_OUT_OF_MEMORY, "the host has no memory left for the simulator");
            return NULL;
        }
        memcpy(array, &items, sizeof items);
    }
    return memset(items + (*count)++ * item_size, 0, item_size);
}
