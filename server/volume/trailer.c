#include "server/volume/trailer.h"

#include "server/disk/disk.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum { BUFFER_BYTES = 64 << 10, KIND_BYTES = 12 };

typedef struct record_head {
    char kind[KIND_BYTES]; // padded with zeros
    uint32_t size;
} record_head;

struct vw_trailer {
    int descriptor;
    ZSTD_CCtx *zstd;
    bool has_headers;
};

static vw_status damaged(void) {
    return vw_fail(VW_DAMAGED, "the file is damaged: its source's headers fail their checks");
}

vw_status vw_trailer_open(int descriptor, vw_trailer **trailer) {
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    *trailer = zstd ? malloc(sizeof **trailer) : NULL;
    if (!*trailer) {
        ZSTD_freeCCtx(zstd);
        return vw_no_memory();
    }
    (void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    **trailer = (vw_trailer){descriptor, zstd, false};
    return vw_ok();
}

void vw_trailer_close(vw_trailer *trailer) {
    if (trailer)
        ZSTD_freeCCtx(trailer->zstd);
    free(trailer);
}

static vw_status compress(ZSTD_CCtx *zstd, int descriptor, const void *bytes, size_t size,
                          ZSTD_EndDirective end) {
    uint8_t buffer[BUFFER_BYTES];
    ZSTD_inBuffer in = {bytes, size, 0};
    size_t left = 0;
    do {
        ZSTD_outBuffer out = {buffer, sizeof buffer, 0};
        left = ZSTD_compressStream2(zstd, &out, &in, end);
        if (ZSTD_isError(left))
            return vw_fail(VW_IO, "cannot compress the headers: %s", ZSTD_getErrorName(left));
        VW_TRY(vw_disk_write(descriptor, buffer, out.pos));
    } while (in.pos < in.size || (end == ZSTD_e_end && left));
    return vw_ok();
}

vw_status vw_trailer_add(vw_trailer *trailer, const char *kind, const void *bytes, size_t size) {
    record_head head = {.size = (uint32_t)size};
    if (size > VW_MAX_SOURCE_HEADER_BYTES || strlen(kind) >= KIND_BYTES)
        return vw_fail(VW_LIMIT, "one of the source's headers is over 1 GiB");
    memcpy(head.kind, kind, strlen(kind) + 1);
    trailer->has_headers = true;
    VW_TRY(compress(trailer->zstd, trailer->descriptor, &head, sizeof head, ZSTD_e_continue));
    return compress(trailer->zstd, trailer->descriptor, bytes, size, ZSTD_e_continue);
}

static vw_status write_identity(ZSTD_CCtx *zstd, const json_t *identity, int descriptor) {
    char *text = json_dumps(identity, JSON_COMPACT);
    if (!text)
        return vw_no_memory();
    vw_status status = strlen(text) > VW_MAX_JSON_BYTES
                           ? vw_fail(VW_LIMIT, "the volume's identity is over 256 MiB")
                           : compress(zstd, descriptor, text, strlen(text), ZSTD_e_end);
    free(text);
    return status;
}

vw_status vw_trailer_write(vw_trailer *trailer, const json_t *identity, int descriptor,
                           vw_header *header) {
    if (trailer->has_headers)
        VW_TRY(compress(trailer->zstd, trailer->descriptor, NULL, 0, ZSTD_e_end));
    (void)lseek(descriptor, (off_t)header->stream_bytes, SEEK_SET);
    if (identity)
        VW_TRY(write_identity(trailer->zstd, identity, descriptor));
    header->identity_bytes = (uint32_t)(lseek(descriptor, 0, SEEK_CUR) - header->stream_bytes);
    uint64_t size = lseek(trailer->descriptor, 0, SEEK_CUR);
    for (uint64_t done = 0; done < size; done += BUFFER_BYTES) {
        uint8_t buffer[BUFFER_BYTES];
        size_t part = VW_MIN(size - done, sizeof buffer);
        VW_TRY(vw_disk_read(trailer->descriptor, buffer, part, done));
        VW_TRY(vw_disk_write(descriptor, buffer, part));
    }
    header->file_bytes = header->stream_bytes + header->identity_bytes + size;
    return vw_ok();
}

// One frame of the file, read a piece at a time.
typedef struct frame {
    int descriptor;
    uint64_t at, end;
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer in;
    bool ended; // and its checksum was right
    vw_status status;
    size_t total;
    uint8_t buffer[BUFFER_BYTES];
} frame;

static void open_frame(frame *f, int descriptor, uint64_t at, uint64_t end) {
    *f = (frame){descriptor, at, end, ZSTD_createDCtx(), .ended = at == end};
    f->status = f->zstd ? vw_ok() : vw_no_memory();
}

// Gives less than `size` only at the frame's end, or after a failure.
static size_t take(void *bytes, size_t size, void *context) {
    frame *f = context;
    ZSTD_outBuffer out = {bytes, size, 0};
    while (out.pos < size && !f->ended && !VW_FAILED(f->status)) {
        if (f->in.pos == f->in.size) {
            f->in = (ZSTD_inBuffer){f->buffer, VW_MIN(f->end - f->at, sizeof f->buffer), 0};
            f->status = vw_disk_read(f->descriptor, f->buffer, f->in.size, f->at);
            f->at += f->in.size;
            if (VW_FAILED(f->status))
                break;
        }
        size_t before = out.pos, left = ZSTD_decompressStream(f->zstd, &out, &f->in);
        f->ended = left == 0;
        bool is_spent = f->at == f->end && f->in.pos == f->in.size;
        if (ZSTD_isError(left) || (f->ended ? !is_spent : f->in.size == 0 && out.pos == before))
            f->status = damaged();
    }
    return out.pos;
}

static size_t take_json(void *bytes, size_t size, void *context) {
    frame *f = context;
    size_t taken = f->total > VW_MAX_JSON_BYTES ? 0 : take(bytes, size, f);
    f->total += taken;
    return taken;
}

vw_status vw_trailer_identity(int descriptor, const vw_header *header, json_t **identity) {
    frame f;
    open_frame(&f, descriptor, header->stream_bytes, header->stream_bytes + header->identity_bytes);
    *identity = f.ended ? json_object() : json_load_callback(take_json, &f, 0, NULL);
    ZSTD_freeDCtx(f.zstd);
    if (!VW_FAILED(f.status) && (!f.ended || !json_is_object(*identity)))
        f.status = damaged();
    if (VW_FAILED(f.status)) {
        json_decref(*identity);
        *identity = NULL;
    }
    return f.status;
}

static vw_status visit_records(frame *f, vw_header_visitor visit, void *context) {
    record_head head;
    for (size_t taken = 0; (taken = take(&head, sizeof head, f)) > 0;) {
        if (taken < sizeof head || head.kind[KIND_BYTES - 1] ||
            head.size > VW_MAX_SOURCE_HEADER_BYTES)
            return damaged();
        uint8_t *bytes = malloc(head.size + 1);
        if (!bytes)
            return vw_no_memory();
        vw_status status = take(bytes, head.size, f) < head.size ? damaged()
                           : visit ? visit(context, head.kind, bytes, head.size)
                                   : vw_ok();
        free(bytes);
        VW_TRY(status);
    }
    return f->status;
}

vw_status vw_trailer_each_header(int descriptor, const vw_header *header, vw_header_visitor visit,
                                 void *context) {
    // The checksum is at the frame's end, so a first pass keeps damaged records from the visitor.
    for (int pass = 0; pass < 2; pass++) {
        frame f;
        open_frame(&f, descriptor, header->stream_bytes + header->identity_bytes,
                   header->file_bytes);
        vw_status status = visit_records(&f, pass ? visit : NULL, context);
        ZSTD_freeDCtx(f.zstd);
        VW_TRY(status);
    }
    return vw_ok();
}
