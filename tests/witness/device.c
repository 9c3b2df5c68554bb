#include "witness/device.h"

#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "gpu/driver.h"

#include <stdio.h>
#include <string.h>

enum { PTX_TOO_NEW = 222 };

static bool simulated;
static int ordinal;
static const char *folder;

static bc_driver driver;
static bc_error error, *const err = &error;
static bc_pool pool;
static int device;
static bc_cu_context *context;
static bc_cu_module *loaded;

#define CALL(function, ...) assert_ok(BC_CU(&driver, function, __VA_ARGS__), err)

bool bc_witness_start(int argc, char **argv) {
    simulated = argc == 3 && strcmp(argv[1], "sim") == 0;
    bool on_card = argc == 3 && (strcmp(argv[1], "cuda") == 0 || bc_parse_numbered(argv[1], "cuda:", 1023, &ordinal));
    if (!simulated && !on_card)
        fprintf(stderr, "usage: %s sim|cuda[:N] PTX_FOLDER\n", argv[0]);
    folder = argv[argc - 1];
    return simulated || on_card;
}

static void skip_because(const char *reason) {
    print_message("%s\n", reason);
    skip();
}

static void open_driver(int arch) {
    bool no_card = false;
    assert_true(bc_set_environment("BARECUDA_SIM_CHECKS", NULL));
    bc_status status =
        simulated ? bc_driver_open_simulator(&driver, arch, err) : bc_driver_open(&driver, &no_card, err);
    if (no_card)
        skip_because("there is no card");
    assert_ok(status, err);
}

static const char *read_text(const char *path) {
    bc_mapping file;
    assert_ok(bc_file_map(path, &file, err), err);
    char *text = memcpy(bc_witness_allocate(file.size + 1), file.bytes, file.size);
    bc_file_unmap(&file);
    return text;
}

void bc_witness_load(const char *module, int arch) {
    const char *path = bc_pool_format(&pool, "%s/%s-%d.ptx", folder, module, arch);
    if (!bc_path_exists(path))
        skip_because("not built: these kernels need nvcc, and most need CUTLASS; scripts/test fetches both");
    open_driver(arch);
    int major, minor;
    CALL(cuDeviceGet, &device, ordinal);
    CALL(cuDeviceGetAttribute, &major, BC_CU_ATTRIBUTE_MAJOR, device);
    CALL(cuDeviceGetAttribute, &minor, BC_CU_ATTRIBUTE_MINOR, device);
    if (10 * major + minor < arch)
        skip_because("the card is too old for these kernels");
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);

    int result = driver.cuModuleLoadData(&loaded, read_text(path));
    if (result == PTX_TOO_NEW && !simulated)
        skip_because("the driver is too old to compile this nvcc's PTX");
    assert_ok(bc_driver_check(&driver, result, "cuModuleLoadData", err), err);
}

void *bc_witness_allocate(size_t size) {
    void *bytes = bc_pool_alloc(&pool, size, 1);
    assert_non_null(bytes);
    return bytes;
}

uint64_t bc_witness_upload(const void *bytes, size_t size) {
    uint64_t address;
    CALL(cuMemAlloc, &address, size);
    if (bytes) {
        CALL(cuMemcpyHtoDAsync, address, bytes, size, NULL);
        CALL(cuStreamSynchronize, NULL);
    }
    return address;
}

void *bc_witness_download(uint64_t address, size_t size) {
    void *bytes = bc_witness_allocate(size);
    CALL(cuMemcpyDtoHAsync, bytes, address, size, NULL);
    CALL(cuStreamSynchronize, NULL);
    return bytes;
}

static void launch(const char *kernel, const bc_plan *plan, void **arguments) {
    bc_cu_function *function;
    CALL(cuModuleGetFunction, &function, loaded, kernel);
    CALL(cuLaunchKernel, function, plan->grid[0], plan->grid[1], plan->grid[2], plan->threads, 1, 1, plan->shared_bytes,
         NULL, arguments, NULL);
    CALL(cuStreamSynchronize, NULL);
}

void bc_witness_launch(const char *kernel, const bc_plan *plan) {
    launch(kernel, plan, (void *[]){(void *)plan->parameters});
}

void bc_witness_solve(const char *kernel, bc_problem problem) {
    const bc_plan one_thread = {.grid = {1, 1, 1}, .threads = 1};
    uint64_t plan = bc_witness_upload(&one_thread, sizeof one_thread);
    launch(bc_pool_format(&pool, "plan_%s", kernel), &one_thread, (void *[]){&problem, &plan});
    bc_witness_launch(kernel, bc_witness_download(plan, sizeof(bc_plan)));
}

int bc_witness_end_test(void **state) {
    (void)state;
    int result = context ? driver.cuDevicePrimaryCtxRelease(device) : BC_CU_SUCCESS;
    context = NULL;
    bc_pool_free(&pool);
    return result;
}
