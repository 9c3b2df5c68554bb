/* CUB's block algorithms against plain loops, and the matrix copies against CuTe's layouts. */
#include "base/portable.h"
#include "base/random.h"
#include "support/formats.h"
#include "witness/atoms.h"
#include "witness/cub_shape.h"
#include "witness/device.h"

#include <stdlib.h>

enum { BLOCKS = 3, PER_BLOCK = BC_CUB_THREADS * BC_CUB_ITEMS, COUNT = BLOCKS * PER_BLOCK };

static void reduce(double *numbers) {
    for (int i = 1; i < PER_BLOCK; i++)
        numbers[0] += numbers[i];
}

static void inclusive_scan(double *numbers) {
    for (int i = 1; i < PER_BLOCK; i++)
        numbers[i] += numbers[i - 1];
}

static void exclusive_scan(double *numbers) {
    inclusive_scan(numbers);
    for (int i = PER_BLOCK - 1; i >= 0; i--)
        numbers[i] = i ? numbers[i - 1] : 0;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int descending(const void *left, const void *right) {
    return -ascending(left, right);
}

static void sort(double *numbers) {
    qsort(numbers, PER_BLOCK, sizeof *numbers, ascending);
}

static void sort_descending(double *numbers) {
    qsort(numbers, PER_BLOCK, sizeof *numbers, descending);
}

typedef struct {
    const char *kernel;
    int arch;
    bc_format format;
    void (*expect)(double *numbers);
    double unit; /* the numbers are up to 2^15 of these, so that the sums are exact */
} algorithm;

static void algorithm_agrees(void **state) {
    const algorithm *a = *state;
    bc_witness_load("cub", a->arch);
    size_t size = COUNT * bc_format_bytes(a->format);
    double numbers[COUNT];
    void *bytes = bc_witness_allocate(size);
    for (size_t i = 0; i < COUNT; i++) {
        numbers[i] = a->unit * ((double)(bc_scramble((uint32_t)i) % 65535) - 32767);
        bc_format_put(a->format, bytes, i, numbers[i]);
    }
    bc_plan plan = {{bc_witness_upload(bytes, size)}, {BLOCKS, 1, 1}, BC_CUB_THREADS, 0};
    bc_witness_launch(a->kernel, &plan);
    bytes = bc_witness_download(plan.parameters[0], size);
    for (size_t block = 0; block < BLOCKS; block++)
        a->expect(numbers + block * PER_BLOCK);
    for (size_t i = 0; i < COUNT; i++)
        assert_near(bc_format_get(a->format, bytes, i), numbers[i], 0);
}

typedef struct {
    const char *kernel;
    int arch, matrices;
} matrix_copy;

static void copy_agrees(void **state) {
    const matrix_copy *copy = *state;
    bc_witness_load("cute", copy->arch);
    size_t count = 64 * (size_t)copy->matrices, size = count * sizeof(uint16_t);
    bc_plan plan = {{bc_witness_upload(NULL, size)}, {1, 1, 1}, 32, 0};
    bc_witness_launch(copy->kernel, &plan);
    const uint16_t *numbers = bc_witness_download(plan.parameters[0], size);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(numbers[i], i);
}

/* clang-format off */
#define CUB(arch, kernel, format, expect, unit) \
    {"cub sm_" #arch " " #kernel, algorithm_agrees, NULL, bc_witness_end_test, \
     &(algorithm){#kernel, arch, BC_FORMAT_##format, expect, unit}},

#define CUB_ALGORITHMS(arch) \
    CUB(arch, reduce_s32_by_warps,             S32, reduce,          1) \
    CUB(arch, reduce_f32_by_warps,             F32, reduce,          0.125) \
    CUB(arch, reduce_f64_by_raking,            F64, reduce,          1000000.125) \
    CUB(arch, reduce_s32_by_commuting,         S32, reduce,          1) \
    CUB(arch, inclusive_scan_s32_by_warps,     S32, inclusive_scan,  1) \
    CUB(arch, inclusive_scan_f64_by_memoizing, F64, inclusive_scan,  1000000.125) \
    CUB(arch, exclusive_scan_f32_by_raking,    F32, exclusive_scan,  0.125) \
    CUB(arch, sort_s32,                        S32, sort,            65521) \
    CUB(arch, sort_f64,                        F64, sort,            0.1) \
    CUB(arch, sort_f32_descending,             F32, sort_descending, 0.375)

#define COPY(arch, name, matrices) \
    {"cute " #name, copy_agrees, NULL, bc_witness_end_test, &(matrix_copy){#name "_atom", arch, matrices}},

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CUB_ALGORITHMS(75)
        CUB_ALGORITHMS(80)
        BC_COPY_ATOMS_75(COPY)
        BC_COPY_ATOMS_90(COPY)
    };
    return bc_witness_start(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : 2;
}
/* clang-format on */
