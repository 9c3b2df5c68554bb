#include "ops/reference_windows.h"

static void take_maximum(const bc_reference *r, int64_t pixel, int64_t channel) {
    const bc_window *w = &r->op->as.pooling.window;
    int64_t winner = -1;
    double best = 0;
    for (int64_t tap = 0; tap < (int64_t)w->size_h * w->size_w; tap++) {
        int64_t source = pixel_under(w, pixel, tap);
        if (source < 0)
            continue;
        double value = r->in[0][source * w->c + channel];
        if (winner < 0 || isnan(value) || value > best) {
            best = value;
            winner = tap;
        }
    }
    r->out[0][pixel * w->c + channel].value = best;
    if (r->out[1])
        r->out[1][pixel * w->c + channel].value = (double)winner;
}

/* Either direction. */
static void share_equally(const bc_reference *r, int64_t pixel) {
    const bc_window *w = &r->op->as.pooling.window;
    int64_t taps = (int64_t)w->size_h * w->size_w;
    double counted = 0;
    for (int64_t tap = 0; tap < taps; tap++)
        counted += r->op->as.pooling.counts_padding || pixel_under(w, pixel, tap) >= 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t source = pixel_under(w, pixel, tap);
        for (int64_t c = 0; source >= 0 && c < w->c; c++) {
            if (r->op->kind->id == BC_OP_AVERAGE_POOL)
                add_term(&r->out[0][pixel * w->c + c], r->in[0][source * w->c + c] / counted);
            else
                add_term(&r->out[0][source * w->c + c], r->in[0][pixel * w->c + c] / counted);
        }
    }
}

static void send_to_winner(const bc_reference *r, int64_t pixel, int64_t channel) {
    const bc_window *w = &r->op->as.pooling.window;
    int64_t at = pixel * w->c + channel;
    add_term(&r->out[0][pixel_under(w, pixel, (int64_t)r->in[1][at]) * w->c + channel], r->in[0][at]);
}

void bc_reference_pool(const bc_reference *r) {
    const bc_window *w = &r->op->as.pooling.window;
    bc_op_id id = r->op->kind->id;
    for (int64_t pixel = 0; pixel < output_pixels(w); pixel++) {
        if (id == BC_OP_AVERAGE_POOL || id == BC_OP_AVERAGE_POOL_GRADIENT)
            share_equally(r, pixel);
        for (int64_t c = 0; id == BC_OP_MAX_POOL && c < w->c; c++)
            take_maximum(r, pixel, c);
        for (int64_t c = 0; id == BC_OP_MAX_POOL_GRADIENT && c < w->c; c++)
            send_to_winner(r, pixel, c);
    }
    allow(r, 0, id == BC_OP_MAX_POOL_GRADIENT && all_whole(r, 0), sum_error((int64_t)w->size_h * w->size_w));
}
