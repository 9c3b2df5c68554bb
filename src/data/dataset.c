#include "data/dataset.h"

#include <inttypes.h>
#include <string.h>

#include "data/check.h"
#include "formats/array_file.h"
#include "formats/cifar.h"

/* The samples of one pair of arrays, or of one CIFAR file. */
typedef struct {
    bc_array x, y;
    int64_t first_sample;
} part;

struct bc_dataset {
    bc_pool pool; /* holds the names */
    part *parts;
    int part_count;
    int64_t samples;
    bc_batch_format format;
};

/* An empty part at the end, or NULL when memory runs out. */
static part *add_part(bc_dataset *dataset) {
    part *parts = bc_resize(dataset->parts, (size_t)dataset->part_count + 1, sizeof *parts);
    if (!parts)
        return NULL;
    dataset->parts = parts;
    parts[dataset->part_count] = (part){0};
    return &parts[dataset->part_count++];
}

static bc_status open_array(bc_dataset *dataset, const char *location, bc_array *array, bc_error *err) {
    const char *name = bc_pool_format(&dataset->pool, "%s", location);
    return name ? bc_array_file_open(name, array, err) : bc_fail_memory(err);
}

static bc_status open_arrays(bc_dataset *dataset, const bc_source *source, bool with_targets, bc_error *err) {
    if (with_targets && !source->y)
        return bc_fail(err, BC_ERR_INPUT, "%s: these inputs come without targets; give both, as {x: FILE, y: FILE}",
                       source->x);
    part *added = add_part(dataset);
    if (!added)
        return bc_fail_memory(err);
    BC_TRY(open_array(dataset, source->x, &added->x, err));
    return with_targets ? open_array(dataset, source->y, &added->y, err) : BC_OK;
}

/* A NULL `path` stands for an allocation that failed. */
static bc_status open_cifar_file(bc_dataset *dataset, const char *path, int classes, bc_error *err) {
    part *added = path ? add_part(dataset) : NULL;
    return added ? bc_cifar_open(path, classes, &added->x, &added->y, err) : bc_fail_memory(err);
}

static bc_status open_cifar_pattern(bc_dataset *dataset, const char *path, int classes, bc_error *err) {
    const char *pattern = bc_path_name(path);
    if (!strchr(pattern, '*'))
        return open_cifar_file(dataset, bc_pool_format(&dataset->pool, "%s", path), classes, err);
    const char *folder = bc_path_folder(&dataset->pool, path);
    if (!folder)
        return bc_fail_memory(err);
    bc_names listing;
    BC_TRY(bc_folder_list(&dataset->pool, folder, &listing, err));
    int parts_before = dataset->part_count;
    for (int i = 0; i < listing.count; i++) {
        const char *name = listing.names[i];
        bool hidden = name[0] == '.' && pattern[0] != '.';
        if (!hidden && bc_matches(pattern, name))
            BC_TRY(open_cifar_file(dataset, bc_path_join(&dataset->pool, folder, name), classes, err));
    }
    if (dataset->part_count == parts_before)
        return bc_fail(err, BC_ERR_INPUT, "%s: no file fits this pattern; check it (CIFAR-%d's files are %s)", path,
                       classes, classes == 10 ? "data_batch_*.bin and test_batch.bin" : "train.bin and test.bin");
    return BC_OK;
}

static bc_status open_parts(bc_dataset *dataset, const bc_source *source, bool with_targets, bc_error *err) {
    if (source->kind == BC_SOURCE_ARRAYS)
        return open_arrays(dataset, source, with_targets, err);
    for (int i = 0; i < source->file_count; i++)
        BC_TRY(open_cifar_pattern(dataset, source->files[i], source->kind == BC_SOURCE_CIFAR100 ? 100 : 10, err));
    if (dataset->part_count == 0)
        return bc_fail(err, BC_ERR_INPUT, "no data is given; name it as {x: FILE, y: FILE} or {cifar10: FILES}");
    return BC_OK;
}

static bc_status check_shapes(bc_dataset *dataset, const bc_data_needs *needs, bc_error *err) {
    bc_batch_format *format = &dataset->format;
    for (int i = 0; i < dataset->part_count; i++) {
        part *next = &dataset->parts[i];
        BC_TRY(bc_check_input_shape(&next->x, needs, err));
        format->input_type = next->x.type.kind == BC_SCALAR_U8 ? BC_U8 : BC_F32;
        format->input_count = bc_shape_count(needs->input);
        if (needs->targets != BC_TARGETS_NONE) {
            BC_TRY(bc_check_target_shape(&next->x, &next->y, needs, &format->target_type, err));
            format->target_count = bc_shape_count(bc_array_row_shape(&next->y));
        }
        next->first_sample = dataset->samples;
        dataset->samples += next->x.dims[0];
        if (dataset->samples > INT32_MAX)
            return bc_fail(err, BC_ERR_INPUT, "%s: %s samples are more than the limit of %s; use a part of them",
                           next->x.name, bc_count_text(dataset->samples).text, bc_count_text(INT32_MAX).text);
    }
    return BC_OK;
}

