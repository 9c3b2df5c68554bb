/* What the environment decides: the cards, failures on request, the checks and the log of counters. */
#include "scene.h"

#include "base/file.h"
#include "base/system.h"
#include "base/text.h"

static int clear_settings(void **state) {
    static const char *const names[] = {"BARECUDA_SIM_ARCH",   "BARECUDA_SIM_DEVICES", "BARECUDA_SIM_MEMORY",
                                        "BARECUDA_SIM_FAULT",  "BARECUDA_SIM_CHECKS",  "BARECUDA_SIM_COUNTERS",
                                        "CUDA_VISIBLE_DEVICES"};
    for (int i = 0; i < BC_COUNT(names); i++)
        bc_set_environment(names[i], NULL);
    cuSimSetQuiet(true);
    return bc_rig_close(state) || cuInit(0);
}

static CUresult start_with(const char *name, const char *value) {
    assert_true(bc_set_environment(name, value));
    return cuInit(0);
}

/* The architectures of the visible cards: "86 75 ". */
static void assert_visible(const char *wanted) {
    bc_buffer text = {0};
    int count = 0, major, minor;
    assert_cuda(cuDeviceGetCount(&count));
    for (int device = 0; device < count; device++) {
        assert_cuda(cuDeviceComputeCapability(&major, &minor, device));
        bc_buffer_format(&text, "%d%d ", major, minor);
    }
    assert_string_equal(text.data, wanted);
    bc_buffer_free(&text);
}

static void cards_are_counted_or_listed(void **state) {
    (void)state;
    bc_set_environment("BARECUDA_SIM_ARCH", "sm_90");
    assert_cuda(start_with("BARECUDA_SIM_DEVICES", "3"));
    assert_visible("90 90 90 ");
    assert_cuda(start_with("BARECUDA_SIM_DEVICES", "sm_86, sm_75"));
    assert_visible("86 75 ");
    assert_cuda_fails(start_with("BARECUDA_SIM_DEVICES", "0"), BC_SIM_NO_DEVICE, "BARECUDA_SIM_DEVICES");
    const char *bad[] = {"17", "-1", "two", "sm_86,", "sm_86,sm_61", "2,3"};
    for (int i = 0; i < BC_COUNT(bad); i++)
        assert_cuda_fails(start_with("BARECUDA_SIM_DEVICES", bad[i]), BC_SIM_INVALID_VALUE, "BARECUDA_SIM_DEVICES");
}

static void cuda_visible_devices_picks_and_orders_them(void **state) {
    (void)state;
    static const struct {
        const char *setting, *visible;
    } cases[] = {
        {"2,0", "90 75 "}, {"1", "86 "}, {"0,2,-1,1", "75 90 "}, {"1,7,0", "86 "}, {"2,GPU-ba2ec001", "90 86 "},
        {"", NULL},        {"-1", NULL}, {"3,0", NULL},          {"none", NULL},   {"GPU-ba2e", NULL}};
    bc_set_environment("BARECUDA_SIM_DEVICES", "sm_75,sm_86,sm_90");
    for (int i = 0; i < BC_COUNT(cases); i++) {
        assert_int_equal(start_with("CUDA_VISIBLE_DEVICES", cases[i].setting), cases[i].visible ? 0 : BC_SIM_NO_DEVICE);
        if (cases[i].visible)
            assert_visible(cases[i].visible);
    }
    assert_cuda_fails(start_with("CUDA_VISIBLE_DEVICES", "1,1"), BC_SIM_INVALID_DEVICE, "twice");
}

static size_t free_bytes(void) {
    size_t left = 0, total;
    assert_cuda(cuMemGetInfo_v2(&left, &total));
    return left;
}

static void each_card_has_its_own_memory(void **state) {
    bc_set_environment("BARECUDA_SIM_DEVICES", "2");
    bc_set_environment("BARECUDA_SIM_MEMORY", "1M");
    set_scene(state);
    CUcontext primary, same_card, other_card;
    CUdeviceptr remote;
    CUfunction remote_triple;
    size_t left = free_bytes();
    assert_cuda(cuCtxGetCurrent(&primary));
    assert_cuda(cuCtxCreate_v4(&same_card, NULL, 0, 0));
    assert_int_equal(free_bytes(), left);
    assert_cuda(cuCtxCreate_v4(&other_card, NULL, 0, 1));
    assert_int_equal(free_bytes(), 1 << 20);
    assert_cuda(cuMemAlloc_v2(&remote, 4));
    assert_cuda(bc_rig_load("ld.u32 %r0, [%data]; mul.lo.u32 %r0, %r0, 3; st.u32 [%data], %r0;", &remote_triple));

    assert_cuda(launch(first));
    order(first, NULL);
    assert_cuda(cuMemcpyPeerAsync(remote, other_card, word, primary, 4, NULL));
    assert_cuda(launch_on(NULL, remote_triple, remote));
    assert_cuda(cuMemcpyDtoH_v2(pinned, remote, 4));
    assert_int_equal(*pinned, 9);

    assert_cuda_fails(launch(NULL), BC_SIM_INVALID_HANDLE, "one context");
    assert_cuda(launch_on(NULL, remote_triple, word));
    assert_int_equal(cuCtxSynchronize(), BC_SIM_ILLEGAL_ADDRESS);
    assert_cuda(cuCtxDestroy_v2(other_card));
    assert_cuda(cuCtxDestroy_v2(same_card));
    assert_int_equal(read_on(first), 3);
}

