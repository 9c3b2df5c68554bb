#include "ops/target.h"

#include <string.h>

#include "base/processor.h"
#include "base/system.h"
#include "cpu/cpu.h"
#include "cpu/kernels.h"
#include "gpu/gpu.h"

static bc_status open_cpu(const char *variant, int threads, bc_backend **backend, bc_error *err) {
    if (variant && strcmp(variant, "avx512-emulated") == 0)
        return bc_cpu_open_variant(&bc_cpu_avx512_emulated, threads, backend, err);
    if (variant && !bc_set_environment("BARECUDA_CPU", variant))
        return bc_fail_memory(err);
    return bc_cpu_open(threads, backend, err);
}

static bc_status open_cpus(const char *variant, bc_target *target, bool *missing, bc_error *err) {
    static const int peer_threads[BC_MAX_PEERS] = {2, 3, 7};
    *missing = variant && ((strcmp(variant, "avx512") == 0 && !bc_processor_has_avx512()) ||
                           (strcmp(variant, "avx2") == 0 && !bc_processor_has_avx2()));
    BC_TRY(open_cpu(variant, 1, &target->backend, err));
    for (int i = 0; i < BC_MAX_PEERS; i++)
        BC_TRY(open_cpu(variant, peer_threads[i], &target->peers[i], err));
    return BC_OK;
}

static bc_status open_gpu(const bc_gpu_options *options, bc_target *target, bool *missing, bc_error *err) {
    if (!BC_HAVE_KERNELS) {
        *missing = true;
        return bc_fail(err, BC_ERR_DEVICE, "this build has no GPU kernels; install nvcc and build again");
    }
    bc_gpu_options any_precision = *options;
    any_precision.precision = BC_PRECISION_AUTO;
    bool no_card = false;
    *missing = !options->simulated; /* a card that is too old or has no driver is as good as none */
    BC_TRY(bc_gpu_open(&any_precision, &target->backend, &no_card, err));
    *missing = false;
    if (options->precision == BC_PRECISION_AUTO || options->precision == target->backend->precision)
        return BC_OK;
    /* AUTO is tf32 wherever the card has it, and those are the cards that have bf16. */
    bool needs_ampere = options->precision == BC_PRECISION_TF32 || options->precision == BC_PRECISION_BF16;
    *missing = needs_ampere && target->backend->precision == BC_PRECISION_FP32 && !options->simulated;
    bc_target_close(target);
    return bc_gpu_open(options, &target->backend, &no_card, err);
}

typedef struct {
    const char *name;
    bc_precision precision;
    bc_dtype type;
    bool on_cpu;
} arithmetic;

static const arithmetic arithmetics[] = {
    {"auto", BC_PRECISION_AUTO, BC_F32, true},   {"fp32", BC_PRECISION_FP32, BC_F32, true},
    {"tf32", BC_PRECISION_TF32, BC_F32, false},  {"fp16", BC_PRECISION_FP16, BC_F16, false},
    {"bf16", BC_PRECISION_BF16, BC_BF16, false},
};

static bc_status open_device(const char *name, bc_precision precision, bc_target *target, bool *missing,
                             bc_error *err) {
    if (strcmp(name, "cpu") == 0 || bc_starts_with(name, "cpu:"))
        return open_cpus(name[3] ? name + 4 : NULL, target, missing, err);
    bc_gpu_options options = {.usual_tiles = true, .precision = precision};
    options.simulated = strcmp(name, "sim") == 0 || bc_parse_numbered(name, "sim:sm_", 999, &options.simulated_arch);
    if (options.simulated || strcmp(name, "cuda") == 0 || bc_parse_numbered(name, "cuda:", 999, &options.ordinal))
        return open_gpu(&options, target, missing, err);
    return bc_fail(err, BC_ERR_INPUT, "there is no target '%s'", name);
}

bc_status bc_target_open(const char *name, const char *precision, bc_target *target, bool *missing, bc_error *err) {
    *target = (bc_target){0};
    *missing = false;
    for (const arithmetic *a = arithmetics; a < arithmetics + BC_COUNT(arithmetics); a++)
        if (strcmp(a->name, precision ? precision : "auto") == 0 && (a->on_cpu || !bc_starts_with(name, "cpu"))) {
            BC_TRY(open_device(name, a->precision, target, missing, err));
            target->type = a->type;
            return BC_OK;
        }
    return bc_fail(err, BC_ERR_INPUT, "%s has no precision '%s'", name, precision);
}

void bc_target_close(bc_target *target) {
    for (int i = 0; i < BC_MAX_PEERS; i++)
        if (target->peers[i])
            target->peers[i]->close(target->peers[i]);
    if (target->backend)
        target->backend->close(target->backend);
    *target = (bc_target){0};
}
