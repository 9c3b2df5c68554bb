/* Compiled once at set-up, to learn whether nvcc, its host compiler and the chosen architectures work together. */
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1204
#error "nvcc 12.4 or later is needed"
#endif
#if __CUDA_ARCH__ < 750
#error "gpu_archs must be 75 or higher"
#endif

extern "C" __global__ void bc_probe(float *x) {
    *x = expf(*x);
}
