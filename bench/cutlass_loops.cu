/* The kernels that main_loops.py compares ours with. */
#include "../tests/witness/cutlass.cuh"

#define KERNEL(name, Kernel)                                                                                           \
    extern "C" __global__ void name(Kernel::Params params) {                                                           \
        witness::run<Kernel>(params);                                                                                  \
    }

KERNEL(forward, witness::Forward)
KERNEL(data_gradient, witness::DataGradient)
KERNEL(weight_gradient, witness::WeightGradient)
