// A part of a file as a response's body.
#include "protocol/portable.h"
#include "server/net/http.h"

#include <stdlib.h>
#include <unistd.h>

enum { PIECE_BYTES = 512 << 10 };

typedef struct file_stream {
    vw_stream stream;
    int file;
    uint64_t offset, end;
} file_stream;

static vw_status read_piece(vw_stream *stream, vw_buffers *pieces) {
    file_stream *self = VW_OWNER(stream, file_stream, stream);
    vw_buffer *piece = NULL;
    VW_TRY(vw_buffer_read(self->file, self->offset, VW_MIN(self->end - self->offset, PIECE_BYTES),
                          &piece));
    STAILQ_INSERT_TAIL(pieces, piece, link);
    self->offset += piece->size;
    stream->ended = self->offset == self->end;
    return vw_ok();
}

static void close_file(vw_stream *stream) {
    file_stream *self = VW_OWNER(stream, file_stream, stream);
    close(self->file);
    free(self);
}

vw_status vw_http_respond_file(vw_exchange *exchange, int status, const char *type, int file,
                               uint64_t offset, uint64_t size) {
    file_stream *self = malloc(sizeof *self);
    if (!self) {
        close(file);
        return vw_no_memory();
    }
    *self = (file_stream){{read_piece, close_file, .size = size}, file, offset, offset + size};
    return vw_http_respond_stream(exchange, status, type, &self->stream);
}
