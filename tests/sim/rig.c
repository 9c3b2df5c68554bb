#include "sim/rig.h"

#include "base/system.h"
#include "base/text.h"

#include <string.h>

const char *const bc_rig_simd[BC_RIG_SIMD_LEVELS] = {"off", "portable", "avx2", "avx512"};

static CUcontext context;
static const char *target;

void bc_rig_check(CUresult got, CUresult wanted, const char *part, const char *file, int line) {
    if (got == wanted && strstr(cuSimLastError(), part))
        return;
    print_error("wanted code %d with '%s', got code %d: %s\n", wanted, part, got, cuSimLastError());
    _fail(file, line);
}

int bc_rig_close(void **state) {
    (void)state;
    CUresult result = context ? cuDevicePrimaryCtxRelease_v2(0) : BC_SIM_OK;
    context = NULL;
    return result;
}

void bc_rig_open(const char *arch, const char *simd) {
    assert_cuda(bc_rig_close(NULL));
    assert_true(bc_set_environment("BARECUDA_SIM_ARCH", arch) && bc_set_environment("BARECUDA_SIM_SIMD", simd));
    target = arch ? arch : "sm_86";
    cuSimSetQuiet(1);
    assert_cuda(cuInit(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&context, 0));
    assert_cuda(cuCtxSetCurrent(context));
}

void bc_rig_open_fast(const char *arch, const char *simd) {
    assert_true(bc_set_environment("BARECUDA_SIM_CHECKS", "fast"));
    bc_rig_open(arch, simd);
    assert_true(bc_set_environment("BARECUDA_SIM_CHECKS", NULL));
}

CUresult bc_rig_load(const char *body, CUfunction *function) {
    bc_buffer text = {0};
    bc_buffer_format(&text, ".version 8.7\n.target %s\n.address_size 64\n%s\n%s\n}\n", target,
                     ".extern .shared .align 16 .b8 dynamic[];"
                     ".visible .entry probe(.param .u64 buffer) {"
                     ".reg .b32 %t, %r<32>; .reg .b64 %data, %mine, %d<8>; .reg .b16 %h<4>; .reg .pred %p<4>;"
                     ".shared .align 16 .b8 tile[1024];"
                     "{ .reg .b32 %block, %size, %thread;"
                     "  mov.u32 %block, %ctaid.x; mov.u32 %size, %ntid.x; mov.u32 %thread, %tid.x;"
                     "  mad.lo.u32 %t, %block, %size, %thread; }"
                     "ld.param.u64 %data, [buffer]; mad.wide.u32 %mine, %t, 4, %data;",
                     body);
    assert_false(text.failed);
    CUmodule module;
    CUresult result = cuModuleLoadData(&module, text.data);
    bc_buffer_free(&text);
    return result ? result : cuModuleGetFunction(function, module, "probe");
}

CUresult bc_rig_run(const char *body, bc_rig_shape shape, void *words, size_t bytes) {
    CUfunction function;
    CUresult result = bc_rig_load(body, &function);
    if (result)
        return result;
    CUdeviceptr buffer;
    assert_cuda(cuMemAlloc_v2(&buffer, bytes));
    assert_cuda(cuMemcpyHtoD_v2(buffer, words, bytes));
    result = cuLaunchKernel(function, shape.blocks ? shape.blocks : 1, 1, 1, shape.threads ? shape.threads : 32, 1, 1,
                            shape.dynamic_shared, NULL, (void *[]){&buffer}, NULL);
    if (!result)
        result = cuMemcpyDtoH_v2(words, buffer, bytes);
    return result ? result : cuMemFree_v2(buffer);
}
