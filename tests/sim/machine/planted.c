#include "sim/machine/planted.h"

#include "base/text.h"

#include <string.h>

static CUresult run_filled(const bc_planted_bug *planted, const char *filling, bc_rig_shape shape, size_t bytes) {
    bc_buffer text = {0};
    int hole = (int)strcspn(planted->body, "?");
    bc_buffer_format(&text, "%.*s%s%s", hole, planted->body, filling, planted->body + hole + 1);
    CUfunction function;
    CUresult loaded = bc_rig_load(text.data, &function);
    bc_buffer_free(&text);
    assert_cuda(loaded);
    CUdeviceptr buffer;
    assert_cuda(cuMemAlloc_v2(&buffer, bytes));
    assert_cuda(cuMemsetD8_v2(buffer, 0, bytes < BC_PLANTED_UNWRITTEN ? bytes : BC_PLANTED_UNWRITTEN));
    void *arguments[] = {&buffer};
    if (planted->cooperative)
        assert_cuda(cuLaunchCooperativeKernel(function, shape.blocks, 1, 1, shape.threads, 1, 1, shape.dynamic_shared,
                                              NULL, arguments));
    else
        assert_cuda(cuLaunchKernel(function, shape.blocks, 1, 1, shape.threads, 1, 1, shape.dynamic_shared, NULL,
                                   arguments, NULL));
    return cuCtxSynchronize();
}

void bc_check_planted(const bc_planted_bug *bugs, int count, bc_rig_shape shape, size_t bytes) {
    for (const bc_planted_bug *planted = bugs; planted < bugs + count; planted++) {
        bc_buffer first = {0};
        for (int level = 1; level < BC_RIG_SIMD_LEVELS; level++) {
            bc_rig_open(planted->arch, bc_rig_simd[level]);
            cuSimSetThreads(level);
            assert_cuda(run_filled(planted, planted->fix, shape, bytes));
            assert_cuda_fails(run_filled(planted, planted->bug, shape, bytes),
                              planted->code ? planted->code : BC_SIM_LAUNCH_FAILED, planted->message);
            if (level == 1)
                bc_buffer_format(&first, "%s", cuSimLastError());
            assert_string_equal(cuSimLastError(), first.data);
        }
        bc_buffer_free(&first);
    }
}
