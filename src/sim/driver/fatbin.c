/* The fatbin container. NVIDIA does not document it; the offsets are those seen in what nvcc writes. */
#include "sim/driver/fatbin.h"

#include <stdint.h>
#include <string.h>

enum { HEADER_SIZE_AT = 6, ENTRIES_SIZE_AT = 8 };
enum { KIND_AT = 0, ENTRY_HEADER_SIZE_AT = 4, PAYLOAD_SIZE_AT = 8, COMPRESSED_SIZE_AT = 16, ARCH_AT = 28 };
enum { SMALLEST_ENTRY_HEADER = 32, KIND_PTX = 1 };

static uint64_t field(const char *header, size_t offset, size_t bytes) {
    uint64_t value = 0;
    memcpy(&value, header + offset, bytes);
    return value;
}

static bool find_in_fatbin(const char *image, int arch, const char **text, size_t *size, bc_sim_fault *fault) {
    const char *entry = image + field(image, HEADER_SIZE_AT, 2), *best = NULL;
    for (uint64_t left = field(image, ENTRIES_SIZE_AT, 8); left > 0;) {
        uint64_t header = left < SMALLEST_ENTRY_HEADER ? 0 : field(entry, ENTRY_HEADER_SIZE_AT, 4);
        if (header < SMALLEST_ENTRY_HEADER || header > left || field(entry, PAYLOAD_SIZE_AT, 8) > left - header)
            return bc_sim_fail(fault, BC_SIM_INVALID_IMAGE, "the fatbin is damaged");
        uint64_t entry_arch = field(entry, ARCH_AT, 4), length = header + field(entry, PAYLOAD_SIZE_AT, 8);
        if (field(entry, KIND_AT, 2) == KIND_PTX && entry_arch <= (uint64_t)arch &&
            (!best || entry_arch > field(best, ARCH_AT, 4)))
            best = entry;
        entry += length;
        left -= length;
    }
    if (!best)
        return bc_sim_fail(fault, BC_SIM_NO_BINARY_FOR_GPU,
                           "the fatbin has no PTX for sm_%d or older, and the simulator cannot run machine code", arch);
    if (field(best, COMPRESSED_SIZE_AT, 4) != 0)
        return bc_sim_fail(fault, BC_SIM_INVALID_IMAGE, "the fatbin is compressed; build it with nvcc --no-compress");
    *text = best + field(best, ENTRY_HEADER_SIZE_AT, 4);
    *size = field(best, PAYLOAD_SIZE_AT, 8);
    return true;
}

bool bc_sim_find_ptx(const void *image, int arch, const char **text, size_t *size, bc_sim_fault *fault) {
    if (strncmp(image, "\x50\xED\x55\xBA", 4) == 0)
        return find_in_fatbin(image, arch, text, size, fault);
    *text = image;
    *size = strlen(image);
    if (strncmp(image, "\177ELF", 4) == 0)
        return bc_sim_fail(fault, BC_SIM_NO_BINARY_FOR_GPU, "the simulator runs PTX, not a cubin");
    return true;
}
