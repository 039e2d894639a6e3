// A Content-Type on the first line, and then a multipart body.
// Sources: server/net/multipart.c server/net/media.c
#include "server/net/multipart.h"

#include "tests/fuzz/fuzz.h"

static vw_status check_part(void *context, const vw_part *part) {
    const char *const *body = context;
    EXPECT(part->bytes >= body[0] && part->size <= (size_t)(body[1] - part->bytes));
    EXPECT(strlen(part->file_name) < sizeof part->file_name);
    return vw_ok();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const uint8_t *line_end = memchr(bytes, '\n', size);
    if (!line_end)
        return -1;
    char *type = as_text(bytes, line_end - bytes);
    const char *body[] = {(const char *)line_end + 1, (const char *)bytes + size};
    (void)vw_each_part(type, body[0], body[1] - body[0], check_part, body);
    free(type);
    return 0;
}
