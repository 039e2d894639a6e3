// What every fuzz target has. scripts/fuzz instruments the files that its "Sources:" line names.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define EXPECT(condition) ((condition) ? (void)0 : abort())

// From malloc, so that the sanitizer sees a read past the NUL.
static inline char *as_text(const uint8_t *bytes, size_t size) {
    char *text = strndup((const char *)bytes, size);
    EXPECT(text);
    return text;
}
