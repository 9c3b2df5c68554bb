/* Geometric layers as moves of pixels: neighbours share one resampling, and per-pixel targets follow the images. */
#include "layers/augmenting.h"

#include <assert.h>
#include <inttypes.h>

enum { MAX_SIDE = 1 << 20 };

static bc_layer *source_of(const bc_layer *layer) {
    return layer->source_count == 1 ? layer->sources[0] : NULL;
}

static bc_move_settings *settings_of(const bc_layer *layer) {
    return layer->settings;
}

bool bc_is_move(const bc_layer *layer) {
    return layer->settings && (layer->kind->lower == bc_lower_move || bc_is_padding(layer));
}

void bc_check_sides(const bc_layer *layer, bc_options *options) {
    if (bc_max(layer->input.dims[0], layer->input.dims[1]) > MAX_SIDE)
        bc_options_fail(options, NULL, "its input %s passes the limit of 2^20 pixels a side; use a smaller one",
                        bc_shape_text(layer->input).text);
}

void bc_make_move(bc_layer *layer, bc_options *options, bc_move_settings settings) {
    bc_check_sides(layer, options);
    settings.move.h = (int32_t)layer->input.dims[0];
    settings.move.w = (int32_t)layer->input.dims[1];
    settings.move.out_h = (int32_t)layer->output.dims[0];
    settings.move.out_w = (int32_t)layer->output.dims[1];
    layer->settings = bc_options_alloc(options, 1, sizeof settings);
    if (layer->settings)
        *settings_of(layer) = settings;
}

static bool keeps_size(const bc_layer *layer) {
    return layer->weight_count == 0 && bc_shape_equal(layer->input, layer->output);
}

/* Padding and then cropping is a way to shift, so such a padding is a move too: a crop from outside the image. */
static void adopt_paddings(bc_options *section, const bc_layer *crop) {
    for (bc_layer *layer = source_of(crop); layer && (bc_is_padding(layer) || keeps_size(layer));
         layer = source_of(layer)) {
        if (!bc_is_padding(layer))
            continue;
        float top = -(float)layer->as.augment.padding.top, left = -(float)layer->as.augment.padding.left;
        bc_move move = {.kind = BC_CROP, .rows = {top, top}, .columns = {left, left}};
        bc_make_move(layer, section, (bc_move_settings){.move = move, .stage.fill = BC_FILL_CONSTANT});
    }
}

/* A wrap blends the two ends of its input, and a blend after a rounding would be rounded away. Both need real pixels
 * to start from. */
static bool can_join_its_source(const bc_layer *layer) {
    const bc_layer *source = source_of(layer);
    const bc_move_settings *own = settings_of(layer);
    if (!source || !bc_is_move(source) || source->readers != 1 || own->stage.fill == BC_FILL_WRAP)
        return false;
    int count = settings_of(source)->earlier + 1;
    for (int i = 0; i < count; i++, source = source_of(source))
        if (own->blends && settings_of(source)->stage.rounds)
            return false;
    return count < BC_MAX_MOVES;
}

static bool is_image(bc_shape shape) {
    return shape.rank == 3 && shape.dims[0] * shape.dims[1] > 1;
}

/* Whether the output is an image that has only been reshaped. */
static bool ends_in_a_reshaped_image(const bc_network *network) {
    const bc_layer *layer = &network->layers[network->layer_count - 1];
    for (; layer && (layer->kind->only_reshapes || keeps_size(layer)); layer = source_of(layer))
        if (is_image(layer->input))
            return true;
    return false;
}

/* The first later layer that reads from before `layer`, and so bypasses it; or NULL. */
static const bc_layer *find_bypass(const bc_network *network, const bc_layer *layer) {
    for (const bc_layer *later = layer + 1; later < network->layers + network->layer_count; later++)
        for (int k = 0; k < later->source_count; k++)
            if (!later->sources[k] || later->sources[k] < layer)
                return later;
    return NULL;
}

/* The targets' extent before a move, from that after it; 0 if they cannot follow. They are taken to cover the whole
 * image, which is plausible only if one extent is a multiple of the other. A flip needs no more than a common middle.
 */
static int64_t extent_before(int64_t target, int64_t in, int64_t out, bool flip) {
    bool multiple = flip || target % out == 0 || out % target == 0;
    return multiple && target * in % out == 0 && target * in / out <= MAX_SIDE ? target * in / out : 0;
}

/* Turns `network->target` from the shape after the layer into that before it. */
static bc_status attach_targets(bc_network *network, const bc_layer *layer, bc_error *err) {
    bc_move_settings *settings = settings_of(layer);
    const bc_move *move = &settings->move;
    int64_t *dims = network->target.dims;
    const bc_layer *bypass = find_bypass(network, layer);
    if (bypass)
        return bc_fail_at(err, layer->place,
                          "layer '%s': the targets must move with the image, but '%s' reads one that has not moved; "
                          "put this layer before the model branches",
                          layer->name, bypass->name);
    int64_t height = extent_before(dims[0], move->h, move->out_h, move->kind == BC_FLIP);
    int64_t width = extent_before(dims[1], move->w, move->out_w, move->kind == BC_FLIP);
    if (height == 0 || width == 0)
        return bc_fail_at(err, layer->place,
                          "layer '%s': targets of %" PRId64 "x%" PRId64 " pixels cannot move with its images, which go "
                          "from %s to %s; make the model's output as large as the image (as with `padding: same`), or "
                          "larger or smaller by a whole factor that suits both sizes",
                          layer->name, dims[0], dims[1], bc_shape_text(layer->input).text,
                          bc_shape_text(layer->output).text);
    settings->scale_h = (float)dims[0] / (float)move->out_h;
    settings->scale_w = (float)dims[1] / (float)move->out_w;
    dims[0] = height;
    dims[1] = width;
    if (bc_shape_count(network->target) > BC_MAX_ELEMENTS)
        return bc_fail_at(err, layer->place,
                          "layer '%s': its targets %s pass the limit of %s values in one tensor; crop less",
                          layer->name, bc_shape_text(network->target).text, bc_count_text(BC_MAX_ELEMENTS).text);
    return BC_OK;
}

