// The viewer's files, which are compiled in, each also as NAME.gz.
#include "protocol/portable.h"
#include "server/api/route.h"
#include "server/embedded.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

extern const vw_embedded vw_viewer_files[];

static const char *type_of(const char *name) {
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".wasm", "application/wasm"},
        {".svg", "image/svg+xml"},
    };
    const char *suffix = strrchr(name, '.');
    for (size_t i = 0; suffix && i < VW_COUNT(types); i++)
        if (strcmp(suffix, types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

static const vw_embedded *find_file(const char *name, const char *suffix) {
    size_t size = strlen(name);
    for (const vw_embedded *file = vw_viewer_files; file->name; file++)
        if (strncmp(file->name, name, size) == 0 && strcmp(file->name + size, suffix) == 0)
            return file;
    return NULL;
}

vw_status vw_get_viewer_file(vw_visit *visit) {
    vw_exchange *exchange = visit->exchange;
    const char *name = *visit->name ? visit->name : "index.html";
    const char *encodings = vw_http_header(exchange, "Accept-Encoding");
    const vw_embedded *packed =
        encodings && strstr(encodings, "gzip") ? find_file(name, ".gz") : NULL;
    const vw_embedded *file = packed ? packed : find_file(name, "");
    if (!file)
        return vw_fail(VW_NOT_FOUND, "there is nothing at this address");

    char tag[24];
    (void)snprintf(tag, sizeof tag, "\"%016" PRIx64 "\"", XXH3_64bits(file->bytes, file->size));
    vw_http_add_header(exchange, "ETag", "%s", tag);
    vw_http_add_header(exchange, "Vary", "Accept-Encoding");
    const char *known = vw_http_header(exchange, "If-None-Match");
    if (known && strstr(known, tag)) {
        vw_http_respond(exchange, 304, NULL, NULL);
        return vw_ok();
    }
    if (packed)
        vw_http_add_header(exchange, "Content-Encoding", "gzip");
    vw_http_respond(exchange, 200, type_of(name), vw_buffer_copy(file->bytes, file->size));
    return vw_ok();
}