static void warn_of_empty_classes(const char *name, const bool *seen, int64_t classes, const bc_warnings *warnings) {
    enum { MOST_LISTED = 8 };
    int64_t missing = 0;
    bc_buffer list = {0};
    for (int64_t c = 0; c < classes; c++)
        if (!seen[c] && missing++ < MOST_LISTED)
            bc_buffer_format(&list, "%s%" PRId64, missing > 1 ? ", " : "", c);
    if (missing > MOST_LISTED)
        bc_buffer_format(&list, " and %s more", bc_count_text(missing - MOST_LISTED).text);
    if (missing > 0)
        bc_warn(warnings,
                "%s: no sample has class %s (the model has %s classes); check the labels and the size of "
                "the last layer",
                name, list.failed ? "?" : list.data, bc_count_text(classes).text);
    bc_buffer_free(&list);
}

static bc_status check_classes(const bc_dataset *dataset, int64_t classes, const bc_warnings *warnings, bc_error *err) {
    bool *seen = bc_alloc((size_t)classes, sizeof *seen);
    bc_status status = seen ? BC_OK : bc_fail_memory(err);
    for (int i = 0; i < dataset->part_count && status == BC_OK; i++) {
        const bc_array *y = &dataset->parts[i].y;
        status = dataset->format.target_type == BC_I32 ? bc_check_class_numbers(y, classes, seen, err)
                                                       : bc_check_one_hot(y, classes, seen, err);
    }
    if (status == BC_OK)
        warn_of_empty_classes(dataset->part_count == 1 ? dataset->parts[0].y.name : "the CIFAR files", seen, classes,
                              warnings);
    bc_free(seen);
    return status;
}

static bc_status load(bc_dataset *dataset, const bc_source *source, const bc_data_needs *needs,
                      const bc_warnings *warnings, bc_error *err) {
    bool with_targets = needs->targets != BC_TARGETS_NONE;
    BC_TRY(open_parts(dataset, source, with_targets, err));
    BC_TRY(check_shapes(dataset, needs, err));
    for (int i = 0; i < dataset->part_count; i++) {
        BC_TRY(bc_check_finite(&dataset->parts[i].x, err));
        if (with_targets)
            BC_TRY(bc_check_finite(&dataset->parts[i].y, err));
        if (needs->targets == BC_TARGETS_BINARY)
            BC_TRY(bc_check_binary(&dataset->parts[i].y, err));
    }
    if (needs->targets == BC_TARGETS_CLASSES)
        return check_classes(dataset, bc_shape_last(needs->output), warnings, err);
    return BC_OK;
}

bc_status bc_dataset_open(const bc_source *source, const bc_data_needs *needs, const bc_warnings *warnings,
                          bc_dataset **dataset, bc_error *err) {
    *dataset = NULL;
    bc_dataset *made = bc_alloc(1, sizeof *made);
    if (!made)
        return bc_fail_memory(err);
    bc_status status = load(made, source, needs, warnings, err);
    if (status == BC_OK) {
        *dataset = made;
        return BC_OK;
    }
    if (source->place)
        bc_error_prepend(err, "%s: ", source->place);
    bc_dataset_close(made);
    return status;
}

void bc_dataset_close(bc_dataset *dataset) {
    if (!dataset)
        return;
    for (int i = 0; i < dataset->part_count; i++) {
        bc_array_close(&dataset->parts[i].x);
        bc_array_close(&dataset->parts[i].y);
    }
    bc_free(dataset->parts);
    bc_pool_free(&dataset->pool);
    bc_free(dataset);
}

int64_t bc_dataset_samples(const bc_dataset *dataset) {
    return dataset->samples;
}

bc_batch_format bc_dataset_format(const bc_dataset *dataset) {
    return dataset->format;
}

static const part *find_part(const bc_dataset *dataset, int64_t sample) {
    const part *found = &dataset->parts[dataset->part_count - 1];
    while (found->first_sample > sample)
        found--;
    return found;
}

/* Converts a row of `count` elements into place `slot` of `rows`. */
static void convert_row(const bc_array *array, int64_t row, bc_dtype type, int64_t count, void *rows, int64_t slot) {
    if (type == BC_U8)
        bc_array_row_bytes(array, row, (uint8_t *)rows + slot * count);
    else if (type == BC_F32)
        bc_array_row_floats(array, row, (float *)rows + slot * count);
    else
        for (int64_t i = 0; i < count; i++)
            ((int32_t *)rows)[slot * count + i] = (int32_t)bc_array_element(array, row, i);
}

void bc_dataset_gather(const bc_dataset *dataset, const int32_t *samples, int64_t count, void *batch) {
    bc_batch_format format = dataset->format;
    void *targets = (uint8_t *)batch + bc_batch_target_offset(format, count);
    for (int64_t slot = 0; slot < count; slot++) {
        const part *holder = find_part(dataset, samples[slot]);
        int64_t row = samples[slot] - holder->first_sample;
        convert_row(&holder->x, row, format.input_type, format.input_count, batch, slot);
        if (format.target_count > 0)
            convert_row(&holder->y, row, format.target_type, format.target_count, targets, slot);
    }
}