static void a_chosen_call_fails(void **state) {
    (void)state;
    CUdeviceptr address;
    bc_set_environment("BARECUDA_SIM_FAULT", "cuMemAlloc:3:2,cuMemAlloc_v2:5:999, cuCtxSynchronize:2:700");
    bc_rig_open(NULL, NULL);
    static const CUresult results[] = {0, 0, 2, 0, 999, 0};
    for (int i = 0; i < BC_COUNT(results); i++)
        assert_int_equal(cuMemAlloc_v2(&address, 4), results[i]);
    assert_cuda(cuMemAllocManaged(&address, 4, 1)); /* another function, though its name starts alike */
    assert_cuda(cuCtxSynchronize());
    assert_cuda_fails(cuCtxSynchronize(), BC_SIM_ILLEGAL_ADDRESS, "BARECUDA_SIM_FAULT made call 2 of cuCtxSynchronize");
    assert_int_equal(cuMemAlloc_v2(&address, 4), BC_SIM_ILLEGAL_ADDRESS);
}

static void even_the_start_can_fail(void **state) {
    (void)state;
    assert_int_equal(start_with("BARECUDA_SIM_FAULT", "cuInit:1:803"), BC_SIM_SYSTEM_DRIVER_MISMATCH);
    assert_cuda(cuInit(0));
}

static void bad_settings_are_refused(void **state) {
    const char *bad[] = {"cuMemAlloc",     "cuMemAlloc:3",     "cuMemAlloc:0:2", "cuMemAlloc:1:0",
                         "cuMemAlloc:x:2", "cuMemAlloc:1:2:3", "cuMemAlloc:1:2,"};
    for (int i = 0; i < BC_COUNT(bad); i++)
        assert_cuda_fails(start_with("BARECUDA_SIM_FAULT", bad[i]), BC_SIM_INVALID_VALUE, "FUNCTION:CALL:CODE");
    assert_cuda_fails(start_with("BARECUDA_SIM_FAULT", "cuMemAloc:1:2"), BC_SIM_INVALID_VALUE, "no function");
    assert_cuda(clear_settings(state));
    assert_cuda_fails(start_with("BARECUDA_SIM_COUNTERS", "jsonl"), BC_SIM_INVALID_VALUE, "json:FILE");
    assert_cuda_fails(start_with("BARECUDA_SIM_CHECKS", "none"), BC_SIM_INVALID_VALUE, "all or fast");
}

static void count_launch(void *total, const bc_sim_launch_record *record) {
    assert_string_equal(record->kernel, "probe");
    *(uint64_t *)total += record->counters.blocks;
}

static void every_launch_is_reported(void **state) {
    char setting[512];
    (void)snprintf(setting, sizeof setting, "json:%s", bc_scratch_path("counters.json"));
    bc_set_environment("BARECUDA_SIM_COUNTERS", setting);
    set_scene(state);
    uint64_t blocks = 0;
    CUgraph graph;
    CUgraphExec executable;
    bc_sim_counters last;
    cuSimOnLaunch(count_launch, &blocks);
    assert_cuda(cuStreamBeginCapture_v2(first, GLOBAL_MODE));
    assert_cuda(launch(first));
    assert_cuda(launch(first));
    assert_cuda(cuStreamEndCapture(first, &graph));
    assert_cuda(cuGraphInstantiateWithFlags(&executable, graph, 0));
    assert_cuda(launch(first));
    assert_cuda(cuGraphLaunch(executable, first));
    assert_int_equal(read_on(first), 27);
    cuSimOnLaunch(NULL, NULL);
    assert_int_equal(blocks, 3);
    assert_cuda(cuSimLastCounters(&last, sizeof last));
    assert_int_equal(last.global_store_bytes, 4);

    bc_mapping file;
    bc_buffer log = {0};
    bc_error err;
    assert_ok(bc_file_map(bc_scratch_path("counters.json"), &file, &err), &err);
    bc_buffer_append(&log, file.bytes, file.size);
    assert_true(bc_matches("{\"kernel\": \"probe\", \"grid\": [1, 1, 1], *\"global_store_bytes\": 4, *}\n{*}\n{*}\n",
                           log.data));
    bc_buffer_free(&log);
    bc_file_unmap(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(cards_are_counted_or_listed, clear_settings),
        cmocka_unit_test_setup(cuda_visible_devices_picks_and_orders_them, clear_settings),
        cmocka_unit_test_setup(each_card_has_its_own_memory, clear_settings),
        cmocka_unit_test_setup(a_chosen_call_fails, clear_settings),
        cmocka_unit_test_setup(even_the_start_can_fail, clear_settings),
        cmocka_unit_test_setup(bad_settings_are_refused, clear_settings),
        cmocka_unit_test_setup(every_launch_is_reported, clear_settings),
    };
    return cmocka_run_group_tests(tests, NULL, bc_rig_close);
}
