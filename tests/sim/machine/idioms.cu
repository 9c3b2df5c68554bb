/* Ways of synchronizing and copying whose verdict depends on the shape that nvcc gives them. Each is here as `name`,
 * which must pass, and as `name_with_bug`. There are 4 blocks of 128 threads; `zeros` is written and `fresh` is not. */
#define BOTH(name)                                                                                                     \
    template <bool bug> __device__ void name##_body(int *zeros, int *fresh, int t, int i);                             \
    extern "C" __global__ void name(int *zeros, int *fresh) {                                                          \
        name##_body<false>(zeros, fresh, threadIdx.x, blockIdx.x * blockDim.x + threadIdx.x);                          \
    }                                                                                                                  \
    extern "C" __global__ void name##_with_bug(int *zeros, int *fresh) {                                               \
        name##_body<true>(zeros, fresh, threadIdx.x, blockIdx.x * blockDim.x + threadIdx.x);                           \
    }                                                                                                                  \
    template <bool bug> __device__ void name##_body(int *zeros, int *fresh, int t, int i)

struct padded {
    double value;
    int index;
};

BOTH(copy_padding) {
    __shared__ padded staged[128];
    padded *items = (padded *)fresh;
    items[i].value = t;
    if (!bug)
        items[i].index = t;
    __syncthreads();
    staged[t] = items[i ^ 1];
    __syncthreads();
    items[512 + i] = staged[t ^ 64];
    zeros[i] = staged[t].index;
}

BOTH(last_block_sums) {
    __shared__ bool is_last;
    volatile int *partial = fresh;
    if (t == 0) {
        partial[blockIdx.x] = i;
        if (!bug)
            __threadfence();
        is_last = atomicInc((unsigned *)zeros, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && t < gridDim.x)
        atomicAdd(&zeros[1], partial[t]);
}

BOTH(relay_flag) {
    __shared__ bool may_start;
    volatile int *done = zeros;
    for (bool waiting = blockIdx.x > 0; waiting;) {
        if (t == 0)
            may_start = done[blockIdx.x - 1];
        __syncthreads();
        waiting = !may_start;
        __syncthreads();
    }
    fresh[t] = i;
    if (!bug)
        __threadfence();
    __syncthreads();
    if (t == 0)
        done[blockIdx.x] = 1;
}

BOTH(sum_in_warp) {
    __shared__ volatile int sums[128];
    sums[t] = i;
    __syncwarp();
    for (int step = 16; step > 0; step /= 2) {
        if (t % 32 < step)
            sums[t] = sums[t] + sums[t + step];
        if (!bug)
            __syncwarp();
    }
    zeros[i] = sums[t];
}

BOTH(largest_in_warp) {
    __shared__ volatile int best[128];
    best[t] = i;
    __syncwarp();
#pragma unroll 1
    for (int step = 16; step > 0; step /= 2) {
        if (t % 32 < step && best[t + step] > best[t])
            best[t] = best[t + step];
        if (!bug)
            __syncwarp();
    }
    zeros[i] = best[t];
}

__device__ __noinline__ void count(int *counter) {
    atomicAdd(counter, 1);
}

/* Both ways out call the same function, whose return leads to either. */
BOTH(leave_by_call) {
    if (i >= 500) {
        count(zeros);
        if (!bug) {
            zeros[i] = t;
            return;
        }
    } else {
        __syncthreads();
        count(zeros + 1);
    }
    ((short *)fresh)[i] = t;
}

template <bool bug> __device__ __noinline__ void store_after_barrier(int *to, int i) {
    if (i >= 500 && !bug)
        return;
    if (i < 500)
        __syncthreads();
    to[i] = i;
}

BOTH(leave_function) {
    store_after_barrier<bug>(fresh, i);
}

BOTH(leave_early) {
    if (i >= 500 && !bug)
        return;
    if (i < 500)
        __syncthreads();
    zeros[i] = t;
}

BOTH(histogram) {
    __shared__ int bins[128];
    bins[t] = 0;
    __syncthreads();
    atomicAdd(&bins[i * 7 % 128], 1);
    if (!bug)
        __syncthreads();
    atomicAdd(&zeros[t], bins[t]);
}
