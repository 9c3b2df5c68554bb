/* printf and assert. */
#include "sim/isa/runtime.h"

#include "base/text.h"
#include "sim/machine/address.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARGUMENTS = 32, MAX_WIDTH = 4096 };

/* One thread's call. */
typedef struct {
    bc_sim_warp *warp;
    const bc_sim_instruction *op;
    int lane;
    uint64_t next; /* the address of the next argument */
    int taken;
    bool faulted;
    bc_buffer text;
} printer;

/* %[flags][width][.precision][size]type */
typedef struct {
    char flags[8];
    int width, precision;
    int bits; /* of an integer */
    char type;
} conversion;

/* The host's copy of a string, which need not end within `limit` bytes. NULL, with the fault set, if it is illegal. */
static const char *read_string(printer *p, uint64_t address, uint64_t limit) {
    if (!address)
        return "(null)";
    const char *text = (const char *)bc_sim_peek(p->warp, p->lane, address, 1);
    uint64_t length = 0;
    while (text && length < limit && (length == 0 || text[length - 1]))
        text = (const char *)bc_sim_peek(p->warp, p->lane, address, ++length);
    if (!text)
        bc_sim_trap(p->warp, p->op, p->lane, BC_SIM_ILLEGAL_ADDRESS,
                    "the string at 0x%" PRIx64 " is not in memory, or runs out of it without a NUL", address);
    p->faulted |= !text || !bc_sim_check_written(p->warp, p->op, p->lane, address, length);
    return p->faulted ? NULL : text;
}

/* False if there are no more. */
static bool take_argument(printer *p, uint64_t size, uint64_t *value) {
    uint64_t address = (p->next + size - 1) & -size;
    const uint8_t *bytes = bc_sim_peek(p->warp, p->lane, address, size);
    *value = 0;
    if (!bytes || p->taken == MAX_ARGUMENTS)
        return false;
    p->faulted |= !bc_sim_check_written(p->warp, p->op, p->lane, address, size);
    memcpy(value, bytes, size);
    p->next = address + size;
    p->taken++;
    return !p->faulted;
}

/* Digits, or a star for the next argument. */
static bool read_width(printer *p, const char **format, int *width) {
    uint64_t argument;
    int64_t value = 0;
    if (**format == '*') {
        ++*format;
        if (!take_argument(p, 4, &argument))
            return false;
        value = (int32_t)argument;
    } else {
        for (; **format >= '0' && **format <= '9'; ++*format)
            value = bc_min(value * 10 + **format - '0', MAX_WIDTH);
    }
    *width = (int)bc_max(bc_min(value, MAX_WIDTH), -MAX_WIDTH);
    return true;
}

static bool read_conversion(printer *p, const char **format, conversion *how) {
    *how = (conversion){.precision = -1, .bits = 32};
    for (size_t count = 0; **format && strchr("#0-+ ", **format); ++*format)
        if (!strchr(how->flags, **format))
            how->flags[count++] = **format;
    if (!read_width(p, format, &how->width))
        return false;
    if (**format == '.') {
        ++*format;
        if (!read_width(p, format, &how->precision))
            return false;
    }
    for (; **format && strchr("hlzjt", **format); ++*format)
        how->bits = **format != 'h' ? 64 : how->bits == 16 ? 8 : 16;
    how->type = **format;
    *format += how->type != '\0';
    return how->type && strchr("cdiouxXpeEfFgGaAs", how->type);
}

/* The host's printf does the work, with a format that is known to fit its arguments. */
static void print_value(printer *p, const conversion *how, uint64_t value) {
    char format[24];
    bool is_integer = strchr("diouxX", how->type);
    (void)snprintf(format, sizeof format, "%%%s*.*%s%c", how->flags, is_integer ? "ll" : "", how->type);
    int spare = 64 - how->bits;
    if (how->type == 'd' || how->type == 'i') {
        bc_buffer_format(&p->text, format, how->width, how->precision, (long long)(value << spare) >> spare);
    } else if (is_integer) {
        bc_buffer_format(&p->text, format, how->width, how->precision, (unsigned long long)value << spare >> spare);
    } else {
        double real;
        memcpy(&real, &value, sizeof real);
        bc_buffer_format(&p->text, format, how->width, how->precision, real);
    }
}

