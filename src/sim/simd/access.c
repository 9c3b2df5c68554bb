/* Loads and stores. */
#include "sim/simd/locate.h"

static uint32_t element_bytes(const bc_sim_instruction *op) {
    return bc_sim_type_bits(op->type) / 8;
}

static uint64_t read_element(const uint8_t *bytes, uint32_t size) {
    uint64_t value = 0;
    for (uint32_t i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

/* Any type into any register, lane by lane. */
static bool load_any(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    uint32_t size = element_bytes(op), bytes = size * op->count;
    uint8_t *where[BC_SIM_LANES];
    if (!bc_sim_locate(warp, op, (bc_sim_access){op->count, op->offset, op->space, bytes, bytes, false}, lanes,
                       warp->block->sink, where))
        return false;
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        for (int i = 0; i < op->count; i++)
            bc_sim_write_lane(warp, op, i, lane, read_element(where[lane] + (size_t)i * size, size));
    }
    return true;
}

static bool store_any(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    uint32_t size = element_bytes(op), bytes = size * op->count;
    uint8_t staged[BC_SIM_LANES * sizeof warp->block->sink], *where[BC_SIM_LANES];
    for (uint32_t i = 0; i < op->count; i++) {
        const uint32_t *words = bc_sim_input(warp, op, 1 + (int)i);
        for (uint32_t byte = 0; byte < size; byte++) /* the high half of a wide register is the next slot */
            for (uint32_t lane = 0; lane < BC_SIM_LANES; lane++)
                staged[lane * bytes + i * size + byte] =
                    (uint8_t)(words[byte / 4 * BC_SIM_LANES + lane] >> byte % 4 * 8);
    }
    if (!bc_sim_locate_data(warp, op, (bc_sim_access){0, op->offset, op->space, bytes, bytes, true}, lanes,
                            warp->block->sink, where, staged))
        return false;
    for (; lanes; lanes &= lanes - 1)
        memcpy(where[bc_sim_first_lane(lanes)], &staged[(size_t)bc_sim_first_lane(lanes) * bytes], bytes);
    return true;
}

/* Which of the `words` slots that an instruction moves is in which operand, and in which half of it. */
BC_SIM_INLINE int operand_of_word(const bc_sim_instruction *op, int words, int word) {
    return op->count == words ? word : word / 2;
}

BC_SIM_INLINE int half_of_word(const bc_sim_instruction *op, int words, int word) {
    return op->count == words ? 0 : word % 2 * BC_SIM_LANES;
}

/* Every lane reads the same bytes, as when a kernel reads its parameters. */
BC_SIM_INLINE bool load_uniform(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes,
                                const bc_sim_access *access, int words) {
    const uint8_t *bytes = bc_sim_check_lane(warp, op, access, bc_sim_first_lane(lanes));
    for (int word = 0; bytes && word < words; word++) {
        uint32_t value;
        memcpy(&value, bytes + word * sizeof value, sizeof value);
        bc_sim_slot result;
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            result[lane] = value;
        uint32_t *slot = bc_sim_output(warp, op, operand_of_word(op, words, word));
        bc_sim_commit(slot + half_of_word(op, words, word), result, lanes);
    }
    return bytes != NULL;
}

/* Whole words: one copy for each lane, then a transpose from lanes to registers. */
BC_SIM_INLINE bool load_words(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, int words) {
    uint32_t bytes = 4 * (uint32_t)words;
    bc_sim_access access = {op->count, op->offset, op->space, bytes, bytes, false};
    if (op->operands[op->count] < 0 && op->space == BC_SIM_PARAM) {
        bc_sim_access uniform = access;
        return load_uniform(warp, op, lanes, &uniform, words);
    }
    uint8_t *where[BC_SIM_LANES];
    if (!bc_sim_locate(warp, op, access, lanes, warp->block->sink, where))
        return false;
    uint32_t staged[BC_SIM_LANES * 4];
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        memcpy(&staged[lane * words], where[lane], bytes);
    bc_sim_slot results[4];
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        for (int word = 0; word < words; word++)
            results[word][lane] = staged[lane * words + word];
    for (int word = 0; word < words; word++) {
        uint32_t *slot = bc_sim_output(warp, op, operand_of_word(op, words, word));
        bc_sim_commit(slot + half_of_word(op, words, word), results[word], lanes);
    }
    return true;
}

BC_SIM_INLINE bool store_words(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes, int words) {
    uint32_t bytes = 4 * (uint32_t)words;
    const uint32_t *sources[4];
    for (int word = 0; word < words; word++)
        sources[word] = bc_sim_input(warp, op, 1 + operand_of_word(op, words, word)) + half_of_word(op, words, word);
    uint32_t staged[BC_SIM_LANES * 4];
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        for (int word = 0; word < words; word++)
            staged[lane * words + word] = sources[word][lane];
    uint8_t *where[BC_SIM_LANES];
    if (!bc_sim_locate_data(warp, op, (bc_sim_access){0, op->offset, op->space, bytes, bytes, true}, lanes,
                            warp->block->sink, where, staged))
        return false;
    for (int lane = 0; lane < BC_SIM_LANES; lane++)
        memcpy(where[lane], &staged[lane * words], bytes);
    return true;
}

static bool load(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    switch (element_bytes(op) * op->count) {
    case 4:
        return load_words(warp, op, lanes, 1);
    case 8:
        return load_words(warp, op, lanes, 2);
    case 16:
        return load_words(warp, op, lanes, 4);
    default:
        return load_any(warp, op, lanes);
    }
}

static bool store(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    switch (element_bytes(op) * op->count) {
    case 4:
        return store_words(warp, op, lanes, 1);
    case 8:
        return store_words(warp, op, lanes, 2);
    case 16:
        return store_words(warp, op, lanes, 4);
    default:
        return store_any(warp, op, lanes);
    }
}

/* There are no caches here and every access happens at once, so only the checks care about hints and orderings. */
#define HINTS                                                                                                          \
    "global shared shared::cluster local v2 v4 volatile weak mmio cluster L1::evict_normal L1::evict_unchanged "       \
    "L1::evict_first L1::evict_last L1::no_allocate L2::evict_normal L2::evict_first L2::evict_last " BC_SIM_ORDERINGS
#define LOAD "param const nc ca cg cs lu cv L2::64B L2::128B L2::256B " HINTS
#define STORE "wb cg cs wt " HINTS
enum { WORDS = BC_SIM_INT32 | BC_SIM_INT64 | BC_SIM_FLOATS, ANY = BC_SIM_INTS_AND_BYTES | BC_SIM_FLOATS };

const bc_sim_opcode BC_SIM_VARIANT(bc_sim_access_opcodes)[] = {
    {"ld", WORDS, 0, "Va", LOAD, .run = load, .exact_widths = true},
    {"st", WORDS, 0, "av", STORE, .run = store, .exact_widths = true},
    {"ld", ANY, 0, "Va", LOAD, .run = load_any},
    {"st", ANY, 0, "av", STORE, .run = store_any},
    {"ld.L2::cache_hint", WORDS, 0, "Vad", LOAD, .run = load, .exact_widths = true, .arch = 80},
    {"st.L2::cache_hint", WORDS, 0, "avd", STORE, .run = store, .exact_widths = true, .arch = 80},
    {"ld.L2::cache_hint", ANY, 0, "Vad", LOAD, .run = load_any, .arch = 80},
    {"st.L2::cache_hint", ANY, 0, "avd", STORE, .run = store_any, .arch = 80},
    {"ld", WORDS, 0, "Va", "v8 " LOAD, .run = load_any, .arch = 100},
    {"st", WORDS, 0, "av", "v8 " STORE, .run = store_any, .arch = 100},
    {"ldu", ANY, 0, "Va", "global v2 v4", .run = load_any},
    {0},
};
