/* Arithmetic on the bytes or the halves of a word: dot products, and the video instructions without their selectors. */
#include "sim/isa/integer.h"
#include "sim/isa/opcode.h"

static int64_t part_of(const bc_sim_instruction *op, const uint64_t *in, int input, unsigned bits, unsigned part) {
    return bc_sim_field(in[input] >> part * bits, bits, bc_sim_is_signed(op->types[1 + input]));
}

static uint64_t dot_of_bytes(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t sum = in[2];
    for (unsigned i = 0; i < 4; i++)
        sum += (uint64_t)(part_of(op, in, 0, 8, i) * part_of(op, in, 1, 8, i));
    return sum;
}

/* The variant is the first of the two bytes. */
static uint64_t dot_of_halves_and_bytes(const bc_sim_instruction *op, const uint64_t *in) {
    uint64_t sum = in[2];
    for (unsigned i = 0; i < 2; i++)
        sum += (uint64_t)(part_of(op, in, 0, 16, i) * part_of(op, in, 1, 8, op->variant + i));
    return sum;
}

typedef enum { NONE, ADD, SUBTRACT, DISTANCE, AVERAGE, MINIMUM, MAXIMUM, SHIFT_LEFT, SHIFT_RIGHT, COMPARE } operation;

/* A variant holds the operation on each part, and the one that then combines the results with the third input. */
enum { SECOND_SHIFT = 8 };

static int64_t operate(const bc_sim_instruction *op, operation which, int64_t a, int64_t b) {
    int64_t count = op->flags & BC_SIM_CLAMP ? bc_min(b, 32) : b & 31;
    switch (which) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case DISTANCE:
        return bc_max(a, b) - bc_min(a, b);
    case AVERAGE:
        return (a + b + (a + b >= 0)) >> 1;
    case MINIMUM:
        return bc_min(a, b);
    case MAXIMUM:
        return bc_max(a, b);
    case SHIFT_LEFT:
        return bc_sim_field((uint64_t)a << count, 34, true);
    case SHIFT_RIGHT:
        return a >> count;
    default:
        return (op->compare & (a < b ? BC_SIM_LESS : a > b ? BC_SIM_GREATER : BC_SIM_EQUAL)) != 0;
    }
}

static uint64_t in_parts(const bc_sim_instruction *op, const uint64_t *in, unsigned bits) {
    operation first = op->variant % (1 << SECOND_SHIFT), second = op->variant >> SECOND_SHIFT;
    bool is_signed = bc_sim_is_signed(op->types[0]);
    int64_t combined = bc_sim_field(in[2], 32, is_signed);
    uint64_t packed = 0;
    for (unsigned i = 0; i < 32 / bits; i++) {
        int64_t value = operate(op, first, part_of(op, in, 0, bits, i), part_of(op, in, 1, bits, i));
        value = op->flags & BC_SIM_SAT ? bc_sim_saturate(value, bits, is_signed) : value;
        packed |= ((uint64_t)value & bc_sim_low_bits(bits)) << i * bits;
        combined = second ? operate(op, second, combined, value) : combined;
    }
    return second ? (uint64_t)combined : packed;
}

static uint64_t whole(const bc_sim_instruction *op, const uint64_t *in) {
    return in_parts(op, in, 32);
}

static uint64_t halves(const bc_sim_instruction *op, const uint64_t *in) {
    return in_parts(op, in, 16);
}

static uint64_t bytes(const bc_sim_instruction *op, const uint64_t *in) {
    return in_parts(op, in, 8);
}

static const char *find_second(bc_sim_instruction *op, const bc_sim_kernel *kernel) {
    (void)kernel;
    operation second = bc_sim_has_modifier(op, "add")   ? ADD
                       : bc_sim_has_modifier(op, "min") ? MINIMUM
                       : bc_sim_has_modifier(op, "max") ? MAXIMUM
                                                        : NONE;
    op->variant |= second << SECOND_SHIFT;
    return NULL;
}

enum { I32 = BC_SIM_INT32 };
#define VIDEO(parts, first) .formula = (parts), .variant = (first), .prepare = find_second
#define WHOLE(options, first) I32, I32, "Tsr?t", options "sat add min max", VIDEO(whole, first), .third_types = I32
#define PARTS(parts, first) I32, I32, "Tsrt", "sat add", VIDEO(parts, first), .third_types = I32
#define ORDERS "eq ne lt le gt ge "

const bc_sim_opcode bc_sim_video_opcodes[] = {
    {"dp4a", I32, I32, "Utsu", .formula = dot_of_bytes},
    {"dp2a.lo", I32, I32, "Utsu", .formula = dot_of_halves_and_bytes},
    {"dp2a.hi", I32, I32, "Utsu", .formula = dot_of_halves_and_bytes, .variant = 2},
    {"vadd", WHOLE("", ADD)},
    {"vsub", WHOLE("", SUBTRACT)},
    {"vabsdiff", WHOLE("", DISTANCE)},
    {"vmin", WHOLE("", MINIMUM)},
    {"vmax", WHOLE("", MAXIMUM)},
    {"vshl", WHOLE("clamp wrap ", SHIFT_LEFT)},
    {"vshr", WHOLE("clamp wrap ", SHIFT_RIGHT)},
    {"vset", I32, I32, "Uts?u", ORDERS "add min max", VIDEO(whole, COMPARE)},
    {"vadd2", PARTS(halves, ADD)},
    {"vsub2", PARTS(halves, SUBTRACT)},
    {"vabsdiff2", PARTS(halves, DISTANCE)},
    {"vavrg2", PARTS(halves, AVERAGE)},
    {"vmin2", PARTS(halves, MINIMUM)},
    {"vmax2", PARTS(halves, MAXIMUM)},
    {"vset2", I32, I32, "Utsu", ORDERS "add", VIDEO(halves, COMPARE)},
    {"vadd4", PARTS(bytes, ADD)},
    {"vsub4", PARTS(bytes, SUBTRACT)},
    {"vabsdiff4", PARTS(bytes, DISTANCE)},
    {"vavrg4", PARTS(bytes, AVERAGE)},
    {"vmin4", PARTS(bytes, MINIMUM)},
    {"vmax4", PARTS(bytes, MAXIMUM)},
    {"vset4", I32, I32, "Utsu", ORDERS "add", VIDEO(bytes, COMPARE)},
    {0},
};
