/* The state of a running block and its warps: all that an instruction's handler can see. */
#pragma once

#include "base/text.h"
#include "sim/fault.h"
#include "sim/machine/launch.h"
#include "sim/machine/memory.h"
#include "sim/program.h"

typedef uint32_t bc_sim_slot[BC_SIM_LANES];

/* Lanes that are at the same instruction. */
typedef struct {
    uint32_t pc;
    uint32_t lanes;
    bool waiting;
} bc_sim_path;

/* One cp.async instruction whose data has not arrived. */
typedef struct {
    uint8_t *to[BC_SIM_LANES];
    uint8_t *from[BC_SIM_LANES];
    uint32_t group[BC_SIM_LANES];
    uint32_t size[BC_SIM_LANES]; /* set only for the partial lanes */
    uint32_t lanes;
    uint32_t partial; /* lanes that copy some bytes and zero the rest */
    uint32_t bytes;
} bc_sim_pending_copy;

typedef struct bc_sim_block bc_sim_block;

struct bc_sim_warp {
    bc_sim_slot *slots;
    bc_sim_slot *constants; /* the end of the pool, so that negative slots index it */
    uint32_t *predicates;
    bc_sim_block *block;
    uint32_t first_thread;
    uint32_t alive;
    uint64_t clock; /* advances whenever the kernel reads it */
    uint32_t path_count;
    bc_sim_path paths[BC_SIM_LANES];

    bc_sim_pending_copy *copies; /* a ring, oldest first, whose capacity is a power of two */
    uint32_t copy_capacity;
    uint32_t first_copy;
    uint32_t copy_count;
    uint32_t commits[BC_SIM_LANES]; /* how many groups of copies each lane has committed */
};

/* Each host thread has one of these for the whole launch, and runs block after block in it. */
struct bc_sim_block {
    const bc_sim_launch *launch;
    const bc_sim_kernel *kernel;
    const bc_sim_memory *memory;
    bc_sim_region *regions[BC_SIM_GLOBAL]; /* by space; for local memory, those of thread 0 */
    uint8_t *bytes[BC_SIM_GLOBAL];
    uint32_t shared_bytes;
    uint32_t local_stride;
    uint32_t thread_count;
    uint32_t warp_count;
    bc_sim_warp *warps;
    void *storage;
    uint32_t index[3];
    uint64_t sink[4]; /* where idle lanes load and store, so that copy loops need no mask */
    bc_buffer text;
    bc_sim_fault fault;
};

static inline const uint32_t *bc_sim_input(const bc_sim_warp *warp, const bc_sim_instruction *op, int operand) {
    int32_t slot = op->operands[operand];
    return (slot < 0 ? warp->constants : warp->slots)[slot];
}

static inline uint32_t *bc_sim_output(bc_sim_warp *warp, const bc_sim_instruction *op, int operand) {
    return warp->slots[op->operands[operand]];
}

static inline bool bc_sim_is_wide(const bc_sim_instruction *op, int operand) {
    return op->wide >> operand & 1;
}

static inline uint32_t bc_sim_predicate(const bc_sim_warp *warp, const bc_sim_instruction *op, int operand) {
    return warp->predicates[op->operands[operand]] ^ -(uint32_t)(op->negated >> operand & 1);
}

static inline void bc_sim_set_predicate(bc_sim_warp *warp, const bc_sim_instruction *op, int operand, uint32_t lanes,
                                        uint32_t value) {
    uint32_t *predicate = &warp->predicates[op->operands[operand]];
    *predicate = (*predicate & ~lanes) | (value & lanes);
}

/* The lowest lane of a mask that is not empty. `for (m = lanes; m; m &= m - 1)` visits them all. */
static inline int bc_sim_first_lane(uint32_t lanes) {
    return __builtin_ctz(lanes);
}

/* One lane of any operand, extended to 64 bits by the operand's type. */
uint64_t bc_sim_read_lane(const bc_sim_warp *warp, const bc_sim_instruction *op, int operand, int lane);
void bc_sim_write_lane(bc_sim_warp *warp, const bc_sim_instruction *op, int operand, int lane, uint64_t value);

/* Sets the block's fault, adding the kernel, block, thread and instruction to the message. Returns false. */
__attribute__((format(printf, 5, 6))) bool bc_sim_trap(bc_sim_warp *warp, const bc_sim_instruction *op, int lane,
                                                       bc_sim_result code, const char *format, ...);

/* Adds to the launch's text. False, with the block's fault set, if memory is short. */
bool bc_sim_print(bc_sim_warp *warp, const char *text, size_t length);

/* Runs a warp until all of its lanes have exited, or until those left wait at one barrier as its only path. */
bool bc_sim_run_warp(bc_sim_warp *warp);

/* Prepares a block for the launch. On failure the reason is in its fault, and it must still be closed. */
bool bc_sim_block_open(bc_sim_block *block, const bc_sim_launch *launch, const bc_sim_memory *memory);
bool bc_sim_block_run(bc_sim_block *block, uint64_t number);
void bc_sim_block_close(bc_sim_block *block);
