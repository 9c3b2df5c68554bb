/* The memory plan: tensors whose lifetimes do not meet share the same bytes of one arena. */
#include "graph/passes.h"

#include <stdlib.h>

/* Bytes that one tensor needs, or a chain of tensors each computed in place of the last. */
typedef struct {
    int first, last; /* the ops that first write and last use it */
    int64_t bytes, offset;
} buffer;

typedef struct {
    const bc_program *program;
    int *last_use;      /* per tensor */
    buffer **buffer_of; /* per tensor; NULL outside the arena, and for tensors that fusion removed */
    buffer *buffers;
    int buffer_count;
} lifetimes;

static ptrdiff_t index_of(const lifetimes *all, const bc_tensor *tensor) {
    return tensor - all->program->tensors;
}

static void find_last_uses(lifetimes *all) {
    const bc_program *program = all->program;
    for (int i = 0; i < program->op_count; i++)
        for (int k = 0; k < BC_MAX_INPUTS; k++)
            if (program->ops[i].in[k])
                all->last_use[index_of(all, program->ops[i].in[k])] = i;
    if (program->result)
        all->last_use[index_of(all, program->result)] = program->op_count;
}

/* Gives `tensor`, which op number `at` writes, the buffer `reused`, or else a new one. */
static void assign_buffer(lifetimes *all, const bc_tensor *tensor, int at, buffer *reused) {
    if (!tensor || tensor->region != BC_IN_ARENA)
        return;
    buffer *chosen = reused ? reused : &all->buffers[all->buffer_count++];
    if (!reused)
        *chosen = (buffer){.first = at, .bytes = bc_round_up(bc_tensor_bytes(tensor), BC_ALIGNMENT)};
    chosen->last = (int)bc_max(at, all->last_use[index_of(all, tensor)]);
    all->buffer_of[index_of(all, tensor)] = chosen;
}

static void assign_buffers(lifetimes *all) {
    for (int i = 0; i < all->program->op_count; i++) {
        const bc_op *op = &all->program->ops[i];
        bool in_place =
            op->kind->in_place && op->in[0]->type == op->out[0]->type && all->last_use[index_of(all, op->in[0])] == i;
        for (int k = 0; k < BC_MAX_OUTPUTS; k++)
            assign_buffer(all, op->out[k], i, in_place && k == 0 ? all->buffer_of[index_of(all, op->in[0])] : NULL);
        assign_buffer(all, op->workspace, i, NULL);
    }
}

static int larger_first(const void *left, const void *right) {
    const buffer *a = *(buffer *const *)left, *b = *(buffer *const *)right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a > b) - (a < b);
}

/* Large buffers go first, each into the lowest gap that is free for its whole life. Returns the arena's size. */
static int64_t place_buffers(buffer **order, int count) {
    qsort(order, (size_t)count, sizeof(buffer *), larger_first);
    int64_t arena_bytes = 0;
    for (int placed = 0; placed < count; placed++) {
        /* The first `placed` entries are kept sorted by offset. */
        buffer *next = order[placed];
        for (int i = 0; i < placed && order[i]->offset < next->offset + next->bytes; i++)
            if (order[i]->first <= next->last && next->first <= order[i]->last)
                next->offset = bc_max(next->offset, order[i]->offset + order[i]->bytes);
        int at = placed;
        for (; at > 0 && order[at - 1]->offset > next->offset; at--)
            order[at] = order[at - 1];
        order[at] = next;
        arena_bytes = bc_max(arena_bytes, next->offset + next->bytes);
    }
    return arena_bytes;
}

bc_status bc_plan_memory(bc_program *program, int64_t *arena_bytes, bc_error *err) {
    bc_pool pool = {0};
    size_t count = (size_t)program->tensor_count;
    lifetimes all = {
        .program = program,
        .last_use = bc_pool_alloc(&pool, count, sizeof(int)),
        .buffer_of = bc_pool_alloc(&pool, count, sizeof(buffer *)),
        .buffers = bc_pool_alloc(&pool, count, sizeof(buffer)),
    };
    buffer **order = bc_pool_alloc(&pool, count, sizeof(buffer *));
    bool allocated = all.last_use && all.buffer_of && all.buffers && order;
    if (allocated) {
        find_last_uses(&all);
        assign_buffers(&all);
        for (int i = 0; i < all.buffer_count; i++)
            order[i] = &all.buffers[i];
        *arena_bytes = place_buffers(order, all.buffer_count);
        for (int i = 0; i < program->tensor_count; i++)
            if (all.buffer_of[i])
                program->tensors[i].offset = all.buffer_of[i]->offset;
    }
    bc_pool_free(&pool);
    return allocated ? BC_OK : bc_fail_memory(err);
}
