/* References for convolution and pooling. While a sum is formed, its `slack` collects the terms' magnitudes. */
#include "ops/reference.h"

static void add_term(bc_expected *sum, double term) {
    sum->value += term;
    sum->slack += fabs(term);
}

/* Small enough for tf32 to hold exactly. */
static bool all_whole(const bc_reference *r, int input) {
    for (int64_t i = 0; r->in[input] && i < r->op->in[input]->count; i++)
        if (r->in[input][i] != floor(r->in[input][i]) || fabs(r->in[input][i]) > 2048)
            return false;
    return true;
}

/* Each addition rounds, either way, so the error grows as the root of the sum's length. Tensor cores always cut toward
 * zero, but with terms of either sign the running sum is smaller than their magnitudes by that same root. */
static double sum_error(int64_t terms) {
    return EPSILON * (2 + sqrt((double)terms));
}

/* Turns magnitudes into slack. Whole numbers add exactly, in any order, below 2^24. */
static void allow(const bc_reference *r, int output, bool whole, double relative_error) {
    for (int64_t i = 0; r->out[output] && i < r->op->out[output]->count; i++) {
        bc_expected *sum = &r->out[output][i];
        sum->slack = whole && sum->slack < 0x1p24 ? 0 : sum->slack * relative_error;
    }
}

static int64_t output_pixels(const bc_window *w) {
    return (int64_t)w->n * w->out_h * w->out_w;
}

/* The input pixel under a tap of an output pixel's window, or -1 for padding. */
static int64_t pixel_under(const bc_window *w, int64_t out_pixel, int64_t tap) {
    int64_t image = out_pixel / w->out_w / w->out_h;
    int64_t y = out_pixel / w->out_w % w->out_h * w->stride_h + tap / w->size_w * w->dilation_h - w->pad_top;
    int64_t x = out_pixel % w->out_w * w->stride_w + tap % w->size_w * w->dilation_w - w->pad_left;
    return y < 0 || y >= w->h || x < 0 || x >= w->w ? -1 : (image * w->h + y) * w->w + x;
}

/* All three passes visit the same triples of an element of x, of the weights and of y. */
static void multiply_channels(const bc_reference *r, int64_t x, int64_t weight, int64_t y) {
    const double *first = r->in[0], *second = r->in[1];
    bc_op_id pass = r->op->kind->id;
    for (int c = 0; c < r->op->as.conv.window.c; c++) {
        if (pass == BC_OP_CONV)
            add_term(&r->out[0][y], first[x + c] * second[weight + c]);
        else if (pass == BC_OP_CONV_DATA_GRADIENT)
            add_term(&r->out[0][x + c], first[y] * second[weight + c]);
        else
            add_term(&r->out[0][weight + c], first[y] * second[x + c]);
    }
}

void bc_reference_conv(const bc_reference *r) {
    const bc_window *w = &r->op->as.conv.window;
    int64_t filters = r->op->as.conv.filters, taps = (int64_t)w->size_h * w->size_w;
    for (int64_t pixel = 0; pixel < output_pixels(w); pixel++) {
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t source = pixel_under(w, pixel, tap);
            for (int64_t f = 0; source >= 0 && f < filters; f++)
                multiply_channels(r, source * w->c, (f * taps + tap) * w->c, pixel * filters + f);
        }
        for (int64_t f = 0; f < filters; f++) {
            if (r->in[2])
                add_term(&r->out[0][pixel * filters + f], r->in[2][f]);
            if (r->out[1])
                add_term(&r->out[1][f], r->in[0][pixel * filters + f]);
        }
    }
    bc_op_id pass = r->op->kind->id;
    int64_t terms =
        pass == BC_OP_CONV_WEIGHT_GRADIENT ? output_pixels(w) : taps * (pass == BC_OP_CONV ? w->c : filters);
    /* tf32 keeps ten bits of each of a product's two factors. */
    double error = sum_error(terms) + (r->tf32 ? 2 * 0x1p-10 : 0);
    bool whole = all_whole(r, 0) && all_whole(r, 1) && all_whole(r, 2);
    allow(r, 0, whole, error);
    allow(r, 1, whole, error);
}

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
