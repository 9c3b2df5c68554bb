#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void bc_error_set(bc_error *err, bc_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->status = status;
}

void bc_error_prepend(bc_error *err, const char *format, ...) {
    bc_error cause = *err;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    bc_error_append(err, "%s", cause.message);
}

void bc_error_append(bc_error *err, const char *format, ...) {
    size_t used = strlen(err->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message + used, sizeof err->message - used, format, arguments);
    va_end(arguments);
}

void bc_warn(const bc_warnings *warnings, const char *format, ...) {
    if (!warnings)
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    warnings->receive(warnings->context, message);
}
