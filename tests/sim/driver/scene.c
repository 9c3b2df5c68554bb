#include "scene.h"

#include <string.h>

CUstream first, second;
CUevent start, end;
CUdeviceptr word;
uint32_t *pinned;
CUfunction triple;

int set_scene(void **state) {
    (void)state;
    bc_rig_open(NULL, NULL);
    assert_cuda(cuStreamCreate(&first, NON_BLOCKING));
    assert_cuda(cuStreamCreate(&second, NON_BLOCKING));
    assert_cuda(cuEventCreate(&start, 0));
    assert_cuda(cuEventCreate(&end, 0));
    assert_cuda(cuMemAlloc_v2(&word, WORDS * sizeof *pinned));
    assert_cuda(cuMemsetD32_v2(word, 1, WORDS));
    assert_cuda(cuMemHostAlloc((void **)&pinned, WORDS * sizeof *pinned, 0));
    memset(pinned, 0, WORDS * sizeof *pinned);
    assert_cuda(bc_rig_load("ld.u32 %r0, [%data]; mul.lo.u32 %r0, %r0, 3; st.u32 [%data], %r0;", &triple));
    return cuCtxSynchronize();
}

CUresult launch_on(CUstream stream, CUfunction function, CUdeviceptr address) {
    return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&address}, NULL);
}

CUresult launch(CUstream stream) {
    return launch_on(stream, triple, word);
}

uint32_t read_on(CUstream stream) {
    uint32_t value = 0;
    assert_cuda(cuMemcpyDtoHAsync_v2(&value, word, 4, stream));
    return value;
}

void order(CUstream earlier, CUstream later) {
    assert_cuda(cuEventRecord(end, earlier));
    assert_cuda(cuStreamWaitEvent(later, end, 0));
}
