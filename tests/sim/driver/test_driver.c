/* Cards, contexts, memory, modules and the limits of a launch. */
#include "sim/rig.h"

#include "base/system.h"
#include "base/thread.h"

static int attribute(int number) {
    int value = -1;
    assert_cuda(cuDeviceGetAttribute(&value, number, 0));
    return value;
}

static void the_environment_chooses_the_card(void **state) {
    char name[64];
    size_t bytes;
    int count;
    assert_cuda_fails(cuDeviceGetCount(&count), BC_SIM_NOT_INITIALIZED, "cuInit");
    bc_rig_open(NULL, NULL);
    assert_cuda(cuDeviceGetName(name, sizeof name, 0));
    assert_cuda(cuDeviceTotalMem_v2(&bytes, 0));
    assert_string_equal(name, "simulated RTX 3070");
    assert_int_equal(bytes, UINT64_C(8) << 30);
    assert_int_equal(attribute(16), 46);
    assert_int_equal(attribute(75) * 10 + attribute(76), 86);
    assert_cuda_fails(cuDeviceGet(&count, 1), BC_SIM_INVALID_DEVICE, "no device 1");

    bc_rig_open("sm_75", NULL);
    assert_int_equal(attribute(97), 64 * 1024);
    bc_set_environment("BARECUDA_SIM_ARCH", "sm_61");
    assert_cuda(cuInit(0)); /* not while a context lives */
    assert_int_equal(attribute(76), 5);
    assert_cuda(bc_rig_close(state));
    assert_cuda_fails(cuInit(0), BC_SIM_INVALID_VALUE, "no card 'sm_61'");

    bc_set_environment("BARECUDA_SIM_ARCH", NULL);
    const char *bad_sizes[] = {"0", "12X", "1MB", "M", "129G", "99999999999999999999"};
    for (int i = 0; i < BC_COUNT(bad_sizes); i++) {
        bc_set_environment("BARECUDA_SIM_MEMORY", bad_sizes[i]);
        assert_cuda_fails(cuInit(0), BC_SIM_INVALID_VALUE, "BARECUDA_SIM_MEMORY");
    }
    bc_set_environment("BARECUDA_SIM_MEMORY", NULL);
}

static void memory_is_finite_and_starts_as_poison(void **state) {
    (void)state;
    bc_set_environment("BARECUDA_SIM_MEMORY", "1M");
    bc_rig_open(NULL, NULL);
    bc_set_environment("BARECUDA_SIM_MEMORY", NULL);
    CUdeviceptr first, second;
    size_t left, total;
    assert_cuda(cuMemAlloc_v2(&first, 1000));
    assert_int_equal(first % 256, 0);
    assert_cuda(cuMemGetInfo_v2(&left, &total));
    assert_int_equal(total, 1 << 20);
    assert_int_equal(left, total - 1024);
    assert_cuda_fails(cuMemAlloc_v2(&second, left + 1), BC_SIM_OUT_OF_MEMORY, "BARECUDA_SIM_MEMORY");
    assert_cuda_fails(cuMemAlloc_v2(&second, 0), BC_SIM_INVALID_VALUE, "0 bytes");
    assert_cuda(cuMemAlloc_v2(&second, left));

    uint32_t words[4];
    assert_cuda(cuMemsetD32_v2(first, 7, 2));
    assert_cuda(cuMemsetD16_v2(first + 6, 0x1234, 1));
    assert_cuda(cuMemsetD8_v2(first + 8, 0xAB, 3));
    assert_cuda(cuMemcpyDtoD_v2(second, first, sizeof words));
    assert_cuda(cuMemcpyDtoH_v2(words, second, sizeof words));
    assert_memory_equal(words, ((uint32_t[]){7, 0x12340007, 0x7FABABAB, BC_SIM_POISON}), sizeof words);
    assert_cuda_fails(cuMemcpyHtoD_v2(first + 988, words, 16), BC_SIM_INVALID_VALUE, "988 bytes into");
    assert_cuda_fails(cuMemcpyDtoD_v2(first + 4, first, 8), BC_SIM_INVALID_VALUE, "overlap");
    assert_cuda_fails(cuMemsetD32_v2(first + 2, 0, 1), BC_SIM_INVALID_VALUE, "misaligned");
}

