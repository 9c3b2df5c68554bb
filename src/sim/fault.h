/* How the simulator reports a failure: one of the CUDA driver's codes, and a sentence that the driver would not give.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    BC_SIM_OK = 0,
    BC_SIM_INVALID_VALUE = 1,
    BC_SIM_OUT_OF_MEMORY = 2,
    BC_SIM_NOT_INITIALIZED = 3,
    BC_SIM_INVALID_DEVICE = 101,
    BC_SIM_INVALID_IMAGE = 200,
    BC_SIM_INVALID_CONTEXT = 201,
    BC_SIM_NO_BINARY_FOR_GPU = 209,
    BC_SIM_INVALID_PTX = 218,
    BC_SIM_INVALID_HANDLE = 400,
    BC_SIM_ILLEGAL_STATE = 401,
    BC_SIM_NOT_FOUND = 500,
    BC_SIM_NOT_READY = 600,
    BC_SIM_ILLEGAL_ADDRESS = 700,
    BC_SIM_ILLEGAL_INSTRUCTION = 715,
    BC_SIM_MISALIGNED_ADDRESS = 716,
    BC_SIM_LAUNCH_FAILED = 719,
    BC_SIM_NOT_SUPPORTED = 801,
    BC_SIM_CAPTURE_UNSUPPORTED = 900,
    BC_SIM_CAPTURE_INVALIDATED = 901,
    BC_SIM_CAPTURE_MERGE = 902,
    BC_SIM_CAPTURE_UNMATCHED = 903,
    BC_SIM_CAPTURE_UNJOINED = 904,
    BC_SIM_CAPTURE_ISOLATION = 905,
    BC_SIM_CAPTURE_IMPLICIT = 906,
    BC_SIM_CAPTURED_EVENT = 907,
    BC_SIM_CAPTURE_WRONG_THREAD = 908,
} bc_sim_result;

typedef struct {
    bc_sim_result code;
    char message[768];
} bc_sim_fault;

/* Fills in the fault and returns false, so that a failing function can end with `return bc_sim_fail(...)`. */
__attribute__((format(printf, 3, 4))) bool bc_sim_fail(bc_sim_fault *fault, bc_sim_result code, const char *format,
                                                       ...);

/* The driver's name for a code, and a few words on it. Both are NULL for a code that the simulator never gives. */
const char *bc_sim_result_name(int code);
const char *bc_sim_result_text(int code);

/* Zeroed host memory, to be released with bc_free(). NULL, with the fault set, if there is none. */
void *bc_sim_new(size_t count, size_t item_size, bc_sim_fault *fault);

/* Adds a zeroed item to an array that gets all its memory from this function, and returns the item. `array` is the
 * address of the array's pointer. NULL, with the fault set and the array intact, if memory is short. */
void *bc_sim_append(void *array, size_t *count, size_t item_size, bc_sim_fault *fault);

#define BC_SIM_APPEND(array, count, fault) bc_sim_append((void *)&(array), &(count), sizeof *(array), fault)
