/* Kernels that call. Each thread leaves one word, which test_compiled.c works out again. */
#include <cassert>
#include <cstdio>

#define KERNEL extern "C" __global__ void
#define CALLED __device__ __noinline__

struct Record {
    char tag;
    double weight;
    int items[5];
};

CALLED Record bump(Record record, int index, short amount) {
    record.items[index] += amount;
    record.weight *= 2;
    return record;
}

CALLED void accumulate(int *sum, const int *items, int count) {
    for (int i = 0; i < count; i++)
        *sum += items[i];
}

KERNEL structs(int *out) {
    int t = threadIdx.x, sum = 0;
    Record before = {'a', t + 0.5, {t, 1, 2, 3, 4}}, after = bump(before, t % 5, -100);
    accumulate(&sum, before.items, 5);
    accumulate(&sum, after.items, t % 5 + 1);
    out[t] = sum + after.tag + (int)after.weight;
}

CALLED int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

CALLED int sum_going_down(int n, const int *above);

/* Each level has an array of its own, which the level below reads. */
CALLED int fill_and_descend(int n) {
    alignas(64) int cells[4];
    for (int i = 0; i < 4; i++)
        cells[i] = n * i;
    int below = sum_going_down(n, cells);
    return below + cells[n % 4] + (int)((size_t)cells % 64);
}

CALLED int sum_going_down(int n, const int *above) {
    return n == 0 ? 0 : above[3] + fill_and_descend(n - 1);
}

KERNEL recursion(int *out) {
    int t = threadIdx.x;
    out[t] = fibonacci(t % 12) + 1000 * fill_and_descend(t % 7);
}

KERNEL deep_recursion(int *out) {
    out[threadIdx.x] = fill_and_descend(out[threadIdx.x]);
}

struct Shape {
    __device__ virtual ~Shape() {
    }
    __device__ virtual int area() const = 0;
};

struct Square : Shape {
    int side;
    __device__ int area() const override {
        return side * side;
    }
};

struct Pair : Shape {
    const Shape *first, *second;
    __device__ int area() const override {
        return first->area() + 2 * second->area();
    }
};

CALLED int area_of(const Shape *shape) {
    return shape->area();
}

__device__ int twice(int x) {
    return 2 * x;
}

__device__ int negated(int x) {
    return -x;
}

__device__ int (*functions[])(int) = {twice, negated, fibonacci, nullptr};

KERNEL indirect(int *out) {
    int t = threadIdx.x;
    Square square;
    Pair inner, outer;
    square.side = t;
    inner.first = inner.second = outer.first = &square;
    outer.second = &inner;
    out[t] = area_of(t % 2 ? (Shape *)&square : &outer) + functions[t % 3](t % 8);
}

KERNEL call_by_number(int *out) {
    out[threadIdx.x] = functions[out[threadIdx.x]](1);
}

CALLED int block_sum(int value) {
    __shared__ int sums[32];
    for (int step = 16; step > 0; step /= 2)
        value += __shfl_xor_sync(~0u, value, step);
    __syncthreads(); /* the last call has read its sums */
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = value;
    __syncthreads();
    return sums[0] + sums[1];
}

KERNEL cooperating_callees(int *out) {
    int t = threadIdx.x, own = t % 3 ? fibonacci(t % 5) : t;
    int together = __popc(__activemask());
    out[t] = block_sum(own) + block_sum(1) + together;
}

CALLED int sum_on_stack(int count) {
    int *cells = (int *)alloca(count * sizeof(int)), sum = 0;
    for (int i = 0; i < count; i++)
        cells[i] = i;
    accumulate(&sum, cells, count);
    return sum;
}

KERNEL stack_allocation(int *out) {
    out[threadIdx.x] = sum_on_stack(threadIdx.x + 1) + sum_on_stack(3);
}

CALLED int read_own_array(int index) {
    int cells[4] = {index, 1, 2, 3}, sum = 0;
    accumulate(&sum, cells + index, 1);
    return sum;
}

KERNEL local_array(int *out) {
    out[threadIdx.x] = read_own_array(out[threadIdx.x]);
}

__device__ int primes[] = {2, 3, 5, 7};
__constant__ short grid[2][3] = {{10, 20}, {40, 50, 60}};
__managed__ int shared_with_host = 500;
__device__ const int *third_prime = &primes[2];
__device__ struct __attribute__((packed)) {
    char tag;
    const short *row;
} unaligned = {1, grid[1]};

KERNEL variables(int *out) {
    int t = threadIdx.x;
    out[t] = primes[t % 4] + grid[0][t % 3] + *third_prime + unaligned.row[t % 3] + shared_with_host;
}

KERNEL printing(int *out) {
    const char *volatile broken = "%d %y %n %";
    char word[] = {'w', (char)('0' + threadIdx.x), 0};
    if (threadIdx.x >= 2)
        return;
    out[threadIdx.x] = printf("%s|%-4d|%+.2f|%llx|%c|%5.1s|%*u|%hd|%e|100%%\n", word, -(int)threadIdx.x, 1.5f,
                              ~0ull << 36, 'A', "xyz", 3, 7u, (short)-2, 1e10);
    if (threadIdx.x == 0)
        printf(broken, 5);
}

KERNEL asserting(int *out) {
    assert(out[threadIdx.x] != 13);
}
