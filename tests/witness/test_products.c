/* NVIDIA's convolutions and matrix products against plain loops. */
#include "base/portable.h"
#include "base/random.h"
#include "support/formats.h"
#include "witness/atoms.h"
#include "witness/device.h"

#include <math.h>

/* A pass is named after the tensor that it computes from the other two. */
typedef enum { OUTPUT, INPUT, WEIGHTS, TENSORS } tensor;

typedef struct {
    const char *name, *module, *kernel;
    int arch;
    tensor computes;
    bc_format a, b, result;
    const bc_problem *shapes; /* up to one with no images */
} trial;

/* Images, height, width, channels; filters, size, padding, stride, dilation. CUTLASS takes channels and filters in
 * multiples of 16 bytes; all else is ragged, and each side of the product passes a tile in some pass. */
#define SHAPE(...)                                                                                                     \
    { __VA_ARGS__, .out_height = 0 }
static const bc_problem unit_strides[] = {
    SHAPE(3, 7, 9, 24, 40, 3, 1, 1, 1), SHAPE(1, 6, 5, 136, 136, 2, 0, 1, 2), {0}};
static const bc_problem strides[] = {SHAPE(3, 15, 12, 24, 40, 3, 1, 2, 1), SHAPE(1, 7, 8, 136, 136, 2, 1, 3, 1), {0}};
static const bc_problem ragged_matrices[] = {SHAPE(136, 1, 1, 168, 152, 1, 0, 1, 1), {0}};
static const bc_problem whole_tiles[] = {SHAPE(32, 1, 1, 64, 96, 1, 0, 1, 1), {0}};

