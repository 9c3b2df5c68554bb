#include "sim/checks/habits.h"

#include "sim/isa/opcode.h"
#include "sim/machine/address.h"

#include <stdlib.h>
#include <string.h>

/* How far the searches below look, in instructions, and how many registers they follow. */
enum { NEARBY = 64, MOST_STEPS = 4096, MOST_CARRIERS = 16 };

/* How far padding may lie from a field of its struct. */
enum { NEAR_BYTES = 32 };

static bool has_opcode(const bc_sim_instruction *op, const char *list) {
    size_t length = strcspn(op->opcode, ". \t\n;");
    for (const char *word = list; *word; word += strspn(word, " ")) {
        size_t own = strcspn(word, " ");
        if (own == length && memcmp(word, op->opcode, length) == 0)
            return true;
        word += own;
    }
    return false;
}

/* Tells predicates from slots by their sign. Zero for a constant. */
static int32_t name_of(const bc_sim_instruction *op, int operand) {
    int32_t index = op->operands[operand];
    return op->types[operand] == BC_SIM_PRED ? -index : index >= BC_SIM_FIRST_REGISTER ? index : 0;
}

/* Stands for the memory at an address as it is written, so that a flag can be followed through a variable. */
static int32_t name_of_memory(const bc_sim_instruction *op) {
    return 1 << 30 | (op->operands[op->output_count] & 0x7FFF) << 15 | (op->offset & 0x7FFF);
}

/* The registers and variables that hold something made from a load's result. */
typedef struct {
    int32_t names[MOST_CARRIERS];
    int count;
} carriers;

static int position_in(const carriers *set, int32_t name) {
    for (int i = 0; name && i < set->count; i++)
        if (set->names[i] == name)
            return i;
    return -1;
}

static bool reads_any(const bc_sim_instruction *op, const carriers *set) {
    for (int i = op->output_count; i < op->operand_count; i++)
        if (position_in(set, name_of(op, i)) >= 0)
            return true;
    return false;
}

static void add_carrier(carriers *set, int32_t name) {
    if (name && position_in(set, name) < 0 && set->count < MOST_CARRIERS)
        set->names[set->count++] = name;
}

static void set_outputs(carriers *set, const bc_sim_instruction *op, bool carry) {
    for (int i = 0; i < op->output_count; i++) {
        int position = position_in(set, name_of(op, i));
        if (carry)
            add_carrier(set, name_of(op, i));
        else if (position >= 0 && op->guard == BC_SIM_TRUE)
            set->names[position] = set->names[--set->count];
    }
}

/* Only what is stored to a plain scalar is followed, as the elements of an array are data. */
static void follow_memory(carriers *set, const bc_sim_instruction *op, bool reads) {
    bool is_scalar = op->space != BC_SIM_SHARED || op->operands[op->output_count] < 0;
    if (op->output_count)
        set_outputs(set, op, position_in(set, name_of_memory(op)) >= 0);
    else if (reads && is_scalar && op->space != BC_SIM_GLOBAL && !(op->flags & BC_SIM_STRONG_FLAGS))
        add_carrier(set, name_of_memory(op));
}

static bool decides_branch(const bc_sim_kernel *kernel, size_t pc, carriers set, int reach, int *steps) {
    for (; pc < kernel->length && set.count > 0 && reach-- > 0 && (*steps)-- > 0; pc++) {
        const bc_sim_instruction *op = &kernel->code[pc];
        bool reads = reads_any(op, &set);
        if (bc_sim_jumps(op) && (reads || position_in(&set, -(int32_t)op->guard) >= 0))
            return true;
        if (op->category == BC_SIM_CATEGORY_MEMORY)
            follow_memory(&set, op, reads);
        else
            set_outputs(&set, op, reads);
        for (uint32_t i = 0; bc_sim_jumps(op) && i < op->target_count; i++)
            if (decides_branch(kernel, kernel->targets[op->offset + i], set, reach, steps))
                return true;
        if (!bc_sim_falls_through(op))
            break;
    }
    return false;
}

/* A register has its slot to itself from its first mention to its last, so the next mention tells. */
static bool is_used(const bc_sim_kernel *kernel, const bc_sim_instruction *op, carriers results) {
    while (++op < kernel->code + kernel->length && results.count > 0) {
        if (reads_any(op, &results))
            return true;
        set_outputs(&results, op, false);
    }
    return false;
}

static bool copies_struct(const bc_sim_kernel *kernel, const bc_sim_instruction *load) {
    if (load->type != BC_SIM_U8)
        return false;
    int64_t pc = load - kernel->code, end = bc_min(pc + NEARBY, (int64_t)kernel->length);
    for (const bc_sim_instruction *op = kernel->code + bc_max(0, pc - NEARBY); op < kernel->code + end; op++)
        if (op->category == BC_SIM_CATEGORY_MEMORY && op->space == load->space && op->output_count &&
            bc_sim_type_bits(op->type) > 8 && op->operands[op->output_count] == load->operands[load->output_count] &&
            llabs((long long)op->offset - load->offset) <= NEAR_BYTES)
            return true;
    return false;
}

/* Cooperative groups start the barrier of a tile by clearing its bits, with a red.and.release.cta. */
static bool initializes(const bc_sim_instruction *op) {
    return bc_sim_has_modifier(op, "exch") ||
           (op->flags & BC_SIM_AND && op->flags & BC_SIM_RELEASE && op->scope == BC_SIM_SCOPE_BLOCK);
}