static void synchronize(void *result) {
    *(CUresult *)result = cuCtxSynchronize();
}

static void a_context_is_current_on_one_thread(void **state) {
    bc_rig_open(NULL, NULL);
    CUresult result = BC_SIM_OK;
    bc_thread *thread;
    bc_error err;
    assert_ok(bc_thread_start(synchronize, &result, &thread, &err), &err);
    bc_thread_join(thread);
    assert_int_equal(result, BC_SIM_INVALID_CONTEXT);
    assert_cuda(cuCtxSynchronize());
    assert_cuda(bc_rig_close(state));
    assert_cuda_fails(cuCtxSynchronize(), BC_SIM_CONTEXT_IS_DESTROYED, "cuCtxSetCurrent");
    const char *name;
    assert_cuda(cuGetErrorName(result, &name));
    assert_string_equal(name, "CUDA_ERROR_INVALID_CONTEXT");
}

typedef struct {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t payload_size;
    uint32_t compressed_size, unused[2], arch;
    uint8_t rest_of_header[40];
    char payload[128];
} fatbin_entry;

static fatbin_entry entry_for(uint16_t kind, uint32_t arch) {
    fatbin_entry entry = {kind, 0x0101, offsetof(fatbin_entry, payload), sizeof entry.payload, .arch = arch};
    (void)snprintf(entry.payload, sizeof entry.payload, "\n\n.version 8.7\n.target sm_%u\n.entry k() {}", arch);
    return entry;
}

static void a_fatbin_gives_the_newest_ptx_that_fits(void **state) {
    (void)state;
    struct {
        uint32_t magic;
        uint16_t version, header_size;
        uint64_t size;
        fatbin_entry entries[4];
    } fatbin = {0xBA55ED50,
                1,
                16,
                sizeof fatbin.entries,
                {entry_for(2, 75), entry_for(1, 86), entry_for(1, 90), entry_for(1, 80)}};
    const struct {
        const char *card;
        int arch;
    } choices[] = {{"sm_80", 80}, {"sm_86", 86}, {"sm_89", 86}, {"sm_120", 90}};
    CUmodule module;
    for (int i = 0; i < BC_COUNT(choices); i++) {
        CUfunction function;
        int arch;
        bc_rig_open(choices[i].card, NULL);
        assert_cuda(cuModuleLoadData(&module, &fatbin));
        assert_cuda_fails(cuModuleGetFunction(&function, module, "other"), BC_SIM_NOT_FOUND, "no kernel other");
        assert_cuda(cuModuleGetFunction(&function, module, "k"));
        assert_cuda(cuFuncGetAttribute(&arch, 5, function));
        assert_int_equal(arch, choices[i].arch);
        assert_cuda(cuModuleUnload(module));
        assert_cuda_fails(cuFuncGetAttribute(&arch, 5, function), BC_SIM_INVALID_HANDLE, "not in any loaded module");
    }
    fatbin.entries[2].compressed_size = 100;
    assert_cuda_fails(cuModuleLoadData(&module, &fatbin), BC_SIM_INVALID_IMAGE, "--no-compress");
    bc_rig_open("sm_75", NULL);
    assert_cuda_fails(cuModuleLoadData(&module, &fatbin), BC_SIM_NO_BINARY_FOR_GPU, "no PTX for sm_75");
    assert_cuda_fails(cuModuleLoadData(&module, fatbin.entries[1].payload), BC_SIM_NO_BINARY_FOR_GPU, "sm_86");
    fatbin.size -= 8;
    assert_cuda_fails(cuModuleLoadData(&module, &fatbin), BC_SIM_INVALID_IMAGE, "damaged");
    assert_cuda_fails(cuModuleLoadData(&module, "hello"), BC_SIM_INVALID_IMAGE, "neither");
}

static CUfunction load_kernel(const char *ptx) {
    CUmodule module;
    CUfunction function;
    bc_rig_open(NULL, NULL);
    assert_cuda(cuModuleLoadData(&module, ptx));
    assert_cuda(cuModuleGetFunction(&function, module, "k"));
    return function;
}

