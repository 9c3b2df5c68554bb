#include "sim/driver/queue.h"

#include "base/memory.h"
#include "base/system.h"

#include <inttypes.h>
#include <string.h>

void bc_sim_work_release(bc_sim_work *work) {
    bc_free(work->owned);
    if (work->graph)
        bc_sim_graph_release(work->graph);
    work->owned = NULL;
    work->graph = NULL;
}

bool bc_sim_queue_push(bc_sim_queue *queue, bc_sim_work work, bc_sim_fault *fault) {
    if (queue->done > queue->count / 2 && !queue->replayed) {
        queue->count -= queue->done;
        memmove(queue->items, queue->items + queue->done, queue->count * sizeof *queue->items);
        queue->dropped += queue->done;
        queue->done = 0;
    }
    bc_sim_work *item = BC_SIM_APPEND(queue->items, queue->count, fault);
    if (item)
        *item = work;
    else
        bc_sim_work_release(&work);
    return item != NULL;
}

void bc_sim_queue_clear(bc_sim_queue *queue) {
    for (size_t i = 0; i < queue->count; i++)
        bc_sim_work_release(&queue->items[i]);
    bc_free(queue->items);
    *queue = (bc_sim_queue){.dropped = queue->dropped + queue->count};
}

void bc_sim_graph_release(bc_sim_graph *graph) {
    if (--graph->references > 0)
        return;
    for (int i = 0; i < graph->branch_count; i++)
        bc_sim_queue_clear(&graph->branches[i]);
    bc_free(graph);
}

uint8_t *bc_sim_bytes_at(const bc_sim_device *device, bc_sim_pointer pointer, size_t bytes, bc_sim_result code,
                         bc_sim_fault *fault) {
    if (pointer.host)
        return pointer.host;
    const bc_sim_region *region = bc_sim_memory_owner(&device->memory, pointer.device);
    uint8_t *host = bc_sim_region_bytes(region, pointer.device, bytes);
    if (!host) {
        char place[200];
        bc_sim_region_explain(region, pointer.device, place, sizeof place);
        bc_sim_fail(fault, code, "a copy or fill of %zu bytes cannot start at 0x%" PRIx64 ", %s", bytes, pointer.device,
                    place);
    }
    return host;
}

/* The range was checked when the work was queued, but a graph can outlive its buffers. */
static void copy(bc_sim_device *device, const bc_sim_work *work) {
    uint8_t *to = bc_sim_bytes_at(device, work->to, work->bytes, BC_SIM_ILLEGAL_ADDRESS, &device->fault);
    uint8_t *from = bc_sim_bytes_at(device, work->from, work->bytes, BC_SIM_ILLEGAL_ADDRESS, &device->fault);
    if (!to || !from)
        return;
    memcpy(to, from, work->bytes);
    if (work->from.host)
        bc_sim_memory_note_written(&device->memory, work->to.device, work->bytes);
    else if (!work->to.host)
        bc_sim_memory_note_copied(&device->memory, work->to.device, &device->memory, work->from.device, work->bytes);
}

static void fill(bc_sim_device *device, const bc_sim_work *work) {
    uint8_t *to = bc_sim_bytes_at(device, work->to, work->bytes, BC_SIM_ILLEGAL_ADDRESS, &device->fault);
    if (!to)
        return;
    bc_sim_memory_note_written(&device->memory, work->to.device, work->bytes);
    uint32_t pattern = work->pattern;
    size_t whole = work->bytes - work->bytes % sizeof pattern;
    for (size_t at = 0; at < whole; at += sizeof pattern)
        memcpy(to + at, &pattern, sizeof pattern);
    memcpy(to + whole, &pattern, work->bytes - whole);
}

static void rewind_graph(bc_sim_graph *graph) {
    for (int i = 0; i < graph->branch_count; i++)
        graph->branches[i].done = 0;
}

static void launch(bc_sim_device *device, const bc_sim_work *work) {
    bc_sim_report report = {0};
    if (bc_sim_run_grid(&work->launch, &device->memory, device->threads, &report, &device->fault))
        bc_sim_profile_add(device->profile, &work->launch, &report.counters);
    if (report.text && fwrite(report.text, 1, report.text_length, stdout))
        (void)fflush(stdout);
    bc_sim_report_free(&report);
}

static void run(bc_sim_device *device, const bc_sim_work *work) {
    switch (work->kind) {
    case BC_SIM_KERNEL:
        launch(device, work);
        break;
    case BC_SIM_COPY:
        copy(device, work);
        break;
    case BC_SIM_FILL:
        fill(device, work);
        break;
    case BC_SIM_WAIT:
        bc_sim_run_until(device, work->awaited);
        break;
    case BC_SIM_STAMP:
        if (work->seconds)
            *work->seconds = bc_seconds();
        break;
    case BC_SIM_GRAPH:
        rewind_graph(work->graph);
        bc_sim_run_until(device, bc_sim_queue_end(&work->graph->branches[0]));
        break;
    }
}

/* A wait is always for work that was queued before it, so this cannot go round in a circle. */
bool bc_sim_run_until(bc_sim_device *device, bc_sim_moment moment) {
    while (!device->fault.code && !bc_sim_has_passed(moment)) {
        bc_sim_queue *queue = moment.queue;
        bc_sim_work *work = &queue->items[queue->done];
        run(device, work);
        if (!queue->replayed)
            bc_sim_work_release(work);
        queue->done++;
        queue->polled = false;
    }
    return !device->fault.code;
}

/* Follows the waits as running would, but does nothing. */
static void pass_over(bc_sim_moment moment) {
    while (!bc_sim_has_passed(moment)) {
        const bc_sim_work *work = &moment.queue->items[moment.queue->done++];
        if (work->kind == BC_SIM_WAIT)
            pass_over(work->awaited);
    }
}

bool bc_sim_graph_is_joined(bc_sim_graph *graph) {
    rewind_graph(graph);
    pass_over(bc_sim_queue_end(&graph->branches[0]));
    for (const bc_sim_queue *branch = graph->branches; branch < graph->branches + graph->branch_count; branch++)
        for (size_t i = branch->done; i < branch->count; i++)
            if (branch->items[i].kind != BC_SIM_WAIT)
                return false;
    return true;
}
