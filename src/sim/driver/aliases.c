/* Older names that programs still use, in terms of the functions that replaced them. */
#include "sim/driver/api.h"

#define ALIAS(name, parameters, call)                                                                                  \
    CUresult name parameters {                                                                                         \
        return call;                                                                                                   \
    }

static CUmemLocation at_device(CUdevice device) {
    return (CUmemLocation){1, device};
}

/* clang-format off */
ALIAS(cuCtxCreate, (CUcontext *context, unsigned flags, CUdevice device), cuCtxCreate_v2(context, flags, device))
ALIAS(cuCtxDestroy, (CUcontext context), cuCtxDestroy_v2(context))
ALIAS(cuCtxDetach, (CUcontext context), cuCtxDestroy_v2(context))
ALIAS(cuCtxPopCurrent, (CUcontext *context), cuCtxPopCurrent_v2(context))
ALIAS(cuCtxPushCurrent, (CUcontext context), cuCtxPushCurrent_v2(context))
ALIAS(cuDeviceGetUuid, (void *uuid, CUdevice device), cuDeviceGetUuid_v2(uuid, device))
ALIAS(cuDevicePrimaryCtxRelease, (CUdevice device), cuDevicePrimaryCtxRelease_v2(device))
ALIAS(cuDevicePrimaryCtxReset, (CUdevice device), cuDevicePrimaryCtxReset_v2(device))
ALIAS(cuDevicePrimaryCtxSetFlags, (CUdevice device, unsigned flags), cuDevicePrimaryCtxSetFlags_v2(device, flags))
ALIAS(cuEventDestroy, (CUevent event), cuEventDestroy_v2(event))
ALIAS(cuEventElapsedTime, (float *time, CUevent start, CUevent end), cuEventElapsedTime_v2(time, start, end))
ALIAS(cuGetProcAddress, (const char *name, void **address, int version, uint64_t flags),
      cuGetProcAddress_v2(name, address, version, flags, NULL))
ALIAS(cuGraphAddDependencies, (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
      cuGraphAddDependencies_v2(graph, from, to, NULL, count))
ALIAS(cuGraphAddKernelNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                             const CUDA_KERNEL_NODE_PARAMS *kernel),
      cuGraphAddKernelNode_v2(node, graph, after, count, kernel))
ALIAS(cuGraphExecKernelNodeSetParams, (CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel),
      cuGraphExecKernelNodeSetParams_v2(executable, node, kernel))
ALIAS(cuGraphGetEdges, (CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count),
      cuGraphGetEdges_v2(graph, from, to, NULL, count))
ALIAS(cuGraphKernelNodeSetParams, (CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel),
      cuGraphKernelNodeSetParams_v2(node, kernel))
ALIAS(cuGraphRemoveDependencies, (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
      cuGraphRemoveDependencies_v2(graph, from, to, NULL, count))
ALIAS(cuMemAdvise, (CUdeviceptr address, size_t bytes, int advice, CUdevice device),
      cuMemAdvise_v2(address, bytes, advice, at_device(device)))
ALIAS(cuMemHostRegister, (void *host, size_t bytes, unsigned flags), cuMemHostRegister_v2(host, bytes, flags))
ALIAS(cuMemPrefetchAsync, (CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream),
      cuMemPrefetchAsync_v2(address, bytes, at_device(device), 0, stream))
ALIAS(cuStreamDestroy, (CUstream stream), cuStreamDestroy_v2(stream))
ALIAS(cuStreamGetCaptureInfo, (CUstream stream, int *status, uint64_t *id),
      cuStreamGetCaptureInfo_v3(stream, status, id, NULL, NULL, NULL, NULL))
ALIAS(cuStreamGetCaptureInfo_v2, (CUstream stream, int *status, uint64_t *id, CUgraph *graph, const CUgraphNode **tail,
                                  size_t *count),
      cuStreamGetCaptureInfo_v3(stream, status, id, graph, tail, NULL, count))

/* These two also take a node and a log in which to report errors, and leave both as they are. */
ALIAS(cuGraphInstantiate, (CUgraphExec *executable, CUgraph graph), cuGraphInstantiateWithFlags(executable, graph, 0))
ALIAS(cuGraphInstantiate_v2, (CUgraphExec *executable, CUgraph graph), cuGraphInstantiateWithFlags(executable, graph, 0))
/* clang-format on */
