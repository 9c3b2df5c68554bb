/* What the CPU back end promises apart from its ops' values: its choice of instructions, and the float mode. */
#include <float.h>

#include "base/processor.h"
#include "base/system.h"
#include "cpu/cpu.h"
#include "graph/passes.h"
#include "ops/ops.h"
#include "support/testing.h"

static void expect_choice(const char *setting, int threads, bool supported, const char *description) {
    bc_error err;
    bc_backend *backend = NULL;
    assert_true(bc_set_environment("BARECUDA_CPU", setting));
    if (!supported) {
        assert_fails(bc_cpu_open(threads, &backend, &err), &err, BC_ERR_DEVICE, "lacks those instructions");
        return;
    }
    assert_ok(bc_cpu_open(threads, &backend, &err), &err);
    assert_string_equal(backend->id, "cpu");
    assert_contains(backend->description, description);
    backend->close(backend);
}

static void test_widest_instructions_unless_told_otherwise(void **state) {
    (void)state;
    expect_choice(NULL, 1, true, bc_processor_has_avx512() ? "AVX-512" : bc_processor_has_avx2() ? "AVX2" : "portable");
    expect_choice("avx512", 2, bc_processor_has_avx512(), ", 2 threads, AVX-512");
    expect_choice("avx2", 3, bc_processor_has_avx2(), ", 3 threads, AVX2");
    expect_choice("portable", 1, true, ", 1 thread, portable C");
}

static void test_unknown_instructions_are_an_error(void **state) {
    (void)state;
    bc_error err;
    bc_backend *backend = NULL;
    assert_true(bc_set_environment("BARECUDA_CPU", "sse9"));
    assert_fails(bc_cpu_open(1, &backend, &err), &err, BC_ERR_INPUT, "'sse9'; use avx512, avx2 or portable");
    assert_null(backend);
}

static void test_denormals_are_flushed_only_during_a_run(void **state) {
    (void)state;
    enum { COUNT = 1024 }; /* enough for both workers */
    static _Alignas(BC_ALIGNMENT) float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = y[i] = FLT_MIN;
    bc_error err;
    bc_backend *backend = NULL;
    bc_program program;
    void *executable = NULL;
    const bc_address regions[BC_REGION_COUNT] = {[BC_IN_BATCH] = (uintptr_t)x, [BC_IN_ARENA] = (uintptr_t)y};
    assert_true(bc_set_environment("BARECUDA_CPU", NULL));
    assert_ok(bc_cpu_open(2, &backend, &err), &err);
    assert_ok(bc_program_init(&program, 1, &err), &err);
    bc_emit_rescale(&program, (bc_rescale){0.5f, 0}, bc_persistent(&program, BC_IN_BATCH, 0, BC_F32, COUNT));
    assert_ok(bc_compile(&program, backend, regions, &executable, &err), &err);
    assert_ok(backend->run(backend, executable, &err), &err);

    static const float zeros[COUNT];
    assert_memory_equal(y, zeros, sizeof y);
    volatile float smallest_normal = FLT_MIN;
    assert_true(smallest_normal * 0.5f > 0);
    backend->discard(backend, executable);
    backend->close(backend);
    bc_program_free(&program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_widest_instructions_unless_told_otherwise),
        cmocka_unit_test(test_unknown_instructions_are_an_error),
        cmocka_unit_test(test_denormals_are_flushed_only_during_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
