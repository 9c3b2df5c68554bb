/* The names under which a program built with CUDA_API_PER_THREAD_DEFAULT_STREAM calls the driver. They differ only in
 * that the default stream is the thread's own, not the legacy one. */
#include "sim/driver/call.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration */
#define PER_THREAD(name, suffix, parameters, arguments)                                                                \
    __attribute__((visibility("default"))) CUresult name##suffix parameters {                                          \
        bc_sim_thread.own_default_stream = true;                                                                       \
        CUresult result = name arguments;                                                                              \
        bc_sim_thread.own_default_stream = false;                                                                      \
        return result;                                                                                                 \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
PER_THREAD(cuEventRecordWithFlags, _ptsz, (CUevent event, CUstream stream, unsigned flags), (event, stream, flags))
PER_THREAD(cuEventRecord, _ptsz, (CUevent event, CUstream stream), (event, stream))
PER_THREAD(cuGraphLaunch, _ptsz, (CUgraphExec executable, CUstream stream), (executable, stream))
PER_THREAD(cuGraphUpload, _ptsz, (CUgraphExec executable, CUstream stream), (executable, stream))
PER_THREAD(cuLaunchCooperativeKernel, _ptsz, (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
           unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void
           **arguments),
           (function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, arguments))
PER_THREAD(cuLaunchHostFunc, _ptsz, (CUstream stream, CUhostFn *function, void *user), (stream, function, user))
PER_THREAD(cuLaunchKernelEx, _ptsz, (const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra),
           (config, function, arguments, extra))
PER_THREAD(cuLaunchKernel, _ptsz, (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned
           block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments, void
           **extra),
           (function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, arguments, extra))
PER_THREAD(cuMemAllocAsync, _ptsz, (CUdeviceptr *address, size_t bytes, CUstream stream), (address, bytes, stream))
PER_THREAD(cuMemAllocFromPoolAsync, _ptsz, (CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream),
           (address, bytes, pool, stream))
PER_THREAD(cuMemFreeAsync, _ptsz, (CUdeviceptr address, CUstream stream), (address, stream))
PER_THREAD(cuMemPrefetchAsync, _ptsz, (CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream),
           (address, bytes, device, stream))
PER_THREAD(cuMemPrefetchAsync_v2, _ptsz, (CUdeviceptr address, size_t bytes, CUmemLocation location, unsigned flags,
           CUstream stream),
           (address, bytes, location, flags, stream))
PER_THREAD(cuMemcpy2DAsync_v2, _ptsz, (const CUDA_MEMCPY2D *copy, CUstream stream), (copy, stream))
PER_THREAD(cuMemcpy2DUnaligned_v2, _ptds, (const CUDA_MEMCPY2D *copy), (copy))
PER_THREAD(cuMemcpy2D_v2, _ptds, (const CUDA_MEMCPY2D *copy), (copy))
PER_THREAD(cuMemcpy3DAsync_v2, _ptsz, (const CUDA_MEMCPY3D *copy, CUstream stream), (copy, stream))
PER_THREAD(cuMemcpy3D_v2, _ptds, (const CUDA_MEMCPY3D *copy), (copy))
PER_THREAD(cuMemcpyAsync, _ptsz, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
           (to, from, bytes, stream))
PER_THREAD(cuMemcpyDtoDAsync_v2, _ptsz, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
           (to, from, bytes, stream))
PER_THREAD(cuMemcpyDtoD_v2, _ptds, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes))
PER_THREAD(cuMemcpyDtoHAsync_v2, _ptsz, (void *to, CUdeviceptr from, size_t bytes, CUstream stream),
           (to, from, bytes, stream))
PER_THREAD(cuMemcpyDtoH_v2, _ptds, (void *to, CUdeviceptr from, size_t bytes), (to, from, bytes))
PER_THREAD(cuMemcpyHtoDAsync_v2, _ptsz, (CUdeviceptr to, const void *from, size_t bytes, CUstream stream),
           (to, from, bytes, stream))
PER_THREAD(cuMemcpyHtoD_v2, _ptds, (CUdeviceptr to, const void *from, size_t bytes), (to, from, bytes))
PER_THREAD(cuMemcpyPeerAsync, _ptsz, (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
           size_t bytes, CUstream stream),
           (to, to_context, from, from_context, bytes, stream))
PER_THREAD(cuMemcpyPeer, _ptds, (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t
           bytes),
           (to, to_context, from, from_context, bytes))
PER_THREAD(cuMemcpy, _ptds, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes))
PER_THREAD(cuMemsetD16Async, _ptsz, (CUdeviceptr to, uint16_t value, size_t count, CUstream stream),
           (to, value, count, stream))
