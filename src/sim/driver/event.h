/* Events: moments in a stream that the host and other streams can wait for. */
#pragma once

#include "sim/driver/stream.h"

typedef struct {
    bc_sim_object object;
    bool timed, polled;
    uint32_t records; /* how often it has been recorded */
    bc_sim_clock moment;
    double seconds;
    bool captured;           /* it was last recorded in a capture */
    bc_sim_capture *capture; /* which one, while that goes on */
    bc_sim_node_set tail;    /* its moment there */
} bc_sim_event;

extern const bc_sim_object_kind bc_sim_event_kind;

/* Notes the time, unless the event has since been destroyed or recorded again. */
void bc_sim_event_stamp(CUevent handle, uint32_t record);
