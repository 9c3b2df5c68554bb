/* The main loop of the matrix product: shares the tiles among workers, and walks each share in blocks that fit the
 * caches. A worker packs its own panels of b just before it uses them, so workers never wait for each other.
 * Only the cuts along the sum affect rounding, and those depend on the shapes alone. */
#pragma once

#include "cpu/vectorized/dot.h"
#include "cpu/vectorized/tile.h"

/* A block of a and one of c stay in the second-level cache while the panels of b pass. */
enum { BLOCK_ROWS = 288, BLOCK_COLUMNS = 384, BLOCK_DEPTH = 288 };
_Static_assert(BLOCK_ROWS % 72 == 0, "a block holds whole tiles of 6, 8 or 9 rows");

/* One worker's place in a product. */
typedef struct {
    const bc_product *product;
    int64_t rows, columns, depth;
    int panel_width;
    float *c;                           /* of the split at hand */
    bc_range terms;                     /* of the split at hand */
    int64_t packed_term, packed_column; /* which panel `panel` holds */
    int64_t a_rows[BLOCK_ROWS + MAX_TILE_ROWS], c_rows[BLOCK_ROWS + MAX_TILE_ROWS];
    int64_t a_depth[BLOCK_DEPTH], b_depth[BLOCK_DEPTH];
    _Alignas(64) float panel[BLOCK_DEPTH * MAX_TILE_COLUMNS];
} walk;

/* Wide tiles load the least per multiply-add, unless their shape fits the matrix badly. */
static int choose_tile_vectors(int64_t rows, int64_t columns) {
    int64_t vectors = bc_ceil_div(columns, LANES);
    if (vectors <= MAX_TILE_VECTORS)
        return (int)vectors;
    bool narrower_fits = vectors % (MAX_TILE_VECTORS - 1) == 0 && rows % tile_rows[MAX_TILE_VECTORS - 1] == 0;
    return MAX_TILE_VECTORS > 2 && narrower_fits && rows < BLOCK_ROWS ? MAX_TILE_VECTORS - 1 : MAX_TILE_VECTORS;
}

static void list_rows(const bc_axis *axis, bc_range rows, int64_t *offsets) {
    int64_t count = rows.end - rows.begin;
    list_offsets(axis, rows.begin, count, offsets);
    for (int i = 0; i < MAX_TILE_ROWS; i++)
        offsets[count + i] = offsets[count - 1];
}

/* Points the strip at its panel of b. Packing is skipped where b already looks like a panel, or would be read once. */
static void load_panel(walk *w, strip *s, int64_t term, int64_t column) {
    const bc_matrix *b = &w->product->b;
    if (s->depth == 0)
        return;
    bool whole_vectors = s->columns % LANES == 0 && bc_axis_is_plain(&b->columns) && b->columns.inner.stride == 1;
    if (whole_vectors && bc_axis_is_plain(&b->rows) &&
        (b->rows.inner.stride == s->columns || s->rows <= MAX_TILE_ROWS)) {
        s->b_stride = b->rows.inner.stride;
        s->b = b->data + term * s->b_stride + column;
        return;
    }
    s->b = w->panel;
    s->b_stride = bc_round_up(s->columns, LANES);
    if (w->packed_term == term && w->packed_column == column)
        return;
    int64_t columns[MAX_TILE_COLUMNS];
    columns[0] = 0; /* a panel is never empty, which gcc 11 cannot see */
    list_offsets(&b->columns, column, s->columns, columns);
    pack_panel(b, w->b_depth, s->depth, columns, s->columns, w->panel);
    w->packed_term = term;
    w->packed_column = column;
}

