#include "sim/checks/view.h"

#include "base/memory.h"

#include <string.h>

static bc_sim_view_node node_at(const bc_sim_views *views, uint32_t number) {
    return number ? views->nodes[number - 1] : (bc_sim_view_node){0};
}

static uint32_t add_node(bc_sim_views *views, const bc_sim_view_node *node) {
    if (views->count == views->capacity) {
        uint32_t capacity = views->capacity ? 2 * views->capacity : 256;
        bc_sim_view_node *nodes = capacity ? bc_resize(views->nodes, capacity, sizeof *nodes) : NULL;
        if (!nodes) {
            views->failed = true;
            return 0;
        }
        views->nodes = nodes;
        views->capacity = capacity;
    }
    views->nodes[views->count++] = *node;
    return views->count;
}

static unsigned digit(uint64_t key, int level) {
    return key >> (level - 1) * BC_SIM_VIEW_FAN_BITS & (BC_SIM_VIEW_FAN - 1);
}

uint32_t bc_sim_view_time(const bc_sim_views *views, bc_sim_view view, uint64_t key) {
    for (int level = views->levels; level > 0 && view; level--)
        view = views->nodes[view - 1].below[digit(key, level)];
    return view;
}

static uint32_t replace(bc_sim_views *views, uint32_t number, int level, uint64_t key, uint32_t time) {
    if (level == 0)
        return time;
    bc_sim_view_node node = node_at(views, number);
    uint32_t *branch = &node.below[digit(key, level)];
    *branch = replace(views, *branch, level - 1, key, time);
    return add_node(views, &node);
}

bc_sim_view bc_sim_view_raise(bc_sim_views *views, bc_sim_view view, uint64_t key, uint32_t time) {
    return bc_sim_view_time(views, view, key) >= time ? view : replace(views, view, views->levels, key, time);
}

static uint32_t join(bc_sim_views *views, uint32_t a, uint32_t b, int level) {
    if (level == 0 || a == b || !a || !b)
        return a > b ? a : b;
    bc_sim_view_node first = node_at(views, a), second = node_at(views, b), both;
    for (int i = 0; i < BC_SIM_VIEW_FAN; i++)
        both.below[i] = join(views, first.below[i], second.below[i], level - 1);
    bool is_first = memcmp(&both, &first, sizeof both) == 0, is_second = memcmp(&both, &second, sizeof both) == 0;
    if (is_first && is_second)
        return a < b ? a : b;
    return is_first ? a : is_second ? b : add_node(views, &both);
}

bc_sim_view bc_sim_view_join(bc_sim_views *views, bc_sim_view a, bc_sim_view b) {
    if (a == b || !a || !b)
        return a > b ? a : b;
    unsigned slot = (a * 0x9E3779B1u + b * 0x85EBCA6Bu) >> 16 & (BC_SIM_REMEMBERED_JOINS - 1);
    if (views->joins[slot].a != a || views->joins[slot].b != b) {
        views->joins[slot].both = join(views, a, b, views->levels);
        views->joins[slot].a = a;
        views->joins[slot].b = b;
    }
    return views->joins[slot].both;
}

void bc_sim_views_rewind(bc_sim_views *views, uint32_t count) {
    views->count = count;
    memset(views->joins, 0, sizeof views->joins);
}
