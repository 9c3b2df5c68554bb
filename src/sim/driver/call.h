/* What every function of the API does first and last. */
#pragma once

#include "sim/driver/api.h"
#include "sim/driver/state.h"

typedef struct {
    const char *function;
    bc_sim_context *context; /* the thread's current one, until the call turns out to be about another */
    bool locked;
    bc_sim_fault fault;
} bc_sim_call;

/* Each need includes those before it: cuInit, a current context, no sticky fault. */
typedef enum { BC_SIM_NEEDS_NOTHING, BC_SIM_NEEDS_DRIVER, BC_SIM_NEEDS_CONTEXT, BC_SIM_NEEDS_HEALTH } bc_sim_needs;

/* The whole body of an exported function. `action` runs under the lock if the need is met, with `call` in scope, and
 * fails by setting the call's fault. */
#define BC_SIM_CALL(need, action)                                                                                      \
    bc_sim_call call[1];                                                                                               \
    if (bc_sim_enter(call, __func__, BC_SIM_NEEDS_##need))                                                             \
        (void)(action);                                                                                                \
    return bc_sim_leave(call)

bool bc_sim_enter(bc_sim_call *call, const char *function, bc_sim_needs needs);
CUresult bc_sim_leave(bc_sim_call *call);

/* The lock alone, for what is no call of NVIDIA's API. Unlock even after a failure. */
bool bc_sim_lock(bc_sim_call *call);
void bc_sim_unlock(const bc_sim_call *call);

/* The top of this thread's stack of contexts, or NULL. */
static inline CUcontext bc_sim_current(void) {
    return bc_sim_thread.depth ? bc_sim_thread.stack[bc_sim_thread.depth - 1] : NULL;
}

/* Fail the call, and are false. */
#define BC_SIM_REFUSE(call, code, ...) (bc_sim_fail(&(call)->fault, BC_SIM_##code, __VA_ARGS__), false)
#define BC_SIM_LACKS(call, what) BC_SIM_REFUSE(call, NOT_SUPPORTED, "the simulator does not implement %s", what)

/* Fails the call with "invalid value" unless the condition holds. */
static inline bool bc_sim_require(bc_sim_call *call, bool condition, const char *complaint) {
    return condition || BC_SIM_REFUSE(call, INVALID_VALUE, "%s", complaint);
}

static inline bool bc_sim_given(bc_sim_call *call, const void *pointer) {
    return bc_sim_require(call, pointer, "a pointer that is needed is NULL");
}

/* Stores an answer, which is not worked out unless there is somewhere to put it. */
#define BC_SIM_ANSWER(call, pointer, value) (bc_sim_given(call, pointer) && (*(pointer) = (value), true))

/* The object that a handle names, or names a part of. NULL if that fails the call. */
void *bc_sim_find(bc_sim_call *call, const bc_sim_object_kind *kind, const void *handle);
void *bc_sim_find_whole(bc_sim_call *call, const bc_sim_object_kind *kind, const void *handle);

/* Destroys the object that a handle names. */
bool bc_sim_dispose(bc_sim_call *call, const bc_sim_object_kind *kind, const void *handle);

bool bc_sim_check_device(bc_sim_call *call, CUdevice device);

/* Fails the call with the sticky fault of its context, if there is one. */
bool bc_sim_check_health(bc_sim_call *call);

/* The living context with this handle, or NULL. */
bc_sim_context *bc_sim_context_of(CUcontext handle);

/* Says on stderr what is worth knowing but fails nothing. */
void bc_sim_warn(const char *format, ...) BC_PRINTF(1, 2);
