#include "data/split.h"

#include <math.h>

#include "base/random.h"

/* Knuth's selection sampling: each sample is held out with the chance that leaves exactly enough. */
bc_status bc_split(const bc_source *source, uint64_t seed, int64_t total, int32_t **chosen, int64_t *count,
                   bc_error *err) {
    int64_t to_hold = llround(source->split * (double)total);
    if (source->split > 0 && (to_hold == 0 || to_hold == total))
        return bc_fail(err, BC_ERR_INPUT, "of %s samples, a validation_split of %s leaves none for %s; %s it",
                       bc_count_text(total).text, bc_real_text(source->split, 6).text,
                       to_hold ? "training" : "validation", to_hold ? "lower" : "raise or remove");
    *chosen = bc_alloc((size_t)total, sizeof **chosen);
    if (!*chosen)
        return bc_fail_memory(err);
    bc_random_key key = bc_random_seed(seed, BC_RANDOM_SPLIT);
    *count = 0;
    for (int64_t i = 0; i < total; i++) {
        bool held = (int64_t)(bc_random_bits(key, (uint32_t)i) * (uint64_t)(total - i) >> 32) < to_hold;
        to_hold -= held;
        if (held == source->held_out)
            (*chosen)[(*count)++] = (int32_t)i;
    }
    return BC_OK;
}
