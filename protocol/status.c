#include "protocol/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static vw_status fail(vw_code code, const char *format,
                                                            va_list arguments) {
    vw_status status = {.code = code};
    (void)vsnprintf(status.message, sizeof status.message, format, arguments);
    // Messages quote users' text, and must stay one line in terminals and logs.
    for (char *c = status.message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = ' ';
    return status;
}

vw_status vw_fail(vw_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vw_status status = fail(code, format, arguments);
    va_end(arguments);
    return status;
}

vw_status vw_fail_errno(const char *format, ...) {
    int error = errno;
    va_list arguments;
    va_start(arguments, format);
    vw_status action = fail(error == ENOENT ? VW_NOT_FOUND : VW_IO, format, arguments);
    va_end(arguments);
    char text[128];
    return vw_fail(action.code, "%s: %s", action.message, strerror_r(error, text, sizeof text));
}

vw_status vw_no_memory(void) {
    return vw_fail(VW_NO_MEMORY, "out of memory");
}

vw_status vw_in_context(vw_status status, const char *context) {
    return VW_FAILED(status) ? vw_fail(status.code, "%s: %s", context, status.message) : status;
}
