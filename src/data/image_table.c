/* A CSV file with a row per image. */
#include "data/image_list.h"

#include <inttypes.h>
#include <string.h>

#include "formats/csv.h"

enum { MOST_TITLE_ROWS = 20 };

typedef struct {
    const bc_table_layout *layout;
    bc_image_list *list;
    bc_csv csv;
    const char *folder;
    int *columns; /* the image's, then the labels' */
    int column_count, width;
    const bc_warnings *warnings;
    bool warned_of_drives;
} table;

static const char *column_name(const table *t, int index) {
    return index == 0 ? t->layout->image : t->layout->labels.names[index - 1];
}

/* Returns how many of the columns the current record names or, without a header, has. */
static int find_columns(table *t) {
    int found = 0;
    for (int i = 0; i < t->column_count; i++) {
        int64_t position = -1;
        if (t->layout->header)
            position = bc_csv_find(&t->csv, column_name(t, i));
        else if (!bc_parse_integer(column_name(t, i), &position) || position >= t->csv.count)
            position = -1;
        t->columns[i] = (int)position;
        found += position >= 0;
    }
    return found;
}

static void describe_missing_column(const table *t, bc_error *err) {
    int missing = 0;
    while (t->columns[missing] >= 0)
        missing++;
    bc_error_set(err, BC_ERR_INPUT, "%s:%" PRId64 ": there is no column '%s'; this row holds ", t->csv.path,
                 t->csv.line, column_name(t, missing));
    for (int i = 0; i < bc_min(t->csv.count, 20); i++)
        bc_error_append(err, "%s'%.60s'", i ? ", " : "", t->csv.fields[i]);
    bc_error_append(err, t->layout->header
                             ? ". Name one of them or, if the file has no header, set `header: false` and "
                               "give positions from 0"
                             : ". With `header: false`, columns go by position, from 0");
}

/* The header is the first row that names every column: a title may stand above it. */
static bc_status read_header(table *t, bc_error *err) {
    bc_error_set(err, BC_ERR_INPUT, "%s: it has no rows; check the code that wrote it", t->csv.path);
    int best = 0;
    for (int row = 0; row <= (t->layout->header ? MOST_TITLE_ROWS : 0); row++) {
        BC_TRY(bc_csv_next(&t->csv, err));
        int found = find_columns(t), likeness = t->csv.count > 0 ? 1 + (t->csv.count > 1) + 2 * found : 0;
        if (found == t->column_count) {
            t->width = t->csv.count;
            if (!t->layout->header)
                bc_csv_rewind(&t->csv);
            return BC_OK;
        }
        if (likeness > best)
            describe_missing_column(t, err);
        best = (int)bc_max(best, likeness);
    }
    return BC_ERR_INPUT;
}

static bc_status check_record(const table *t, bc_error *err) {
    for (int i = t->width; i < t->csv.count; i++)
        if (*t->csv.fields[i])
            return bc_fail(err, BC_ERR_INPUT,
                           "%s:%" PRId64 ": this row has %d fields, and the first has %d; put a field that holds '%c' "
                           "in quotes",
                           t->csv.path, t->csv.line, t->csv.count, t->width, t->csv.delimiter);
    return BC_OK;
}

static const char *field(const table *t, int index) {
    return t->columns[index] < t->csv.count ? t->csv.fields[t->columns[index]] : "";
}

