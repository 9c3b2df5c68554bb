#include "config/data_settings.h"

#include <stdio.h>

bc_text_list bc_as_text_list(bc_options *options, bc_node *node, bool paths) {
    if (!node)
        return (bc_text_list){0};
    bool many = node->kind == BC_LIST;
    int count = many ? node->count : 1;
    bc_text_list list = {.items = bc_options_alloc(options, (size_t)count, sizeof(char *)), .place = node->place};
    for (bc_node *item = many ? node->first : node; list.items && list.count < count; item = item->next)
        list.items[list.count++] = paths ? bc_as_path(options, item) : bc_as_text(options, item);
    return options->status == BC_OK ? list : (bc_text_list){0};
}

static void read_cifar(bc_options *options, bc_node *files, bc_source_kind kind, bc_source *source) {
    if (!files)
        return;
    bc_text_list list = bc_as_text_list(options, files, true);
    if (options->map->count > 1)
        bc_options_fail(options, NULL, "CIFAR files hold both images and labels; remove the keys beside '%s'",
                        files->key);
    else if (list.count == 0)
        bc_options_fail(options, files, "the list is empty; name at least one file");
    source->kind = kind;
    source->files = list.items;
    source->file_count = list.count;
}

bc_source bc_as_source(bc_options *options, bc_node *node) {
    bc_source source = {.kind = BC_SOURCE_NONE};
    if (!node)
        return source;
    if (node->kind != BC_MAP || bc_node_find(node, "csv")) {
        bc_options_fail(options, node,
                        "write a source as {x: FILE, y: FILE}, {cifar10: FILES} or {cifar100: FILES}; "
                        "folders and CSV files are not implemented");
        return source;
    }
    char owner[64];
    snprintf(owner, sizeof owner, "data%s%s", node->key ? "." : "", node->key ? node->key : "");
    bc_options keys = bc_options_open(options->document, node, owner, options->err);
    read_cifar(&keys, bc_option(&keys, "cifar10"), BC_SOURCE_CIFAR10, &source);
    read_cifar(&keys, bc_option(&keys, "cifar100"), BC_SOURCE_CIFAR100, &source);
    if (source.kind == BC_SOURCE_NONE) {
        source.kind = BC_SOURCE_ARRAYS;
        source.x = bc_as_path(&keys, bc_option_required(&keys, "x"));
        source.y = bc_as_path(&keys, bc_option_required(&keys, "y"));
    }
    bc_options_close_nested(options, &keys);
    source.place =
        bc_pool_format(&options->document->pool, "%s%s", node->place.origin, bc_line_suffix(node->place).text);
    if (!source.place && options->status == BC_OK)
        options->status = bc_fail_memory(options->err);
    return source;
}

void bc_read_data_settings(bc_options *section, bc_data_settings *settings) {
    settings->train = bc_as_source(section, bc_option(section, "train"));
    settings->validation = bc_as_source(section, bc_option(section, "validation"));
    settings->classes = bc_as_text_list(section, bc_option(section, "classes"), false);
    bc_option_refuse(section, "validation_split", "0|0.0");
    bc_option_refuse(section, "text", NULL);
    bc_option_refuse(section, "window", NULL);
    bc_option_refuse(section, "resize", NULL);
    bc_option_refuse(section, "on_error", "stop");
}