static unsigned memory_habits(const bc_sim_instruction *op) {
    if (has_opcode(op, "prefetch prefetchu applypriority discard createpolicy"))
        return BC_SIM_HINTS;
    if (has_opcode(op, "atom red mbarrier") || bc_sim_has_modifier(op, "mbarrier"))
        return BC_SIM_UPDATES | (initializes(op) ? BC_SIM_INITIALIZES : 0);
    return has_opcode(op, "cp") ? BC_SIM_COPIES : op->output_count ? BC_SIM_LOADS : BC_SIM_STORES;
}

/* Whether the instruction ends a loop that loads volatile memory and stores nothing. */
static bool closes_spin(const bc_sim_kernel *kernel, const bc_sim_instruction *jump) {
    if (jump->kind != BC_SIM_BRANCH)
        return false;
    bool looks = false;
    for (const bc_sim_instruction *op = kernel->code + kernel->targets[jump->offset]; op < jump; op++) {
        if (op->category == BC_SIM_CATEGORY_MEMORY && !op->output_count)
            return false;
        looks |= (op->flags & BC_SIM_VOLATILE) != 0;
    }
    return looks;
}

/* A kernel whose threads signal to each other through memory has a fence, an atomic or a loop that waits. */
static bool may_signal(const bc_sim_kernel *kernel) {
    for (const bc_sim_instruction *op = kernel->code; op < kernel->code + kernel->length; op++)
        if (op->flags & BC_SIM_STRONG_FLAGS & ~BC_SIM_VOLATILE || has_opcode(op, "membar fence") ||
            closes_spin(kernel, op))
            return true;
    return false;
}

/* A reduction that finds a maximum also branches on what it loads, from the elements of a shared array. */
static bool may_be_flag(const bc_sim_kernel *kernel, const bc_sim_instruction *load) {
    return load->space != BC_SIM_SHARED || load->operands[load->output_count] < 0 || may_signal(kernel);
}

uint16_t bc_sim_study_habits(const bc_sim_kernel *kernel, const bc_sim_instruction *op) {
    unsigned habits = BC_SIM_HABITS_KNOWN;
    if (op->category == BC_SIM_CATEGORY_MEMORY)
        habits |= memory_habits(op);
    else if (op->category == BC_SIM_CATEGORY_TENSOR ||
             (has_opcode(op, "cvt") && (bc_sim_is_float(op->types[0]) || bc_sim_is_float(op->types[1]))))
        habits |= BC_SIM_PASSES_BITS | BC_SIM_ROUNDS;
    else if (op->category == BC_SIM_CATEGORY_MOVE || has_opcode(op, "and or xor not lop3 shl shr shf bfe bfi brev"))
        habits |= BC_SIM_PASSES_BITS;
    if (habits & BC_SIM_LOADS && copies_struct(kernel, op))
        habits |= BC_SIM_COPIES_STRUCT;
    if (op->category == BC_SIM_CATEGORY_MEMORY && op->flags & BC_SIM_STRONG_FLAGS) {
        carriers results = {0};
        int steps = MOST_STEPS;
        set_outputs(&results, op, true);
        if (decides_branch(kernel, (size_t)(op - kernel->code) + 1, results, NEARBY, &steps))
            habits |= BC_SIM_POLLS | (may_be_flag(kernel, op) ? BC_SIM_READS_FLAG : 0);
        if (has_opcode(op, "atom") && (habits & BC_SIM_POLLS || is_used(kernel, op, results)))
            habits |= BC_SIM_TAKES_TICKET;
    }
    return (uint16_t)habits;
}

/* An addition has no need of a first look, so the load must name its very address. With -G none does. */
static bool may_share_address(const bc_sim_instruction *load, const bc_sim_instruction *atomic) {
    return name_of_memory(load) == name_of_memory(atomic) || atomic->space == BC_SIM_GENERIC ||
           !bc_sim_has_modifier(atomic, "add");
}

/* A search for an atomic that follows a load, with no barrier between them. */
typedef struct {
    const bc_sim_kernel *kernel;
    const bc_sim_instruction *load, *atomic;
    int steps;
} pursuit;

static bool leads_to_atomic(pursuit *p, const bc_sim_instruction *op, int reach) {
    const bc_sim_kernel *kernel = p->kernel;
    for (; reach-- > 0 && p->steps-- > 0 && op->kind != BC_SIM_BARRIER; op++) {
        if (op->run == p->atomic->run && op->formula == p->atomic->formula && op->space == p->atomic->space &&
            may_share_address(p->load, op))
            return true;
        const bc_sim_instruction *target = op->kind == BC_SIM_BRANCH ? &kernel->code[kernel->targets[op->offset]] : op;
        if (target > op && leads_to_atomic(p, target, reach))
            return true;
        if (!bc_sim_falls_through(op) && !(op->flags & BC_SIM_CALLS))
            break;
    }
    return false;
}

bool bc_sim_is_peek(const bc_sim_kernel *kernel, const bc_sim_instruction *load, const bc_sim_instruction *atomic) {
    return leads_to_atomic(&(pursuit){kernel, load, atomic, MOST_STEPS}, load + 1, 2 * NEARBY);
}