/* Adds `terms` to a block of c whose rows are listed. The micro-kernel knows ReLU; other epilogues follow it. */
static void multiply_block(walk *w, int64_t rows, bc_range columns, bc_range terms) {
    const bc_product *p = w->product;
    bool last = terms.end == w->terms.end;
    bool has_epilogue = last && p->epilogue.kind != BC_EPILOGUE_NONE;
    bool relu = has_epilogue && p->epilogue.activation.kind == BC_RELU;
    strip s = {
        .rows = rows,
        .depth = terms.end - terms.begin,
        .a = p->a.data,
        .a_rows = w->a_rows,
        .a_depth = w->a_depth,
        .c_rows = w->c_rows,
        .accumulates = terms.begin > w->terms.begin,
        .rectifies = relu && !p->saved,
    };
    list_offsets(&p->a.columns, terms.begin, s.depth, w->a_depth);
    list_offsets(&p->b.rows, terms.begin, s.depth, w->b_depth);
    for (int64_t column = columns.begin; column < columns.end; column += w->panel_width) {
        s.columns = (int)bc_min(w->panel_width, columns.end - column);
        s.c = w->c + column;
        s.bias = last && p->bias ? p->bias + column : NULL;
        s.gates = relu && p->saved ? p->saved + column : NULL;
        load_panel(w, &s, terms.begin, column);
        multiply_strip(&s);
        if (has_epilogue && !relu)
            for (int64_t i = 0; i < rows; i++)
                apply_epilogue(&p->epilogue, w->c, p->saved, w->c_rows[i] + column, s.columns);
    }
}

/* The `index`-th of `count` nearly equal parts of `whole`, cut at multiples of `unit`. */
static bc_range part_of(bc_range whole, int64_t index, int64_t count, int64_t unit) {
    int64_t units = bc_ceil_div(whole.end - whole.begin, unit);
    return (bc_range){whole.begin + units * index / count * unit,
                      bc_min(whole.end, whole.begin + units * (index + 1) / count * unit)};
}

static void multiply_rectangle(walk *w, int64_t split, bc_range rows, bc_range columns) {
    const bc_product *p = w->product;
    w->c = p->c + split * w->rows * w->columns;
    w->terms = part_of((bc_range){0, w->depth}, split, p->splits, 1);
    int64_t row_blocks = bc_ceil_div(rows.end - rows.begin, BLOCK_ROWS);
    /* An empty sum still has to write its zeros. */
    int64_t depth_blocks = bc_max(1, bc_ceil_div(w->terms.end - w->terms.begin, BLOCK_DEPTH));
    for (int64_t i = 0; i < row_blocks; i++) {
        bc_range block = part_of(rows, i, row_blocks, tile_rows[w->panel_width / LANES]);
        list_rows(&p->a.rows, block, w->a_rows);
        list_rows(&p->c_rows, block, w->c_rows);
        for (int64_t column = columns.begin; column < columns.end; column += BLOCK_COLUMNS)
            for (int64_t k = 0; k < depth_blocks; k++)
                multiply_block(w, block.end - block.begin,
                               (bc_range){column, bc_min(column + BLOCK_COLUMNS, columns.end)},
                               part_of(w->terms, k, depth_blocks, LANES));
    }
}

/* Workers take equal runs of tiles, counted down the rows of one band of columns after another. With many rows the
 * band is all of c, so a worker keeps the same images from op to op. With few it is a panel, so that each panel is
 * packed by one worker, or by few. */
static void multiply(const bc_product *p, bc_worker worker) {
    if (suits_dots(p)) {
        multiply_by_dots(p, worker);
        return;
    }
    walk w; /* too large to clear */
    w.product = p;
    w.rows = bc_axis_size(&p->a.rows);
    w.columns = bc_axis_size(&p->b.columns);
    w.depth = bc_axis_size(&p->a.columns);
    w.panel_width = choose_tile_vectors(w.rows, w.columns) * LANES;
    w.packed_term = w.packed_column = -1;

    int64_t height = tile_rows[w.panel_width / LANES], tiles_down = bc_ceil_div(w.rows, height);
    int64_t band_width = w.rows >= (int64_t)worker.count * BLOCK_ROWS ? w.columns : w.panel_width;
    int64_t bands = bc_ceil_div(w.columns, band_width);
    bc_range share = bc_share(worker, p->splits * bands * tiles_down);
    for (int64_t at = share.begin; at < share.end;) {
        int64_t down = at % tiles_down, band = at / tiles_down % bands, split = at / tiles_down / bands;
        int64_t tiles = bc_min(tiles_down - down, share.end - at);
        int64_t across = tiles == tiles_down ? bc_min(bands - band, (share.end - at) / tiles_down) : 1;
        multiply_rectangle(&w, split, (bc_range){down * height, bc_min((down + tiles) * height, w.rows)},
                           (bc_range){band * band_width, bc_min((band + across) * band_width, w.columns)});
        at += tiles * across;
    }
}
