#include "server/net/multipart.h"

#include "server/net/media.h"

#include <string.h>

// RFC 2046 allows a boundary of 70 characters, but Orthanc sends 73.
enum { MAX_BOUNDARY = 200, MAX_PART_HEAD = 4096 };

static vw_status malformed(void) {
    return vw_fail(VW_INVALID, "the multipart body is malformed or cut short");
}

// `start` is just after a boundary, and `end` at the next.
static vw_status read_part(const char *start, const char *end, vw_part *part) {
    const char *blank = memmem(start, end - start, "\r\n\r\n", 4);
    if (!blank || blank - start >= MAX_PART_HEAD)
        return malformed();
    char head[MAX_PART_HEAD];
    memcpy(head, start, blank - start);
    head[blank - start] = '\0';
    vw_header_parameter(head, "filename", part->file_name, sizeof part->file_name);
    part->bytes = blank + 4;
    part->size = end - part->bytes;
    return vw_ok();
}

vw_status vw_each_part(const char *content_type, const char *body, size_t size,
                       vw_part_visitor visit, void *context) {
    char delimiter[4 + MAX_BOUNDARY + 1] = "\r\n--";
    vw_header_parameter(content_type, "boundary", delimiter + 4, sizeof delimiter - 4);
    size_t length = strlen(delimiter);
    if (length == 4)
        return vw_fail(VW_INVALID, "the multipart Content-Type names no boundary");
    const char *end = body + size;
    // The first boundary need not follow a line break.
    const char *at = memmem(body, size, delimiter + 2, length - 2);
    if (!at)
        return malformed();
    for (at += length - 2; end - at < 2 || memcmp(at, "--", 2) != 0;) {
        const char *next = memmem(at, end - at, delimiter, length);
        if (!next)
            return malformed();
        vw_part part;
        VW_TRY(read_part(at, next, &part));
        VW_TRY(visit(context, &part));
        at = next + length;
    }
    return vw_ok();
}
