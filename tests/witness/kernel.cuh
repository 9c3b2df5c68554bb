/* Defines the two entry points of a class that has a type Params, and the functions plan and run. */
#pragma once

#include "problem.h"

#include <new>

#define DEFINE_KERNEL(name, ...)                                                                                       \
    extern "C" __global__ void plan_##name(bc_problem problem, bc_plan *plan) {                                        \
        static_assert(sizeof(__VA_ARGS__::Params) <= sizeof plan->parameters);                                         \
        __VA_ARGS__::plan(problem, *plan);                                                                             \
    }                                                                                                                  \
    extern "C" __global__ void name(__VA_ARGS__::Params params) {                                                      \
        __VA_ARGS__::run(params);                                                                                      \
    }

__device__ inline void plan_launch(bc_plan &plan, dim3 grid, unsigned threads, unsigned shared_bytes) {
    plan.grid[0] = grid.x, plan.grid[1] = grid.y, plan.grid[2] = grid.z;
    plan.threads = threads;
    plan.shared_bytes = shared_bytes;
}

/* A matrix product seen as a forward pass, where both operands are K-major, or else as a weight gradient, where
 * neither is. The result is row-major. */
struct MatrixProduct {
    int m, n, k;
    uint64_t a, b, result;

    __device__ MatrixProduct(const bc_problem &p, bool k_major)
        : m(k_major ? p.images : p.filters), n(k_major ? p.filters : p.channels), k(k_major ? p.channels : p.images),
          a(p.a), b(p.b), result(p.result) {
    }
};

/* For kernels in which each block is one warp, with a tile of M by N of a product that such tiles divide. */
template <int M, int N, bool K_MAJOR> struct WarpPerTile {
    using Params = MatrixProduct;

    static __device__ void plan(const bc_problem &problem, bc_plan &plan) {
        const MatrixProduct &product = *new (plan.parameters) MatrixProduct(problem, K_MAJOR);
        plan_launch(plan, dim3(product.m / M, product.n / N), 32, 0);
    }
};