PER_THREAD(cuMemsetD16_v2, _ptds, (CUdeviceptr to, uint16_t value, size_t count), (to, value, count))
PER_THREAD(cuMemsetD2D16Async, _ptsz, (CUdeviceptr to, size_t pitch, uint16_t value, size_t width, size_t height,
           CUstream stream),
           (to, pitch, value, width, height, stream))
PER_THREAD(cuMemsetD2D16_v2, _ptds, (CUdeviceptr to, size_t pitch, uint16_t value, size_t width, size_t height),
           (to, pitch, value, width, height))
PER_THREAD(cuMemsetD2D32Async, _ptsz, (CUdeviceptr to, size_t pitch, uint32_t value, size_t width, size_t height,
           CUstream stream),
           (to, pitch, value, width, height, stream))
PER_THREAD(cuMemsetD2D32_v2, _ptds, (CUdeviceptr to, size_t pitch, uint32_t value, size_t width, size_t height),
           (to, pitch, value, width, height))
PER_THREAD(cuMemsetD2D8Async, _ptsz, (CUdeviceptr to, size_t pitch, uint8_t value, size_t width, size_t height, CUstream
           stream),
           (to, pitch, value, width, height, stream))
PER_THREAD(cuMemsetD2D8_v2, _ptds, (CUdeviceptr to, size_t pitch, uint8_t value, size_t width, size_t height),
           (to, pitch, value, width, height))
PER_THREAD(cuMemsetD32Async, _ptsz, (CUdeviceptr to, uint32_t value, size_t count, CUstream stream),
           (to, value, count, stream))
PER_THREAD(cuMemsetD32_v2, _ptds, (CUdeviceptr to, uint32_t value, size_t count), (to, value, count))
PER_THREAD(cuMemsetD8Async, _ptsz, (CUdeviceptr to, uint8_t value, size_t count, CUstream stream),
           (to, value, count, stream))
PER_THREAD(cuMemsetD8_v2, _ptds, (CUdeviceptr to, uint8_t value, size_t count), (to, value, count))
PER_THREAD(cuStreamAddCallback, _ptsz, (CUstream stream, CUstreamCallback *callback, void *user, unsigned flags),
           (stream, callback, user, flags))
PER_THREAD(cuStreamAttachMemAsync, _ptsz, (CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags),
           (stream, address, bytes, flags))
PER_THREAD(cuStreamBeginCapture_v2, _ptsz, (CUstream stream, int mode), (stream, mode))
PER_THREAD(cuStreamEndCapture, _ptsz, (CUstream stream, CUgraph *graph), (stream, graph))
PER_THREAD(cuStreamGetCaptureInfo, _ptsz, (CUstream stream, int *status, uint64_t *id), (stream, status, id))
PER_THREAD(cuStreamGetCaptureInfo_v2, _ptsz, (CUstream stream, int *status, uint64_t *id, CUgraph *graph, const
           CUgraphNode **tail, size_t *count),
           (stream, status, id, graph, tail, count))
PER_THREAD(cuStreamGetCaptureInfo_v3, _ptsz, (CUstream stream, int *status, uint64_t *id, CUgraph *graph, const
           CUgraphNode **tail, const void **edges, size_t *count),
           (stream, status, id, graph, tail, edges, count))
PER_THREAD(cuStreamGetCtx, _ptsz, (CUstream stream, CUcontext *context), (stream, context))
PER_THREAD(cuStreamGetCtx_v2, _ptsz, (CUstream stream, CUcontext *context, void **green_context),
           (stream, context, green_context))
PER_THREAD(cuStreamGetDevice, _ptsz, (CUstream stream, CUdevice *device), (stream, device))
PER_THREAD(cuStreamGetFlags, _ptsz, (CUstream stream, unsigned *flags), (stream, flags))
PER_THREAD(cuStreamGetId, _ptsz, (CUstream stream, uint64_t *id), (stream, id))
PER_THREAD(cuStreamGetPriority, _ptsz, (CUstream stream, int *priority), (stream, priority))
PER_THREAD(cuStreamIsCapturing, _ptsz, (CUstream stream, int *status), (stream, status))
PER_THREAD(cuStreamQuery, _ptsz, (CUstream stream), (stream))
PER_THREAD(cuStreamSynchronize, _ptsz, (CUstream stream), (stream))
PER_THREAD(cuStreamWaitEvent, _ptsz, (CUstream stream, CUevent event, unsigned flags), (stream, event, flags))
/* clang-format on */