/* clang-format off */
#define TRIAL(module, arch, kernel, computes, a, b, result, shapes) \
    {module " sm_" #arch " " kernel " " #shapes, module, kernel, arch, computes, BC_FORMAT_##a, BC_FORMAT_##b, \
     BC_FORMAT_##result, shapes},

#define CUTLASS(module, arch, element, output) \
    TRIAL(module, arch, "forward",               OUTPUT,  element, element, output, unit_strides) \
    TRIAL(module, arch, "forward",               OUTPUT,  element, element, output, strides) \
    TRIAL(module, arch, "data_gradient",         INPUT,   element, element, output, unit_strides) \
    TRIAL(module, arch, "strided_data_gradient", INPUT,   element, element, output, strides) \
    TRIAL(module, arch, "weight_gradient",       WEIGHTS, element, element, output, unit_strides) \
    TRIAL(module, arch, "weight_gradient",       WEIGHTS, element, element, output, strides) \
    TRIAL(module, arch, "gemm_row_col",          OUTPUT,  element, element, F32,    ragged_matrices) \
    TRIAL(module, arch, "gemm_col_row",          WEIGHTS, element, element, F32,    ragged_matrices)

#define WMMA(arch, name, element, sum) \
    TRIAL("wmma", arch, name "_row_col", OUTPUT,  element, element, sum, whole_tiles) \
    TRIAL("wmma", arch, name "_col_row", WEIGHTS, element, element, sum, whole_tiles)

#define WMMA_SHAPES(arch, name, element, sum) \
    WMMA(arch, "m16n16k16_" name, element, sum) \
    WMMA(arch, "m32n8k16_" name,  element, sum) \
    WMMA(arch, "m8n32k16_" name,  element, sum)

#define ATOM(arch, name, a, b, sum) TRIAL("cute", arch, #name "_atom", OUTPUT, a, b, sum, whole_tiles)

static const trial trials[] = {
    CUTLASS("cutlass-tf32", 80, TF32, F32)
    CUTLASS("cutlass-fp16", 80, F16, F16)
    CUTLASS("cutlass-bf16", 80, BF16, BF16)
    CUTLASS("cutlass-fp16", 75, F16, F16)
    WMMA_SHAPES(75, "f16_f32", F16, F32)
    WMMA_SHAPES(75, "f16_f16", F16, F16)
    WMMA_SHAPES(75, "s8", S8, S32)
    WMMA_SHAPES(75, "u8", U8, S32)
    WMMA_SHAPES(80, "f16_f32", F16, F32)
    WMMA_SHAPES(80, "bf16", BF16, F32)
    WMMA(80, "m16n16k8_tf32", TF32, F32)
    WMMA(80, "m8n8k4_f64", F64, F64)
    BC_MMA_ATOMS_75(ATOM)
    BC_MMA_ATOMS_80(ATOM)
    BC_MMA_ATOMS_89(ATOM)
    BC_MMA_ATOMS_90(ATOM)
};
/* clang-format on */

typedef struct {
    size_t count;
    double *values;
} array;

static array zeros(int count) {
    return (array){(size_t)count, bc_witness_allocate((size_t)count * sizeof(double))};
}

/* Whole numbers are small enough for every format to hold them, and the sums too; integers span their range. */
static uint64_t upload_random(array numbers, bc_format format, bool whole, uint64_t seed) {
    bc_random_key key = bc_random_seed(seed, BC_RANDOM_DATA);
    void *bytes = bc_witness_allocate(numbers.count * bc_format_bytes(format));
    for (size_t i = 0; i < numbers.count; i++) {
        double unit = bc_random_uniform(key, (uint32_t)i), value = whole ? floor(7 * unit) - 3 : 2 * unit - 1;
        if (!bc_format_fraction_bits(format))
            value = floor(256 * unit) - (format == BC_FORMAT_S8 ? 128 : 0);
        numbers.values[i] = bc_format_round(format, value);
        bc_format_put(format, bytes, i, numbers.values[i]);
    }
    return bc_witness_upload(bytes, numbers.count * bc_format_bytes(format));
}

typedef struct {
    array tensors[TENSORS];
    tensor a, b, result;
    array magnitudes, terms; /* of each of the result's sums */
} reference;

static void add_tap(reference *r, const bc_problem *p, int output_pixel, int input_pixel, int tap) {
    for (int f = 0; f < p->filters; f++) {
        for (int c = 0; c < p->channels; c++) {
            const int at[TENSORS] = {output_pixel * p->filters + f, input_pixel * p->channels + c,
                                     (f * p->size * p->size + tap) * p->channels + c};
            double product = r->tensors[r->a].values[at[r->a]] * r->tensors[r->b].values[at[r->b]];
            r->tensors[r->result].values[at[r->result]] += product;
            r->magnitudes.values[at[r->result]] += fabs(product);
            r->terms.values[at[r->result]]++;
        }
    }
}

static void convolve(reference *r, const bc_problem *p) {
    for (int pixel = 0; pixel < p->images * p->out_height * p->out_width; pixel++) {
        for (int tap = 0; tap < p->size * p->size; tap++) {
            int image = pixel / p->out_width / p->out_height;
            int y = pixel / p->out_width % p->out_height * p->stride + tap / p->size * p->dilation - p->padding;
            int x = pixel % p->out_width * p->stride + tap % p->size * p->dilation - p->padding;
            if (y >= 0 && y < p->height && x >= 0 && x < p->width)
                add_tap(r, p, pixel, (image * p->height + y) * p->width + x, tap);
        }
    }
}

/* The bits after the point that the instruction keeps in its sums. CUTLASS sums in f32 whatever it stores. */
static int sum_bits(const trial *t) {
    if (t->a == BC_FORMAT_E4M3 || t->a == BC_FORMAT_E5M2)
        return 13;
    return bc_format_fraction_bits(t->shapes == whole_tiles ? t->result : BC_FORMAT_F32);
}

/* Products are exact, but in f64. Each is cut as it is added, and then the sum may be: two losses a term, each below
 * one unit in the last place of a number no larger than the sum of the magnitudes. Storing rounds once more, to
 * nearest. */
static double error_bound(const trial *t, double sum, double magnitude, double terms) {
    double summing = ldexp(2 * terms * magnitude, -sum_bits(t));
    return summing + ldexp(fabs(sum) + summing, -1 - bc_format_fraction_bits(t->result));
}

static int output_side(const bc_problem *p, int side) {
    return (side + 2 * p->padding - p->dilation * (p->size - 1) - 1) / p->stride + 1;
}

static void check_problem(const trial *t, bc_problem p, bool whole) {
    p.out_height = output_side(&p, p.height);
    p.out_width = output_side(&p, p.width);
    reference r = {.tensors = {zeros(p.images * p.out_height * p.out_width * p.filters),
                               zeros(p.images * p.height * p.width * p.channels),
                               zeros(p.filters * p.size * p.size * p.channels)},
                   .a = t->computes == OUTPUT ? INPUT : OUTPUT,
                   .b = t->computes == WEIGHTS ? INPUT : WEIGHTS,
                   .result = t->computes};
    array sums = r.tensors[r.result];
    r.magnitudes = zeros((int)sums.count);
    r.terms = zeros((int)sums.count);
    p.a = upload_random(r.tensors[r.a], t->a, whole, 1);
    p.b = upload_random(r.tensors[r.b], t->b, whole, 2);
    p.result = bc_witness_upload(NULL, sums.count * bc_format_bytes(t->result));
    convolve(&r, &p);
    bc_witness_solve(t->kernel, p);

    const void *result = bc_witness_download(p.result, sums.count * bc_format_bytes(t->result));
    for (size_t i = 0; i < sums.count; i++) {
        double got = bc_format_get(t->result, result, i), sum = sums.values[i];
        if (whole)
            assert_near(got, bc_format_round(t->result, sum), 0);
        else
            assert_near(got, sum, error_bound(t, sum, r.magnitudes.values[i], r.terms.values[i]));
    }
}

static void agrees_with_plain_loops(void **state) {
    const trial *t = *state;
    bc_witness_load(t->module, t->arch);
    for (const bc_problem *shape = t->shapes; shape->images; shape++)
        check_problem(t, *shape, true);
    if (bc_format_fraction_bits(t->a))
        check_problem(t, t->shapes[0], false);
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[BC_COUNT(trials)];
    for (int i = 0; i < BC_COUNT(trials); i++)
        tests[i] =
            (struct CMUnitTest){trials[i].name, agrees_with_plain_loops, NULL, bc_witness_end_test, (void *)&trials[i]};
    return bc_witness_start(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : 2;
}