/* Of a path on a drive of another computer, the longest end that exists in our folder. */
static const char *find_moved(table *t, const char *written) {
    for (const char *slash = strchr(written, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *path = bc_path_join(&t->list->pool, t->folder, slash + 1);
        if (path && (slash[1] == '/' || !bc_path_exists(path)))
            continue;
        if (path && !t->warned_of_drives)
            bc_warn(t->warnings, "%s:%" PRId64 ": there is no drive %.2s here, so %s is taken to be %s, and the like",
                    t->csv.path, t->csv.line, written, written, path);
        t->warned_of_drives = true;
        return path;
    }
    return written;
}

/* Takes Windows's backslashes, and a name without its extension. NULL when memory runs out. */
static const char *find_image(table *t, const char *typed) {
    static const char *const extensions[] = {".jpg", ".png", ".jpeg", ".JPG", ".JPEG", ".PNG", ".bmp", ".gif"};
    bc_pool *pool = &t->list->pool;
    const char *path = bc_path_join(pool, t->folder, typed);
    bool plain = bc_has_image_extension(typed) && !strpbrk(typed, "\\:");
    if (!path || plain || bc_path_exists(path))
        return path;
    char *written = bc_pool_format(pool, "%s", typed);
    if (!written)
        return NULL;
    for (char *backslash = strchr(written, '\\'); backslash; backslash = strchr(backslash, '\\'))
        *backslash = '/';
    if (bc_starts_with(written + 1, ":/"))
        return find_moved(t, written);
    path = bc_path_join(pool, t->folder, written);
    for (int i = 0; path && !bc_has_image_extension(path) && i < BC_COUNT(extensions); i++) {
        const char *whole = bc_pool_format(pool, "%s%s", path, extensions[i]);
        if (!whole || bc_path_exists(whole))
            return whole;
    }
    return path;
}

static bc_status add_row(table *t, bc_error *err) {
    bc_pool *pool = &t->list->pool;
    bc_listed_image image = {.path = *field(t, 0) ? find_image(t, field(t, 0)) : "", .line = t->csv.line};
    image.identity = bc_identity_of(field(t, 0));
    image.labels = bc_pool_alloc(pool, (size_t)t->column_count - 1, sizeof *image.labels);
    bool allocated = image.path && image.labels;
    for (int i = 0; allocated && i < t->column_count; i++) {
        if (i > 0)
            allocated = (image.labels[i - 1] = bc_pool_format(pool, "%s", field(t, i))) != NULL;
        if (allocated && !*field(t, i) && !image.fault)
            allocated = (image.fault = bc_pool_format(pool, "column '%s' is empty; fill it in, or remove the row",
                                                      column_name(t, i))) != NULL;
    }
    if (!allocated)
        return bc_fail_memory(err);
    bool inside = bc_starts_with(image.path, t->folder) && image.path[strlen(t->folder)] == '/';
    image.name = inside && !strstr(image.path + strlen(t->folder), "/../") ? image.path + strlen(t->folder) + 1
                                                                           : bc_path_name(image.path);
    return bc_image_list_add(t->list, image, err);
}

/* One message serves better than one for every row. */
static bc_status check_any_exists(const table *t, bc_error *err) {
    const bc_image_list *list = t->list;
    for (int64_t i = 0; i < list->count; i++)
        if (bc_path_exists(list->images[i].path))
            return BC_OK;
    if (list->count == 0)
        return bc_fail(err, BC_ERR_INPUT, "%s: it has no rows below its header; check the code that wrote it",
                       t->csv.path);
    return bc_fail(err, BC_ERR_INPUT,
                   "%s:%" PRId64 ": neither '%s' nor any other file of column '%s' exists; add `folder: DIR` to say "
                   "where the paths start",
                   t->csv.path, list->images[0].line, list->images[0].path, t->layout->image);
}

static bc_status read_table(table *t, const char *path, bc_error *err) {
    t->folder = t->layout->folder ? t->layout->folder : bc_path_folder(&t->list->pool, path);
    t->columns = bc_pool_alloc(&t->list->pool, (size_t)t->column_count, sizeof *t->columns);
    if (!t->folder || !t->columns)
        return bc_fail_memory(err);
    BC_TRY(bc_csv_open(&t->csv, path, err));
    BC_TRY(read_header(t, err));
    for (;;) {
        BC_TRY(bc_csv_next(&t->csv, err));
        if (t->csv.count == 0)
            return check_any_exists(t, err);
        BC_TRY(check_record(t, err));
        BC_TRY(add_row(t, err));
    }
}

bc_status bc_list_table(const bc_source *source, bool targets, const bc_warnings *warnings, bc_image_list *list,
                        bc_error *err) {
    if (!source->table.image || (targets && source->table.labels.count == 0))
        return bc_fail(err, BC_ERR_INPUT, "%s: name its columns, as in '{csv: %s, image: COLUMN%s}'", source->x,
                       source->x, targets ? ", label: COLUMN" : "");
    table t = {.layout = &source->table,
               .list = list,
               .column_count = 1 + (targets ? source->table.labels.count : 0),
               .warnings = warnings};
    bc_status status = read_table(&t, source->x, err);
    bc_csv_close(&t.csv);
    return status;
}
