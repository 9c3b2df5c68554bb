#include "base/processor.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <xmmintrin.h>
#endif

/* A container may see every core and yet be allowed the time of a few; spinning on more would only stall. */
static int64_t cores_in_quota(void) {
    char line[64] = "";
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "r");
    if (!file)
        return INT32_MAX;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    int64_t quota = rest ? strtoll(line, &rest, 10) : 0;
    int64_t period = quota > 0 ? strtoll(rest, NULL, 10) : 0;
    return period > 0 ? bc_ceil_div(quota, period) : INT32_MAX;
}

int bc_processor_cores(void) {
    cpu_set_t allowed;
    int64_t cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)bc_max(1, bc_min(cores, cores_in_quota()));
}

#ifdef __x86_64__

bc_phrase bc_processor_name(void) {
    unsigned brand[13] = {0};
    for (size_t i = 0; i < 3; i++)
        __get_cpuid(0x80000002U + (unsigned)i, &brand[4 * i], &brand[4 * i + 1], &brand[4 * i + 2], &brand[4 * i + 3]);
    const char *text = (const char *)brand + strspn((const char *)brand, " ");
    int length = (int)strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    bc_phrase name = {"x86-64 processor"};
    if (length > 0)
        snprintf(name.text, sizeof name.text, "%.*s", length, text);
    return name;
}

bool bc_processor_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

bool bc_processor_has_avx512(void) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

bc_float_mode bc_flush_denormals(bool flush) {
    enum { FLUSH_RESULTS_AND_INPUTS = 0x8040 };
    unsigned mode = _mm_getcsr();
    _mm_setcsr(flush ? mode | FLUSH_RESULTS_AND_INPUTS : mode & ~(unsigned)FLUSH_RESULTS_AND_INPUTS);
    return mode;
}

void bc_restore_float_mode(bc_float_mode mode) {
    _mm_setcsr((unsigned)mode);
}

#elif defined(__aarch64__)

bc_phrase bc_processor_name(void) {
    return (bc_phrase){"Arm processor"};
}

bool bc_processor_has_avx2(void) {
    return false;
}

bool bc_processor_has_avx512(void) {
    return false;
}

bc_float_mode bc_flush_denormals(bool flush) {
    const uint64_t flush_to_zero = UINT64_C(1) << 24;
    uint64_t mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    bc_restore_float_mode(flush ? mode | flush_to_zero : mode & ~flush_to_zero);
    return mode;
}

void bc_restore_float_mode(bc_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}

#else
#error "barecuda runs on x86-64 and 64-bit Arm"
#endif
