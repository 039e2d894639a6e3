// The planes channel. A pool thread reads one piece ahead of the socket.
#include "protocol/portable.h"
#include "server/api/session/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct vw_planes {
    vw_session *session;
    uint64_t offset, end; // what is still to be sent
    bool paused;

    // A pool thread has these while `reading`.
    bool reading;
    vw_call step;
    int file;
    uint64_t piece_offset;
    size_t piece_size;
    vw_buffer *piece;
    vw_status status;
} vw_planes;

static void come_back(vw_call *call);

static void read_piece(vw_call *call) {
    vw_planes *planes = VW_OWNER(call, vw_planes, step);
    if (planes->file < 0)
        planes->file = open(planes->session->path, O_RDONLY | O_CLOEXEC);
    planes->status = planes->file < 0 ? vw_fail_errno("cannot open the stored file")
                                      : vw_buffer_read(planes->file, planes->piece_offset,
                                                       planes->piece_size, &planes->piece);
    call->run = come_back;
    vw_loop_post(planes->session->socket.loop, call);
}

static void drop_piece(vw_planes *planes) {
    free(planes->piece);
    planes->piece = NULL;
}

// Makes sure that the piece in hand, or on its way, is the one to send next.
static void read_ahead(vw_planes *planes) {
    if (planes->reading)
        return;
    bool wanted = !planes->paused && planes->offset < planes->end;
    if (!wanted || planes->piece_offset != planes->offset ||
        planes->piece_offset + planes->piece_size > planes->end)
        drop_piece(planes);
    if (!wanted || planes->piece)
        return;
    planes->piece_offset = planes->offset;
    planes->piece_size =
        VW_MIN(vw_flow_piece(&planes->session->flow), planes->end - planes->offset);
    planes->reading = true;
    planes->session->holders++;
    planes->step.run = read_piece;
    vw_pool_post(planes->session->service->pool, &planes->step);
}

static void come_back(vw_call *call) {
    vw_planes *planes = VW_OWNER(call, vw_planes, step);
    vw_session *session = planes->session;
    planes->reading = false;
    if (!session->open) {
        vw_close_planes(session);
    } else if (VW_FAILED(planes->status)) {
        planes->paused = true;
        vw_session_fail(session, (vw_cause){"planes", -1, -1, NULL}, planes->status);
    } else {
        read_ahead(planes);
        vw_socket_wake(&session->socket);
    }
    vw_session_release(session);
}

vw_status vw_receive_planes(vw_session *session, json_t *message,
                            __attribute__((unused)) int64_t id) {
    const json_t *version = json_object_get(message, "version");
    if (version &&
        (!json_is_string(version) || strcmp(json_string_value(version), session->version) != 0))
        return vw_fail(VW_CONFLICT, "this socket serves version %s", session->version);
    int64_t offset = session->planes ? (int64_t)session->planes->offset : 0;
    int64_t end = (int64_t)session->stream_bytes;
    VW_TRY(vw_whole_number(message, "offset", end, &offset));
    VW_TRY(vw_whole_number(message, "end", 1LL << 53, &end));
    if (!session->planes) {
        session->planes = malloc(sizeof(vw_planes));
        if (!session->planes)
            return vw_no_memory();
        *session->planes = (vw_planes){.session = session, .file = -1};
    }
    session->planes->offset = offset;
    session->planes->end = VW_MIN((uint64_t)end, session->stream_bytes);
    session->planes->paused = false;
    read_ahead(session->planes);
    return vw_ok();
}

vw_status vw_receive_pause(vw_session *session, __attribute__((unused)) json_t *message,
                           __attribute__((unused)) int64_t id) {
    if (session->planes) {
        session->planes->paused = true;
        read_ahead(session->planes);
    }
    return vw_ok();
}

vw_buffer *vw_next_planes(vw_session *session) {
    vw_planes *planes = session->planes;
    if (!planes || planes->reading || !planes->piece || !vw_session_has_room(session))
        return NULL;
    vw_buffer *piece = planes->piece;
    uint64_t offset = planes->offset;
    planes->piece = NULL;
    planes->offset += piece->size;
    read_ahead(planes);
    return vw_session_frame(session, piece, VW_TAG_BULK, NULL,
                            "\"type\":\"planes\",\"offset\":%" PRIu64, offset);
}

void vw_close_planes(vw_session *session) {
    vw_planes *planes = session->planes;
    if (!planes || planes->reading)
        return;
    if (planes->file >= 0)
        close(planes->file);
    free(planes->piece);
    free(planes);
    session->planes = NULL;
}
