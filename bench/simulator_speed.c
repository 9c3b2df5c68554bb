/* The program behind bench/simulator-speed. Its one argument is the simulator's library. */
#include "base/random.h"
#include "base/system.h"
#include "gpu/gpu.h"
#include "graph/passes.h"
#include "ops/ops.h"
#include "sim/driver/extras.h"

#include <math.h>
#include <time.h>

/* A layer from the second stage of ResNet-18. This batch gets the largest tile, in which the costly mma is commonest.
 */
enum { IMAGES = 14, SIDE = 28, CHANNELS = 128, SIZE = 3 };
enum { ACTIVATIONS = IMAGES * SIDE * SIDE * CHANNELS, WEIGHTS = CHANNELS * SIZE * SIZE * CHANNELS };
static const bc_conv layer = {{IMAGES, SIDE, SIDE, CHANNELS, SIDE, SIDE, SIZE, SIZE, 1, 1, 1, 1, 1, 1}, CHANNELS, 1};

enum { PASSES = 3, REPEATS = 3 };

typedef struct {
    double instructions, tensor_instructions, seconds;
    char kernel[64]; /* the first; another may add up its parts */
} measurement;

static void count_launch(void *user, const bc_sim_launch_record *launch) {
    measurement *total = user;
    if (!total->kernel[0])
        (void)snprintf(total->kernel, sizeof total->kernel, "%s", launch->kernel);
    total->instructions += (double)launch->counters.warp_instructions;
    total->tensor_instructions += (double)launch->counters.tensor_instructions;
}

static measurement counted;

static bc_status listen_to(const char *path, bc_error *err) {
    bc_library *library;
    BC_TRY(bc_library_open(path, &library, err));
    bc_function on_launch = bc_library_function(library, "cuSimOnLaunch");
    if (!on_launch)
        return bc_fail(err, BC_ERR_INPUT, "%s is not the simulator", path);
    ((void (*)(bc_sim_launch_listener *, void *))on_launch)(count_launch, &counted);
    return bc_set_environment("BARECUDA_SIM_LIBRARY", path) ? BC_OK : bc_fail_memory(err);
}

/* Random signs and fractions, with magnitudes from 2^-8 up to 1. */
static void fill(const bc_tensor *tensor, void *bytes) {
    for (int64_t i = 0; i < tensor->count; i++) {
        uint32_t bits = bc_scramble((uint32_t)i + 1);
        if (tensor->type == BC_F32)
            ((uint32_t *)bytes)[i] = (bits & 0x83FFFFFF) + (119 << 23);
        else
            ((uint16_t *)bytes)[i] = (uint16_t)((bits & 0x9FFF) + (7 << 10));
    }
}

static bc_status place_tensors(bc_program *program, bc_backend *backend, bc_error *err) {
    for (bc_tensor *tensor = program->tensors; tensor < program->tensors + program->tensor_count; tensor++) {
        BC_TRY(backend->allocate(backend, bc_tensor_bytes(tensor), &tensor->address, err));
        if (tensor->region == BC_IN_ARENA)
            continue;
        void *bytes = bc_alloc((size_t)bc_tensor_bytes(tensor), 1);
        if (!bytes)
            return bc_fail_memory(err);
        fill(tensor, bytes);
        bc_status status = backend->write(backend, tensor->address, bytes, bc_tensor_bytes(tensor), err);
        bc_free(bytes);
        BC_TRY(status);
    }
    return BC_OK;
}

static void emit_passes(bc_program *program, bc_dtype type) {
    bc_tensor *x = bc_persistent(program, BC_IN_BATCH, 0, type, ACTIVATIONS);
    bc_tensor *weights = bc_persistent(program, BC_IN_WEIGHTS, 0, type, WEIGHTS);
    weights->gradient = bc_temporary(program, BC_F32, WEIGHTS);
    x->needs_gradient = weights->needs_gradient = true;
    bc_emit_conv(program, layer, x, weights, NULL)->gradient =
        bc_persistent(program, BC_IN_BATCH, 0, type, ACTIVATIONS);
    bc_differentiate(program);
}

