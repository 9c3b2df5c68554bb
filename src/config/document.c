#include "config/document.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bc_phrase bc_line_suffix(bc_place place) {
    bc_phrase suffix = {""};
    if (place.line > 0)
        snprintf(suffix.text, sizeof suffix.text, ":%d:%d", place.line, place.column);
    return suffix;
}

void bc_error_at(bc_error *err, bc_place place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->status = BC_ERR_INPUT;
    bc_error_prepend(err, "%s%s: ", place.origin, bc_line_suffix(place).text);
}

void bc_document_free(bc_document *document) {
    bc_pool_free(&document->pool);
    *document = (bc_document){0};
}

bc_node *bc_node_new(bc_document *document, bc_node_kind kind, bc_place place) {
    bc_node *node = bc_pool_alloc(&document->pool, 1, sizeof *node);
    if (node)
        *node = (bc_node){.kind = kind, .place = place, .key_place = place, .text = ""};
    document->node_count++;
    return node;
}

void bc_node_append(bc_node *parent, bc_node *child) {
    child->next = NULL;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
}

bc_node *bc_node_find(const bc_node *map, const char *key) {
    for (bc_node *entry = map && map->kind == BC_MAP ? map->first : NULL; entry; entry = entry->next)
        if (strcmp(entry->key, key) == 0)
            return entry;
    return NULL;
}

bool bc_node_is_null(const bc_node *node) {
    /* `None` is not YAML, but is what comes along when options are copied from Python. */
    static const char *const spellings[] = {"", "~", "null", "Null", "NULL", "None"};
    for (int i = 0; node->kind == BC_SCALAR && !node->quoted && i < BC_COUNT(spellings); i++)
        if (strcmp(node->text, spellings[i]) == 0)
            return true;
    return false;
}

bc_node *bc_node_entry(bc_document *document, bc_node *map, const char *key) {
    bc_node *entry = bc_node_find(map, key);
    if (entry)
        return entry;
    entry = bc_node_new(document, BC_SCALAR, map->place);
    if (entry) {
        entry->key = key;
        bc_node_append(map, entry);
    }
    return entry;
}

void bc_node_replace(bc_node *node, const bc_node *value) {
    bc_node replaced = *value;
    replaced.key = node->key;
    replaced.key_place = node->key_place;
    replaced.next = node->next;
    *node = replaced;
}

bool bc_node_wrap(bc_document *document, bc_node *node, const char *key) {
    bc_node map = {.kind = BC_MAP, .place = node->place, .text = ""};
    bc_node *entry = bc_node_entry(document, &map, key);
    if (entry) {
        bc_node_replace(entry, node);
        bc_node_replace(node, &map);
    }
    return entry != NULL;
}

bool bc_node_expand_name(bc_document *document, bc_node *node) {
    if (!bc_node_wrap(document, node, node->text))
        return false;
    node->first->text = "";
    node->first->quoted = false;
    return true;
}