static void print_text(printer *p, const conversion *how, uint64_t value) {
    int width = strchr(how->flags, '-') ? -abs(how->width) : how->width;
    char pointer[24] = "(nil)";
    if (how->type == 'c') {
        bc_buffer_format(&p->text, "%*c", width, (char)value);
    } else if (how->type == 'p') {
        if (value)
            (void)snprintf(pointer, sizeof pointer, "0x%" PRIx64, value);
        bc_buffer_format(&p->text, "%*s", width, pointer);
    } else {
        const char *text = read_string(p, value, how->precision < 0 ? UINT64_MAX : (uint64_t)how->precision);
        if (text)
            bc_buffer_format(&p->text, "%*.*s", width, how->precision, text);
    }
}

/* From a percent sign. What is no conversion, or has no argument, comes out as it stands. */
static const char *print_conversion(printer *p, const char *start) {
    if (start[1] == '%') {
        bc_buffer_append(&p->text, "%", 1);
        return start + 2;
    }
    const char *end = start + 1;
    conversion how;
    uint64_t value;
    bool valid = read_conversion(p, &end, &how);
    bool narrow = how.type == 'c' || (how.bits < 64 && strchr("diouxX", how.type));
    if (!valid || !take_argument(p, narrow ? 4 : 8, &value))
        bc_buffer_append(&p->text, start, (size_t)(end - start));
    else if (strchr("cps", how.type))
        print_text(p, &how, value);
    else
        print_value(p, &how, value);
    return end;
}

static bool print(printer *p, uint64_t format_address) {
    const char *format = read_string(p, format_address, UINT64_MAX);
    while (!p->faulted && *format) {
        size_t plain = strcspn(format, "%");
        bc_buffer_append(&p->text, format, plain);
        format = format[plain] ? print_conversion(p, format + plain) : format + plain;
    }
    if (p->text.failed)
        return bc_sim_trap(p->warp, p->op, p->lane, BC_SIM_OUT_OF_MEMORY, "the host has no memory left for the text");
    return !p->faulted && (p->text.length == 0 || bc_sim_print(p->warp, p->text.data, p->text.length));
}

/* Unlike C's, it gives the number of arguments that it took. */
bool bc_sim_run_printf(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    for (; lanes; lanes &= lanes - 1) {
        int lane = bc_sim_first_lane(lanes);
        uint64_t format = bc_sim_read_lane(warp, op, 1, lane);
        printer p = {warp, op, lane, .next = bc_sim_read_lane(warp, op, 2, lane)};
        bool ok = !format || print(&p, format);
        bc_buffer_free(&p.text);
        if (!ok)
            return false;
        bc_sim_write_lane(warp, op, 0, lane, format ? (uint64_t)p.taken : UINT64_MAX);
    }
    return true;
}

bool bc_sim_run_assert(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    int lane = bc_sim_first_lane(lanes);
    printer p = {warp, op, .lane = lane};
    const char *condition = read_string(&p, bc_sim_read_lane(warp, op, 0, lane), UINT64_MAX);
    const char *file = read_string(&p, bc_sim_read_lane(warp, op, 1, lane), UINT64_MAX);
    const char *function = read_string(&p, bc_sim_read_lane(warp, op, 3, lane), UINT64_MAX);
    const uint32_t *block = warp->block->index;
    bc_sim_slot *thread = &warp->slots[BC_SIM_TID];
    return !p.faulted && bc_sim_trap(warp, op, lane, BC_SIM_ASSERT,
                                     "%s:%u: %.200s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.",
                                     file, (uint32_t)bc_sim_read_lane(warp, op, 2, lane), function, block[0], block[1],
                                     block[2], thread[0][lane], thread[1][lane], thread[2][lane], condition);
}