void bc_find_target_shape(bc_options *section, bc_network *network) {
    bc_layer *const first = network->layers, *const end = first + network->layer_count;
    for (const bc_layer *layer = first; layer < end; layer++)
        if (bc_is_move(layer) && settings_of(layer)->move.kind == BC_CROP)
            adopt_paddings(section, layer);
    for (const bc_layer *layer = first; layer < end; layer++)
        if (bc_is_move(layer) && can_join_its_source(layer)) {
            settings_of(source_of(layer))->deferred = true;
            settings_of(layer)->earlier = settings_of(source_of(layer))->earlier + 1;
        }
    network->target = network->output;
    for (int i = network->layer_count - 1; section->status == BC_OK && i >= 0; i--) {
        if (bc_is_move(&first[i]) && is_image(network->output))
            section->status = attach_targets(network, &first[i], section->err);
        else if (bc_is_move(&first[i]) && ends_in_a_reshaped_image(network))
            section->status =
                bc_fail_at(section->err, first[i].place,
                           "layer '%s': per-pixel targets must move with the image, but the model reshapes "
                           "its output to %s; remove that reshape, since losses take [height, width, "
                           "channels]",
                           first[i].name, bc_shape_text(network->output).text);
    }
}

typedef struct {
    bc_moves moves;
    bc_warp warp;
} pass;

/* Outside training only the changes of size are left, and a crop takes the centre. */
static void add_move(pass *p, const bc_layer *layer, const bc_lowering *lowering) {
    const bc_move_settings *settings = settings_of(layer);
    if (settings->earlier > 0)
        add_move(p, source_of(layer), lowering);
    bc_move move = settings->move;
    if (!lowering->training && move.kind != BC_CROP)
        return;
    if (!lowering->training) {
        move.rows.low = move.rows.high = floorf((move.rows.low + move.rows.high) / 2);
        move.columns.low = move.columns.high = floorf((move.columns.low + move.columns.high) / 2);
    }
    move.key = bc_layer_key(layer, lowering->seed, BC_RANDOM_AUGMENT);
    p->moves.moves[p->moves.count++] = move;
    bc_warp_stage *stage = &p->warp.stages[p->warp.count++];
    *stage = settings->stage;
    stage->h = move.h;
    stage->w = move.w;
    p->warp.nearest &= !settings->blends;
}

static int32_t scaled(int32_t extent, float scale) {
    return (int32_t)lround(extent * (double)scale);
}

/* Classes are never blended, and a constant fill is the ignored class or else class 0. Other targets are treated as
 * images. */
static bc_tensor *move_targets(pass p, const bc_move_settings *settings, const bc_lowering *lowering, bc_tensor *maps) {
    bc_tensor *targets = *lowering->targets;
    bc_warp *warp = &p.warp;
    const bc_loss *loss = lowering->loss;
    bool categorical = loss->kind == BC_LOSS_CATEGORICAL, classes = categorical || loss->kind == BC_LOSS_BINARY;
    bool rescaled = settings->scale_h != 1 || settings->scale_w != 1;
    warp->nearest = classes || (warp->nearest && !rescaled);
    warp->one_hot = categorical && targets->type != BC_I32;
    float no_class = warp->one_hot ? 1.0f : loss->ignores ? (float)loss->ignored_class : 0.0f;
    for (bc_warp_stage *stage = warp->stages; stage < warp->stages + warp->count; stage++) {
        stage->h = scaled(stage->h, settings->scale_h);
        stage->w = scaled(stage->w, settings->scale_w);
        stage->fill_value = classes ? no_class : stage->fill_value;
    }
    warp->out.h = scaled(warp->out.h, settings->scale_h);
    warp->out.w = scaled(warp->out.w, settings->scale_w);
    warp->out.c = targets->type == BC_I32 ? 1 : (int32_t)bc_shape_last(lowering->network->target);
    assert(targets->count == (int64_t)warp->out.n * warp->stages[0].h * warp->stages[0].w * warp->out.c);
    p.moves.scale_h = settings->scale_h;
    p.moves.scale_w = settings->scale_w;
    if (rescaled)
        maps = bc_emit_maps(lowering->program, &p.moves, lowering->step_state);
    return bc_emit_warp(lowering->program, warp, targets, maps);
}

bc_tensor *bc_lower_move(const bc_layer *layer, const bc_lowering *lowering, bc_tensor *x) {
    const bc_move_settings *settings = settings_of(layer);
    if (settings->deferred)
        return x;
    bc_images out = {lowering->samples, settings->move.out_h, settings->move.out_w,
                     (int32_t)bc_shape_last(layer->output)};
    pass p = {.moves = {.samples = out.n, .scale_h = 1, .scale_w = 1}, .warp = {.out = out, .nearest = true}};
    add_move(&p, layer, lowering);
    if (p.moves.count == 0)
        return x;
    bc_tensor *maps = bc_emit_maps(lowering->program, &p.moves, lowering->step_state);
    if (lowering->targets && settings->scale_h > 0)
        *lowering->targets = move_targets(p, settings, lowering, maps);
    return bc_emit_warp(lowering->program, &p.warp, x, maps);
}
