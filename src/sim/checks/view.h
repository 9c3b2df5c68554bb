/* Views: vector clocks that are cheap to copy and to join, however many threads the grid has.
 *
 * A view maps keys to times. It is a tree that never changes once made, so views share the branches in which they
 * agree, and a join visits only those in which they differ. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The number of its root. View 0 gives time 0 for every key. */
typedef uint32_t bc_sim_view;

enum { BC_SIM_VIEW_FAN_BITS = 3, BC_SIM_VIEW_FAN = 1 << BC_SIM_VIEW_FAN_BITS, BC_SIM_REMEMBERED_JOINS = 16 };

typedef struct {
    uint32_t below[BC_SIM_VIEW_FAN]; /* nodes, or at the lowest level times */
} bc_sim_view_node;

typedef struct {
    bc_sim_view_node *nodes; /* the first is number 1 */
    uint32_t count, capacity;
    int levels;
    bool failed; /* memory ran out, and views since then are incomplete */
    struct {
        bc_sim_view a, b, both;
    } joins[BC_SIM_REMEMBERED_JOINS]; /* the lanes of a warp mostly ask for the same one */
} bc_sim_views;

uint32_t bc_sim_view_time(const bc_sim_views *views, bc_sim_view view, uint64_t key);

/* The view with one key's time at least `time`. */
bc_sim_view bc_sim_view_raise(bc_sim_views *views, bc_sim_view view, uint64_t key, uint32_t time);

/* The later time of the two, for every key. */
bc_sim_view bc_sim_view_join(bc_sim_views *views, bc_sim_view a, bc_sim_view b);

/* Drops all but the first `count` nodes, and with them the views made since there were that many. */
void bc_sim_views_rewind(bc_sim_views *views, uint32_t count);
