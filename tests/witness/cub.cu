/* CUB's block algorithms. Each block works on its own THREADS * ITEMS numbers, which it overwrites. */
#include "cub_shape.h"

#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

constexpr int THREADS = BC_CUB_THREADS, ITEMS = BC_CUB_ITEMS;

/* Runs the step on the block's numbers, with the loads, the step and the stores taking turns at shared memory. */
template <class Algorithm, class T, class Step> __device__ void in_place(T *numbers, Step step) {
    using Load = cub::BlockLoad<T, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<T, THREADS, ITEMS, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ union {
        typename Load::TempStorage load;
        typename Algorithm::TempStorage step;
        typename Store::TempStorage store;
    } storage;
    T items[ITEMS];
    numbers += blockIdx.x * THREADS * ITEMS;
    Load(storage.load).Load(numbers, items);
    __syncthreads();
    step(Algorithm(storage.step), items);
    __syncthreads();
    Store(storage.store).Store(numbers, items);
}

/* The sum replaces the first number. */
#define REDUCE(name, T, ALGORITHM)                                                                                     \
    extern "C" __global__ void name(T *numbers) {                                                                      \
        in_place<cub::BlockReduce<T, THREADS, cub::ALGORITHM>>(numbers, [](auto reduce, auto &items) {                 \
            T sum = reduce.Sum(items);                                                                                 \
            items[0] = threadIdx.x == 0 ? sum : items[0];                                                              \
        });                                                                                                            \
    }

#define SCAN(name, T, ALGORITHM, Method)                                                                               \
    extern "C" __global__ void name(T *numbers) {                                                                      \
        in_place<cub::BlockScan<T, THREADS, cub::ALGORITHM>>(                                                          \
            numbers, [](auto scan, auto &items) { scan.Method(items, items); });                                       \
    }

#define SORT(name, T, Method)                                                                                          \
    extern "C" __global__ void name(T *numbers) {                                                                      \
        in_place<cub::BlockRadixSort<T, THREADS, ITEMS>>(numbers, [](auto sort, auto &items) { sort.Method(items); }); \
    }

REDUCE(reduce_s32_by_warps, int, BLOCK_REDUCE_WARP_REDUCTIONS)
REDUCE(reduce_f32_by_warps, float, BLOCK_REDUCE_WARP_REDUCTIONS)
REDUCE(reduce_f64_by_raking, double, BLOCK_REDUCE_RAKING)
REDUCE(reduce_s32_by_commuting, int, BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY)
SCAN(inclusive_scan_s32_by_warps, int, BLOCK_SCAN_WARP_SCANS, InclusiveSum)
SCAN(inclusive_scan_f64_by_memoizing, double, BLOCK_SCAN_RAKING_MEMOIZE, InclusiveSum)
SCAN(exclusive_scan_f32_by_raking, float, BLOCK_SCAN_RAKING, ExclusiveSum)
SORT(sort_s32, int, Sort)
SORT(sort_f64, double, Sort)
SORT(sort_f32_descending, float, SortDescending)
