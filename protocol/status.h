// The one way that a function reports failure: a code for programs and a line for the user.
//
// Two rules hold everywhere. A function that fails leaves nothing for its caller to free. A message
// names the cause, starts in lower case and has no full stop, so that callers can prefix it.
#pragma once

#include <stdbool.h>

typedef enum vw_code {
    VW_OK,
    VW_INVALID,     // a request, an option or an input file makes no sense
    VW_DAMAGED,     // stored data is cut short or fails its checks
    VW_UNSUPPORTED, // valid input that voxwire cannot handle
    VW_NOT_FOUND,
    VW_DENIED,
    VW_CONFLICT,
    VW_LIMIT, // past a documented limit
    VW_NO_MEMORY,
    VW_IO,
    VW_DEVICE, // the device failed; its state cannot be trusted any more
} vw_code;

typedef struct vw_status {
    vw_code code;
    char message[252];
} vw_status;

static inline vw_status vw_ok(void) {
    vw_status status;
    status.code = VW_OK;
    status.message[0] = '\0';
    return status;
}

#define VW_FAILED(status) ((status).code != VW_OK)

// Returns from the calling function if `call` fails.
#define VW_TRY(call)               \
    do {                           \
        vw_status vw_tried = call; \
        if (VW_FAILED(vw_tried))   \
            return vw_tried;       \
    } while (0)

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((format(printf, 2, 3))) vw_status vw_fail(vw_code code, const char *format, ...);

// Fails with VW_IO or VW_NOT_FOUND, and appends the text of errno.
__attribute__((format(printf, 1, 2))) vw_status vw_fail_errno(const char *format, ...);

vw_status vw_no_memory(void);

// Puts "context: " in front of a failure's message. Success passes through.
vw_status vw_in_context(vw_status status, const char *context);

#ifdef __cplusplus
}
#endif
