#include "cpu/matrix.h"

bc_axis bc_nested_axis(bc_loop outer, bc_loop middle, bc_loop inner) {
    const bc_loop given[] = {middle, outer};
    bc_loop joined[] = {inner, {1, 0}, {1, 0}};
    bc_loop *last = joined;
    for (int i = 0; i < BC_COUNT(given); i++) {
        if (last->size == 1)
            *last = given[i];
        else if (given[i].size == 1 || given[i].stride == last->size * last->stride)
            last->size *= given[i].size;
        else
            *++last = given[i];
    }
    return (bc_axis){.outer = joined[2], .middle = joined[1], .inner = joined[0]};
}
