/* An open card: what the files of this back end share. */
#pragma once

#include "gpu/code.h"
#include "gpu/plan.h"
#include "graph/backend.h"

enum { BC_FEED_SLOTS = 2 };

/* A batch goes from the caller to `pinned`, on the copy stream to `staging`, and between steps to its tensor. */
typedef struct {
    void *pinned; /* NULL if the system would not pin that much */
    bc_address staging;
    bc_cu_event *uploaded;  /* `pinned` is free again and `staging` is full */
    bc_cu_event *delivered; /* `staging` is free again */
} bc_feed_slot;

typedef struct {
    bc_backend backend;
    bc_driver driver;
    int device;
    bc_cu_context *context;
    bc_cu_stream *stream, *copy_stream;
    bc_code code;
    bc_gpu_target target;
    bc_feed_slot slots[BC_FEED_SLOTS];
    int next_slot;
    int64_t feed_bytes;
} bc_card;

/* The current context belongs to the thread, and another card or library may have changed it. */
static inline bc_status bc_card_enter(bc_card *card, bc_error *err) {
    return BC_CU(&card->driver, cuCtxSetCurrent, card->context);
}

/* Comes before anything is destroyed, as queued work may still use it. A destructor has nobody to tell of a failure;
 * a fault stays with the context, so the next checked call reports it. */
static inline void bc_card_drain(bc_card *card) {
    card->driver.cuCtxSetCurrent(card->context);
    if (card->copy_stream)
        card->driver.cuStreamSynchronize(card->copy_stream);
    if (card->stream)
        card->driver.cuStreamSynchronize(card->stream);
}

/* These fill in their parts of the back end's table. */
void bc_card_offer_transfers(bc_backend *backend);
void bc_card_offer_replay(bc_backend *backend);

void bc_card_close_feed(bc_card *card);