/* The best of a few runs, in processor time: the simulator's one thread is all that works. */
static bc_status time_op(bc_backend *backend, const bc_op *op, measurement *best, bc_error *err) {
    void *executable;
    BC_TRY(backend->compile(backend, op, 1, &executable, err));
    bc_status status = BC_OK;
    best->seconds = INFINITY;
    for (int i = 0; i < REPEATS && status == BC_OK; i++) {
        uint32_t word;
        counted = (measurement){0};
        clock_t start = clock();
        status = backend->run(backend, executable, err);
        if (status == BC_OK)
            status = backend->read(backend, &word, op->out[0]->address, sizeof word, err);
        counted.seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
        if (counted.seconds < best->seconds)
            *best = counted;
    }
    backend->discard(backend, executable);
    return status;
}

static bc_status time_passes(bc_program *program, bc_backend *backend, bc_dtype type, measurement *passes,
                             bc_error *err) {
    int launches;
    BC_TRY(bc_program_init(program, 2 * PASSES, err));
    emit_passes(program, type);
    BC_TRY(bc_bind(program, backend, &launches, err));
    BC_TRY(place_tensors(program, backend, err));
    for (int i = 0; i < PASSES; i++)
        BC_TRY(time_op(backend, &program->ops[i], &passes[i], err));
    return BC_OK;
}

static bc_status measure(bc_dtype type, const char *checks, measurement *passes, bc_error *err) {
    const bc_gpu_options options = {.simulated = true, .simulated_arch = 86, .simulator_threads = 1};
    bc_backend *backend;
    bool no_card;
    if (!bc_set_environment("BARECUDA_SIM_CHECKS", checks))
        return bc_fail_memory(err);
    BC_TRY(bc_gpu_open(&options, &backend, &no_card, err));
    bc_program program = {0};
    bc_status status = time_passes(&program, backend, type, passes, err);
    for (int i = 0; i < program.tensor_count; i++)
        if (program.tensors[i].address)
            backend->release(backend, program.tensors[i].address);
    bc_program_free(&program);
    backend->close(backend);
    return status;
}

static void print_row(measurement fast, measurement checked) {
    printf("%-36s %10.1f M %5.0f%% %8.1f %11.1f %6.2f\n", fast.kernel, fast.instructions / 1e6,
           100 * fast.tensor_instructions / fast.instructions, fast.instructions / fast.seconds / 1e6,
           checked.instructions / checked.seconds / 1e6, fast.seconds / checked.seconds);
}

static measurement sum_of(const measurement *passes) {
    measurement sum = {.kernel = "  all three"};
    for (int i = 0; i < PASSES; i++) {
        sum.instructions += passes[i].instructions;
        sum.tensor_instructions += passes[i].tensor_instructions;
        sum.seconds += passes[i].seconds;
    }
    return sum;
}

static bc_status report(bc_dtype type, bc_error *err) {
    measurement fast[PASSES], checked[PASSES];
    BC_TRY(measure(type, "fast", fast, err));
    BC_TRY(measure(type, "all", checked, err));
    for (int i = 0; i < PASSES; i++)
        print_row(fast[i], checked[i]);
    print_row(sum_of(fast), sum_of(checked));
    return BC_OK;
}

static bc_status run(const char *library, bc_error *err) {
    BC_TRY(listen_to(library, err));
    printf("Millions of warp instructions a second on one core, as sm_86: %d images of %dx%dx%d, %d filters of %dx%d\n",
           IMAGES, SIDE, SIDE, CHANNELS, CHANNELS, SIZE, SIZE);
    printf("%-36s %12s %6s %8s %11s %6s\n", "", "instructions", "mma", "fast", "every check", "ratio");
    BC_TRY(report(BC_F32, err));
    return report(BC_F16, err);
}

int main(int argc, char **argv) {
    bc_error err;
    if (argc != 2) {
        fprintf(stderr, "usage: %s SIMULATOR_LIBRARY\n", argv[0]);
        return 2;
    }
    if (run(argv[1], &err) == BC_OK)
        return 0;
    fprintf(stderr, "error: %s\n", err.message);
    return 1;
}
