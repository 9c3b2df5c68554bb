/* The types of the CUDA driver API, laid out as NVIDIA's cuda.h lays them out, so that building needs no toolkit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int CUresult;
typedef int CUdevice;
typedef uint64_t CUdeviceptr;

/* Handles are numbers, never pointers, and none is used twice: a stale one cannot name a new object. */
typedef void *CUcontext, *CUmodule, *CUfunction, *CUlibrary, *CUkernel, *CUlinkState, *CUmemoryPool;
typedef void *CUstream, *CUevent, *CUgraph, *CUgraphNode, *CUgraphExec;

typedef void CUhostFn(void *user);
typedef void CUstreamCallback(CUstream stream, CUresult status, void *user);
typedef size_t CUoccupancyB2DSize(int threads);

enum { CU_MEMORYTYPE_HOST = 1, CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_UNIFIED };

typedef struct {
    size_t x, y;
    int type;
    const void *host;
    CUdeviceptr device;
    void *array;
    size_t pitch;
} bc_sim_2d_end;

typedef struct {
    bc_sim_2d_end from, to;
    size_t width, height;
} CUDA_MEMCPY2D;

typedef struct {
    size_t x, y, z, level;
    int type;
    const void *host;
    CUdeviceptr device;
    void *array, *reserved;
    size_t pitch, height;
} bc_sim_3d_end;

typedef struct {
    bc_sim_3d_end from, to;
    size_t width, height, depth;
} CUDA_MEMCPY3D;

typedef struct {
    CUdeviceptr to;
    size_t pitch;
    unsigned value, element_size;
    size_t width, height;
} CUDA_MEMSET_NODE_PARAMS;

typedef struct {
    CUfunction function;
    unsigned grid[3], block[3], shared_bytes;
    void **arguments, **extra;
    CUkernel kernel; /* stands in for a NULL function; this and the next are absent before CUDA 12 */
    CUcontext context;
} CUDA_KERNEL_NODE_PARAMS;

typedef struct {
    CUhostFn *function;
    void *user;
} CUDA_HOST_NODE_PARAMS;

typedef struct {
    int id;
    _Alignas(8) int value[16];
} CUlaunchAttribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    CUstream stream;
    const CUlaunchAttribute *attributes;
    unsigned attribute_count;
} CUlaunchConfig;

typedef struct {
    const void *affinities;
    int affinity_count;
    const void *graphics;
} CUctxCreateParams;

typedef struct {
    int type, id;
} CUmemLocation;

typedef struct {
    int result;
    CUgraphNode node, from_node;
} CUgraphExecUpdateResultInfo;