static void launch_limits_are_enforced(void **state) {
    (void)state;
    CUfunction k = load_kernel(".version 8.7\n.target sm_75\n.entry k() .maxntid 128, 1, 1 {"
                               ".shared .b8 fixed[1024]; st.shared.u8 [fixed], 0; }");
    assert_cuda(cuLaunchKernel(k, 1, 1, 1, 1, 2, 64, 47 * 1024, NULL, NULL, NULL));
    assert_cuda_fails(cuLaunchKernel(k, 0, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL), 1, "the grid (0, 1, 1)");
    assert_cuda_fails(cuLaunchKernel(k, 1, 65536, 1, 32, 1, 1, 0, NULL, NULL, NULL), 1, "the grid (1, 65536, 1)");
    assert_cuda_fails(cuLaunchKernel(k, 1, 1, 1, 129, 1, 1, 0, NULL, NULL, NULL), 1, "1 to 128 threads");
    assert_cuda_fails(cuLaunchKernel(k, 1, 1, 1, 1, 1, 65, 0, NULL, NULL, NULL), 1, "64 along z");
    assert_cuda_fails(cuLaunchKernel(k, 1, 1, 1, 32, 1, 1, 47 * 1024 + 1, NULL, NULL, NULL), 1, "cuFuncSetAttribute");
    assert_cuda_fails(cuFuncSetAttribute(k, 8, 98 * 1024 + 1), 1, "this card leaves it 100352");
    assert_cuda(cuFuncSetAttribute(k, 8, 98 * 1024));
    assert_cuda(cuLaunchKernel(k, 1, 1, 1, 32, 1, 1, 98 * 1024, NULL, NULL, NULL));
    assert_cuda(cuCtxSynchronize());
}

static void kernels_see_their_coordinates_arguments_and_constants(void **state) {
    (void)state;
    CUfunction k =
        load_kernel(".version 8.7\n.target sm_75\n.const .align 4 .u32 by_z[2] = {100, 200};"
                    ".entry k(.param .u8 small, .param .align 8 .b8 record[24]) { .reg .b32 %r<4>; .reg .b64 %d<2>;"
                    "mad.lo.u32 %r0, %ctaid.z, %nctaid.y, %ctaid.y; mad.lo.u32 %r0, %r0, %ntid.z, %tid.z;"
                    "mad.lo.u32 %r0, %r0, %ntid.y, %tid.y; ld.param.u8 %r1, [small];"
                    "mad.wide.u32 %d0, %tid.y, 4, record; ld.param.u32 %r2, [%d0+8]; add.u32 %r1, %r1, %r2;"
                    "mad.wide.u32 %d0, %ctaid.z, 4, by_z; ld.const.u32 %r2, [%d0]; add.u32 %r1, %r1, %r2;"
                    "ld.param.u64 %d1, [record]; mad.wide.u32 %d1, %r0, 4, %d1; st.global.u32 [%d1], %r1; }");
    uint32_t words[2 * 3 * 5 * 4];
    uint8_t small = 7;
    struct {
        CUdeviceptr out;
        uint32_t by_y[4];
    } record = {0, {10, 20, 30, 40}};
    assert_cuda(cuMemAlloc_v2(&record.out, sizeof words));
    assert_cuda(cuLaunchKernel(k, 1, 3, 2, 1, 4, 5, 0, NULL, (void *[]){&small, &record}, NULL));
    small = 0; /* the launch has its own copy */
    assert_cuda(cuMemcpyDtoH_v2(words, record.out, sizeof words));
    for (int i = 0; i < BC_COUNT(words); i++)
        assert_int_equal(words[i], 7 + record.by_y[i % 4] + (i < 60 ? 100 : 200));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_environment_chooses_the_card),
        cmocka_unit_test(memory_is_finite_and_starts_as_poison),
        cmocka_unit_test(a_context_is_current_on_one_thread),
        cmocka_unit_test(a_fatbin_gives_the_newest_ptx_that_fits),
        cmocka_unit_test(launch_limits_are_enforced),
        cmocka_unit_test(kernels_see_their_coordinates_arguments_and_constants),
    };
    return cmocka_run_group_tests(tests, NULL, bc_rig_close);
}
