/* cuGetProcAddress: a function by its plain name, in the form that it had in some version of CUDA. */
#include "sim/driver/call.h"

#include "base/system.h"

#include <string.h>

enum { PER_THREAD_STREAM = 2, LAST_FLAG = 2, FOUND = 0, NOT_FOUND = 1 };

/* The versions that brought a name's _v2, _v3 and _v4. Where no row says, a _v2 dates from CUDA 3.2 or makes no
 * difference here. */
static const struct {
    const char *name;
    int since[3];
} revisions[] = {
    {"cuCtxCreate", {3020, 11040, 12050}},
    {"cuCtxGetDevice", {13000}},
    {"cuCtxSynchronize", {13000}},
    {"cuGetProcAddress", {12000}},
    {"cuGraphAddDependencies", {12030}},
    {"cuGraphExecUpdate", {12000}},
    {"cuGraphGetEdges", {12030}},
    {"cuGraphRemoveDependencies", {12030}},
    {"cuMemAdvise", {12020}},
    {"cuMemPrefetchAsync", {12020}},
    {"cuStreamBeginCapture", {10010}},
    {"cuStreamGetCaptureInfo", {11030, 12030}},
    {"cuStreamGetCtx", {12050}},
};

static int revision_of(const char *name, int version) {
    for (int i = 0; i < BC_COUNT(revisions); i++) {
        const int *since = revisions[i].since;
        int count = 0;
        while (count < BC_COUNT(revisions[i].since) && since[count] && since[count] <= version)
            count++;
        if (strcmp(name, revisions[i].name) == 0)
            return 1 + count;
    }
    return version >= 3020 ? 2 : 1;
}

static bc_function with_suffixes(const char *name, const char *revision, bool per_thread) {
    static const char *const suffixes[] = {"_ptsz", "_ptds", ""};
    bc_function function = NULL;
    for (int i = per_thread ? 0 : 2; !function && i < BC_COUNT(suffixes); i++) {
        char symbol[128];
        (void)snprintf(symbol, sizeof symbol, "%.100s%s%s", name, revision, suffixes[i]);
        function = bc_own_function(symbol);
    }
    return function;
}

/* A name that is unknown is no failure. */
static bool look_up(bc_sim_call *call, const char *name, void **address, int version, uint64_t flags, int *status) {
    if (!bc_sim_require(call, name && address && flags <= LAST_FLAG, "a pointer is NULL, or the flags are unknown"))
        return false;
    *address = NULL;
    if (version > BC_SIM_DRIVER_VERSION)
        return BC_SIM_REFUSE(call, INVALID_VALUE, "CUDA version %d is asked for, and this driver is %d", version,
                             BC_SIM_DRIVER_VERSION);
    bc_function function = NULL;
    if (strncmp(name, "cu", 2) == 0) {
        char revision[16];
        (void)snprintf(revision, sizeof revision, "_v%d", revision_of(name, version));
        function = with_suffixes(name, revision, flags == PER_THREAD_STREAM);
        function = function ? function : with_suffixes(name, "", flags == PER_THREAD_STREAM);
    }
    memcpy((void *)address, (void *)&function, sizeof function);
    return !status || BC_SIM_ANSWER(call, status, function ? FOUND : NOT_FOUND);
}

CUresult cuGetProcAddress_v2(const char *name, void **address, int version, uint64_t flags, int *status) {
    BC_SIM_CALL(NOTHING, look_up(call, name, address, version, flags, status));
}
