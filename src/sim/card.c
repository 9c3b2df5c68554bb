#include "sim/card.h"

#include "base/system.h"

#include <stdio.h>
#include <string.h>

#define KIB 1024
#define MIB (1024 * 1024)
#define GIB (UINT64_C(1) << 30)

/* The first is the default. */
static const bc_sim_card cards[] = {
    {"simulated RTX 3070", 86, 46, 99 * KIB, 100 * KIB, 1536, 16, 4 * MIB, 1725000, 7001000, 256, 8 * GIB},
    {"simulated RTX 2080", 75, 46, 64 * KIB, 64 * KIB, 1024, 16, 4 * MIB, 1710000, 7000000, 256, 8 * GIB},
    {"simulated A100", 80, 108, 163 * KIB, 164 * KIB, 2048, 32, 40 * MIB, 1410000, 1215000, 5120, 40 * GIB},
    {"simulated RTX 4070", 89, 46, 99 * KIB, 100 * KIB, 1536, 24, 36 * MIB, 2475000, 10501000, 192, 12 * GIB},
    {"simulated H100", 90, 132, 227 * KIB, 228 * KIB, 2048, 32, 50 * MIB, 1980000, 2619000, 5120, 80 * GIB},
    {"simulated RTX 5070", 120, 48, 99 * KIB, 100 * KIB, 1536, 24, 48 * MIB, 2512000, 14001000, 192, 12 * GIB},
};

/* "512M": a whole number, then perhaps K, M or G. */
static bool parse_size(const char *text, uint64_t *bytes) {
    const uint64_t most = 128 * GIB; /* what fits in an allocation's stretch of addresses */
    uint64_t count = 0;
    for (; *text >= '0' && *text <= '9' && count <= most; text++)
        count = count * 10 + (uint64_t)(*text - '0');
    static const char units[] = "KMG";
    const char *unit = *text ? strchr(units, *text & ~' ') : NULL;
    int shift = unit && *unit ? 10 * (int)(unit - units + 1) : 0;
    if (text[shift > 0] != '\0' || count == 0 || count > most >> shift)
        return false;
    *bytes = count << shift;
    return true;
}

bool bc_sim_card_from_environment(bc_sim_card *card, bc_sim_fault *fault) {
    const char *arch = bc_environment("BARECUDA_SIM_ARCH"), *memory = bc_environment("BARECUDA_SIM_MEMORY");
    const bc_sim_card *found = arch ? NULL : cards;
    for (int i = 0; i < BC_COUNT(cards) && !found; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "sm_%d", cards[i].arch);
        found = strcmp(arch, name) == 0 ? &cards[i] : NULL;
    }
    if (!found)
        return bc_sim_fail(fault, BC_SIM_INVALID_VALUE,
                           "the simulator has no card '%s' (BARECUDA_SIM_ARCH); use sm_75, sm_80, sm_86, sm_89, sm_90 "
                           "or sm_120",
                           arch);
    *card = *found;
    if (memory && !parse_size(memory, &card->memory_bytes))
        return bc_sim_fail(fault, BC_SIM_INVALID_VALUE,
                           "BARECUDA_SIM_MEMORY is '%s'; use a size such as 512M or 8G, up to 128G", memory);
    return true;
}

bool bc_sim_card_attribute(const bc_sim_card *card, int attribute, int *value, bc_sim_fault *fault) {
    const struct {
        int attribute, value;
    } attributes[] = {
        {1, BC_SIM_MAX_THREADS},
        {2, BC_SIM_MAX_THREADS}, /* block x, y, z */
        {3, BC_SIM_MAX_THREADS},
        {4, BC_SIM_MAX_BLOCK_Z},
        {5, INT32_MAX}, /* grid x, y, z */
        {6, BC_SIM_MAX_GRID_YZ},
        {7, BC_SIM_MAX_GRID_YZ},
        {8, BC_SIM_SHARED_WITHOUT_OPT_IN},
        {9, 64 * KIB}, /* constant memory */
        {10, 32},      /* warp size */
        {12, 65536},   /* registers per block */
        {13, card->clock_khz},
        {16, card->sm_count},
        {17, 0}, /* kernels have no time limit */
        {18, 0}, /* not integrated */
        {20, 0}, /* the default compute mode */
        {36, card->memory_clock_khz},
        {37, card->bus_bits},
        {38, card->l2_bytes},
        {39, card->threads_per_sm},
        {75, card->arch / 10},
        {76, card->arch % 10},
        {81, card->shared_per_sm},
        {82, 65536}, /* registers per SM */
        {95, 0},     /* no cooperative launches */
        {97, card->shared_per_block},
        {106, card->blocks_per_sm},
        {111, card->arch >= 80 ? KIB : 0}, /* shared memory that the driver takes from each block */
    };
    for (int i = 0; i < BC_COUNT(attributes); i++) {
        if (attributes[i].attribute == attribute) {
            *value = attributes[i].value;
            return true;
        }
    }
    return bc_sim_fail(fault, BC_SIM_INVALID_VALUE, "the simulator does not know device attribute %d", attribute);
}

/* An SM is four quarters, each of which grants its registers to whole warps in units of 256. */
static int64_t warps_for_registers(uint32_t registers) {
    if (registers > BC_SIM_REGISTERS_PER_THREAD)
        return 0;
    return 4 * (BC_SIM_REGISTERS_PER_SM / 4 / bc_round_up(bc_max(registers, 1) * BC_SIM_LANES, 256));
}

uint32_t bc_sim_threads_for_registers(uint32_t registers) {
    return (uint32_t)bc_min(warps_for_registers(registers) * BC_SIM_LANES, BC_SIM_MAX_THREADS);
}

uint32_t bc_sim_occupancy(const bc_sim_card *card, const bc_sim_kernel *kernel, uint32_t threads,
                          uint32_t dynamic_shared) {
    int64_t shared = (int64_t)kernel->layouts[BC_SIM_SHARED].bytes + dynamic_shared;
    if (threads == 0 || threads > BC_SIM_MAX_THREADS || shared > card->shared_per_block)
        return 0;
    int64_t warps = bc_round_up(threads, BC_SIM_LANES) / BC_SIM_LANES;
    int64_t resident_warps = bc_min(card->threads_per_sm / BC_SIM_LANES, warps_for_registers(kernel->registers));
    int64_t blocks = bc_min(card->blocks_per_sm, resident_warps / warps);
    int64_t granted = card->arch >= 80 ? bc_round_up(shared + KIB, 128) : bc_round_up(shared, 256);
    return (uint32_t)(granted ? bc_min(blocks, card->shared_per_sm / granted) : blocks);
}
