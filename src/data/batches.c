/* Batch b of a pass lies in slot b % slots of a ring. The background thread shares its core with the compute threads,
 * and each time it wakes it stalls all of them at their next barrier. So it fills the whole ring in one go, and then
 * sleeps until half of it is free. */
#include "data/batches.h"

#include <string.h>

#include "base/random.h"
#include "base/thread.h"

enum {
    RING_BYTES = 4 << 20, /* unless FEWEST_SLOTS take more */
    FEWEST_SLOTS = 2,     /* one in use and one being gathered */
    MOST_SLOTS = 256,
};

struct bc_batches {
    const bc_dataset *dataset;
    int64_t samples, batch_size, slots, slot_bytes;
    uint8_t *ring;
    int32_t *permutation; /* the background thread's alone */
    bc_thread *thread;

    bc_monitor *monitor; /* guards all below */
    bc_batch_order order;
    uint64_t pass;                        /* counts them, so that work for an abandoned one is dropped */
    int64_t total;                        /* batches in this pass */
    int64_t gathered, handed, given_back; /* how many of them have come this far */
    bool gatherer_sleeps, reader_waits, closing;
};

/* Fisher and Yates's shuffle. */
static void arrange(int32_t *permutation, int64_t samples, bc_batch_order order) {
    for (int64_t i = 0; i < samples; i++)
        permutation[i] = (int32_t)i;
    bc_random_key key = bc_random_split(bc_random_seed(order.seed, BC_RANDOM_SHUFFLE), order.epoch);
    for (int64_t i = samples - 1; order.shuffle && i > 0; i--) {
        uint64_t chosen = bc_random_bits(key, (uint32_t)i) * (uint64_t)(i + 1) >> 32;
        int32_t displaced = permutation[i];
        permutation[i] = permutation[chosen];
        permutation[chosen] = displaced;
    }
}

static uint8_t *slot_of(const bc_batches *batches, int64_t batch) {
    return batches->ring + batch % batches->slots * batches->slot_bytes;
}

static int64_t samples_in(const bc_batches *batches, int64_t batch) {
    return bc_min(batches->batch_size, batches->samples - batch * batches->batch_size);
}

static bool has_work(const bc_batches *batches, int64_t free_slots_wanted) {
    int64_t free_slots = batches->slots - (batches->gathered - batches->given_back);
    return batches->gathered < batches->total && free_slots >= free_slots_wanted;
}

/* Called inside the monitor, which it leaves while it works. */
static void gather_one(bc_batches *batches) {
    uint64_t pass = batches->pass;
    int64_t batch = batches->gathered;
    bc_batch_order order = batches->order;
    bc_monitor_leave(batches->monitor);

    if (batch == 0)
        arrange(batches->permutation, batches->samples, order);
    bc_dataset_gather(batches->dataset, batches->permutation + batch * batches->batch_size, samples_in(batches, batch),
                      slot_of(batches, batch));

    bc_monitor_enter(batches->monitor);
    if (pass == batches->pass)
        batches->gathered++;
    if (batches->reader_waits)
        bc_monitor_notify(batches->monitor);
}

static void gather_until_closed(void *context) {
    bc_batches *batches = context;
    bc_monitor_enter(batches->monitor);
    while (!batches->closing) {
        batches->gatherer_sleeps = !has_work(batches, 1);
        if (batches->gatherer_sleeps)
            bc_monitor_wait(batches->monitor);
        else
            gather_one(batches);
    }
    bc_monitor_leave(batches->monitor);
}

bc_status bc_batches_open(const bc_dataset *dataset, int64_t batch_size, bc_batches **batches, bc_error *err) {
    *batches = NULL;
    bc_batches *made = bc_alloc(1, sizeof *made);
    if (!made)
        return bc_fail_memory(err);
    made->dataset = dataset;
    made->samples = bc_dataset_samples(dataset);
    made->batch_size = bc_min(batch_size, made->samples);
    made->slot_bytes = bc_round_up(bc_batch_bytes(bc_dataset_format(dataset), made->batch_size), BC_ALIGNMENT);
    made->slots = bc_max(FEWEST_SLOTS, bc_min(MOST_SLOTS, RING_BYTES / made->slot_bytes));
    made->slots = bc_min(made->slots, bc_ceil_div(made->samples, made->batch_size));
    size_t ring_bytes = (size_t)(made->slots * made->slot_bytes);
    made->ring = bc_alloc_aligned(ring_bytes);
    made->permutation = bc_alloc((size_t)made->samples, sizeof *made->permutation);
    made->monitor = bc_monitor_create();

    bc_status status = made->ring && made->permutation && made->monitor ? BC_OK : bc_fail_memory(err);
    if (status == BC_OK) {
        memset(made->ring, 0, ring_bytes); /* the gap between inputs and targets is copied with them */
        status = bc_thread_start(gather_until_closed, made, &made->thread, err);
    }
    if (status == BC_OK)
        *batches = made;
    else
        bc_batches_close(made);
    return status;
}

void bc_batches_close(bc_batches *batches) {
    if (!batches)
        return;
    if (batches->monitor) {
        bc_monitor_enter(batches->monitor);
        batches->closing = true;
        bc_monitor_notify(batches->monitor);
        bc_monitor_leave(batches->monitor);
        bc_thread_join(batches->thread);
        bc_monitor_destroy(batches->monitor);
    }
    bc_free_aligned(batches->ring);
    bc_free(batches->permutation);
    bc_free(batches);
}

void bc_batches_start(bc_batches *batches, bc_batch_order order) {
    bc_monitor_enter(batches->monitor);
    batches->order = order;
    batches->pass++;
    batches->total = bc_ceil_div(batches->samples, batches->batch_size);
    batches->gathered = batches->handed = batches->given_back = 0;
    bc_monitor_notify(batches->monitor);
    bc_monitor_leave(batches->monitor);
}

bc_batch bc_batches_next(bc_batches *batches) {
    bc_batch next = {0};
    bc_monitor_enter(batches->monitor);
    batches->given_back = batches->handed;
    if (batches->gatherer_sleeps && has_work(batches, bc_ceil_div(batches->slots, 2))) {
        batches->gatherer_sleeps = false;
        bc_monitor_notify(batches->monitor);
    }
    if (batches->handed < batches->total) {
        batches->reader_waits = true;
        while (batches->gathered == batches->handed)
            bc_monitor_wait(batches->monitor);
        batches->reader_waits = false;
        next = (bc_batch){slot_of(batches, batches->handed), samples_in(batches, batches->handed)};
        batches->handed++;
    }
    bc_monitor_leave(batches->monitor);
    return next;
}
