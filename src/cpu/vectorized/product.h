/* The main loop of the matrix product: shares the tiles among workers, and walks each share in blocks that fit the
 * caches. A worker packs its own panels of b just before it uses them, so workers never wait for each other.
 * Only the cuts along the sum affect rounding, and those depend on the shapes alone. */
#pragma once

#include "cpu/vectorized/dot.h"
#include "cpu/vectorized/tile.h"

/* A block of a and one of c stay in the second-level cache while the panels of b pass. */
enum { BLOCK_ROWS = 288, BLOCK_COLUMNS = 384, BLOCK_DEPTH = 288 };
_Static_assert(BLOCK_ROWS % 72 == 0, "a block holds whole tiles of 6, 8 or 9 rows");
_Static_assert(BC_ROWS_PER_MOMENT % 72 == 0 && BLOCK_ROWS % BC_ROWS_PER_MOMENT == 0,
               "moments are taken of whole tiles");

/* One worker's place in a product. The columns of b are cut into panels, which are numbered through all groups. */
typedef struct {
    const bc_product *product;
    int64_t rows, columns, depth; /* of one group */
    int panel_width;
    int64_t panels_per_group;
    int64_t row_unit;                  /* rows are shared out in multiples of this */
    int64_t c_start;                   /* of the split at hand */
    bc_range terms;                    /* of the split at hand */
    int64_t packed_term, packed_panel; /* what `panel` holds */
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
static void load_panel(walk *w, strip *s, int64_t term, int64_t panel) {
    if (s->depth == 0)
        return;
    int64_t column = panel % w->panels_per_group * w->panel_width;
    bc_matrix b = w->product->b;
    b.data += panel / w->panels_per_group * w->product->groups.b;
    bool whole_vectors = s->columns % LANES == 0 && bc_axis_is_plain(&b.columns) && b.columns.inner.stride == 1;
    if (whole_vectors && bc_axis_is_plain(&b.rows) && (b.rows.inner.stride == s->columns || s->rows <= MAX_TILE_ROWS)) {
        s->b_stride = b.rows.inner.stride;
        s->b = b.data + term * s->b_stride + column;
        return;
    }
    s->b = w->panel;
    s->b_stride = bc_round_up(s->columns, LANES);
    if (w->packed_term == term && w->packed_panel == panel)
        return;
    int64_t columns[MAX_TILE_COLUMNS];
    columns[0] = 0; /* a panel is never empty, which gcc 11 cannot see */
    list_offsets(&b.columns, column, s->columns, columns);
    pack_panel(&b, w->b_depth, s->depth, columns, s->columns, w->panel);
    w->packed_term = term;
    w->packed_panel = panel;
}

/* For a strip that is complete. `column` counts through all groups. */
static void finish_strip(const walk *w, const strip *s, int64_t first_row, int64_t column) {
    const bc_product *p = w->product;
    for (int64_t i = 0; has_late_epilogue(&p->c) && i < s->rows; i++)
        apply_late_epilogue(&p->c, s->c_start + s->c_rows[i], s->columns);
    int64_t pitch = p->groups.count * w->columns;
    for (int64_t i = 0; p->moments && i < s->rows; i += BC_ROWS_PER_MOMENT) {
        float *part = p->moments + (first_row + i) / BC_ROWS_PER_MOMENT * BC_PART_FIELDS * pitch + column;
        take_moments(p->c.to + s->c_start, s->c_rows + i, bc_min(BC_ROWS_PER_MOMENT, s->rows - i), s->columns, part,
                     pitch);
    }
}

/* Adds `terms` to a block of c whose rows are listed. The first terms are added to the addend, so that c may be the
 * same floats, and later ones to c. */
static void multiply_block(walk *w, bc_range rows, bc_range panels, bc_range terms) {
    const bc_product *p = w->product;
    bool last = terms.end == w->terms.end;
    strip s = {
        .rows = rows.end - rows.begin,
        .depth = terms.end - terms.begin,
        .a_rows = w->a_rows,
        .a_depth = w->a_depth,
        .c = last ? p->c : (bc_result){.to = p->c.to},
        .c_rows = w->c_rows,
    };
    s.c.addend = terms.begin > w->terms.begin ? p->c.to : p->c.addend;
    list_offsets(&p->a.columns, terms.begin, s.depth, w->a_depth);
    list_offsets(&p->b.rows, terms.begin, s.depth, w->b_depth);
    for (int64_t panel = panels.begin; panel < panels.end; panel++) {
        int64_t group = panel / w->panels_per_group, column = panel % w->panels_per_group * w->panel_width;
        s.columns = (int)bc_min(w->panel_width, w->columns - column);
        s.a = p->a.data + group * p->groups.a;
        s.c_start = w->c_start + group * p->groups.c + column;
        s.c.bias = last && p->c.bias ? p->c.bias + group * w->columns + column : NULL;
        load_panel(w, &s, terms.begin, panel);
        multiply_strip(&s);
        if (last)
            finish_strip(w, &s, rows.begin, group * w->columns + column);
    }
}

/* The `index`-th of `count` nearly equal parts of `whole`, cut at multiples of `unit`. */
static bc_range part_of(bc_range whole, int64_t index, int64_t count, int64_t unit) {
    int64_t units = bc_ceil_div(whole.end - whole.begin, unit);
    return (bc_range){whole.begin + units * index / count * unit,
                      bc_min(whole.end, whole.begin + units * (index + 1) / count * unit)};
}

static void multiply_rectangle(walk *w, int64_t split, bc_range rows, bc_range panels) {
    const bc_product *p = w->product;
    w->c_start = p->c_start + split * p->groups.count * w->rows * w->columns;
    w->terms = part_of((bc_range){0, w->depth}, split, p->splits, 1);
    int64_t panels_at_once = BLOCK_COLUMNS / w->panel_width;
    int64_t row_blocks = bc_ceil_div(rows.end - rows.begin, BLOCK_ROWS);
    /* An empty sum still has to write its zeros. */
    int64_t depth_blocks = bc_max(1, bc_ceil_div(w->terms.end - w->terms.begin, BLOCK_DEPTH));
    for (int64_t i = 0; i < row_blocks; i++) {
        bc_range block = part_of(rows, i, row_blocks, w->row_unit);
        list_rows(&p->a.rows, block, w->a_rows);
        list_rows(&p->c_rows, block, w->c_rows);
        for (int64_t panel = panels.begin; panel < panels.end; panel += panels_at_once)
            for (int64_t k = 0; k < depth_blocks; k++)
                multiply_block(w, block, (bc_range){panel, bc_min(panel + panels_at_once, panels.end)},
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
    w.panels_per_group = bc_ceil_div(w.columns, w.panel_width);
    w.row_unit = p->moments ? BC_ROWS_PER_MOMENT : tile_rows[w.panel_width / LANES];
    w.packed_term = w.packed_panel = -1;

    int64_t units_down = bc_ceil_div(w.rows, w.row_unit), panels = p->groups.count * w.panels_per_group;
    int64_t band_width = w.rows >= (int64_t)worker.count * BLOCK_ROWS ? panels : 1, bands = panels / band_width;
    bc_range share = bc_share(worker, p->splits * bands * units_down);
    for (int64_t at = share.begin; at < share.end;) {
        int64_t down = at % units_down, band = at / units_down % bands, split = at / units_down / bands;
        int64_t units = bc_min(units_down - down, share.end - at);
        int64_t across = units == units_down ? bc_min(bands - band, (share.end - at) / units_down) : 1;
        multiply_rectangle(&w, split, (bc_range){down * w.row_unit, bc_min((down + units) * w.row_unit, w.rows)},
                           (bc_range){band * band_width, (band + across) * band_width});
        at += units * across;
    }
}
