// The pictures channel. Each pane renders one picture at a time, of its newest view, and only when
// the client has taken enough of the earlier ones.
#include "protocol/portable.h"
#include "server/api/session/adapt.h"
#include "server/api/session/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { REST_MS = 200, PICTURES_PER_S = 60, MOST_IN_FLIGHT = 8 };

typedef enum picture_kind { NONE, PREVIEW, LOSSLESS, AS_ASKED } picture_kind;

typedef struct vw_pane {
    vw_session *session;
    int index;
    uv_timer_t rest;
    vw_adaptation adaptation;

    // The newest view, and the picture of it that is still to be started.
    json_t *view;
    int64_t view_id;
    picture_kind wanted;

    // The picture in hand.
    picture_kind kind;
    int64_t id;
    bool away, unwanted;
    double started_s, took_s;
    size_t offset;
    vw_work work;
    vw_call back;

    double preview_took_s; // of the last whole picture sent; 0 unless that was a preview
} vw_pane;

static void put_down(vw_pane *pane) {
    vw_work_clear(&pane->work);
    pane->kind = NONE;
    pane->unwanted = false;
    pane->offset = 0;
}

static void fail(vw_pane *pane, vw_status status) {
    vw_session_fail(pane->session, (vw_cause){"view", pane->id, pane->index, NULL}, status);
    if (pane->id == pane->view_id && pane->wanted == NONE)
        uv_timer_stop(&pane->rest);
    put_down(pane);
}

// Two pictures keep a short link busy. A long one holds more, if it has the room.
bool vw_session_takes_picture(const vw_session *session, int pane) {
    const vw_flow *flow = &session->flow;
    int messages = session->in_flight[pane].messages;
    return messages < 2 ||
           (messages < VW_MIN(MOST_IN_FLIGHT, 1 + flow->round_trip_s * PICTURES_PER_S) &&
            session->in_flight[pane].bytes < vw_flow_window(flow));
}

static void start(vw_pane *pane) {
    vw_session *session = pane->session;
    if (pane->kind != NONE || pane->wanted == NONE ||
        !vw_session_takes_picture(session, pane->index))
        return;
    pane->kind = pane->wanted;
    pane->wanted = NONE;
    pane->id = pane->view_id;
    pane->started_s = vw_now_s();
    json_t *view = pane->kind == PREVIEW    ? vw_preview_of(&pane->adaptation, pane->view)
                   : pane->kind == LOSSLESS ? vw_final_of(pane->view)
                                            : json_incref(pane->view);
    vw_status status = vw_work_set(&pane->work, VW_ASK_PICTURE, view);
    json_decref(view);
    if (VW_FAILED(status)) {
        fail(pane, status);
        return;
    }
    pane->away = true;
    session->holders++;
    vw_scheduler_submit(session->service->scheduler, &pane->work.job);
}

void vw_start_pictures(vw_session *session) {
    for (int i = 0; i < VW_PANES; i++)
        if (session->panes[i])
            start(session->panes[i]);
}

static void free_pane(uv_handle_t *timer) {
    vw_pane *pane = VW_OWNER(timer, vw_pane, rest);
    vw_session_release(pane->session);
    vw_work_clear(&pane->work);
    json_decref(pane->view);
    free(pane);
}

static void come_back(vw_call *call) {
    vw_pane *pane = VW_OWNER(call, vw_pane, back);
    vw_session *session = pane->session;
    pane->away = false;
    pane->took_s = vw_now_s() - pane->started_s;
    session->holders--; // the pane itself still holds it
    if (!session->open) {
        uv_close((uv_handle_t *)&pane->rest, free_pane);
        return;
    }
    if (pane->unwanted)
        put_down(pane);
    else if (VW_FAILED(pane->work.job.status))
        fail(pane, pane->work.job.status);
    start(pane);
    vw_socket_wake(&session->socket);
}

static void finished(vw_job *job) {
    vw_pane *pane = VW_OWNER(job, vw_pane, work.job);
    vw_loop_post(pane->session->socket.loop, &pane->back);
}

// Whether the picture in hand had not started rendering, and now never will.
static bool withdraw(vw_pane *pane) {
    if (!pane->away || !vw_scheduler_cancel(pane->session->service->scheduler, &pane->work.job))
        return false;
    pane->away = false;
    pane->session->holders--;
    put_down(pane);
    return true;
}

static void abandon(vw_pane *pane) {
    if (!pane->unwanted)
        vw_scheduler_abandon(pane->session->service->scheduler, &pane->work.job);
    pane->unwanted = true;
}

static void come_to_rest(uv_timer_t *timer) {
    vw_pane *pane = VW_OWNER(timer, vw_pane, rest);
    pane->wanted = LOSSLESS;
    start(pane);
}

static vw_pane *find_pane(vw_session *session, int index) {
    if (session->panes[index])
        return session->panes[index];
    vw_pane *pane = malloc(sizeof *pane);
    if (!pane)
        return NULL;
    *pane = (vw_pane){.session = session, .index = index, .back.run = come_back};
    vw_session_adopt_work(session, &pane->work, finished);
    uv_timer_init(&session->socket.loop->uv, &pane->rest);
    session->holders++;
    return session->panes[index] = pane;
}

vw_status vw_receive_view(vw_session *session, json_t *message, int64_t id) {
    int64_t index = 0;
    VW_TRY(vw_whole_number(message, "pane", VW_PANES - 1, &index));
    json_t *view = NULL;
    int adapt = true;
    int moving = false;
    if (json_unpack(message, "{so s?b s?b}", "view", &view, "adapt", &adapt, "moving", &moving) ||
        !(json_is_object(view) || json_is_null(view)))
        return vw_fail(VW_INVALID, "view must be an object, and adapt and moving true or false");
    if (session->plays)
        return vw_watch_view(session,
                             &(vw_view_message){VW_MAX(id, 0), (int)index, view, adapt, moving});
    vw_pane *pane = find_pane(session, (int)index);
    if (!pane)
        return vw_no_memory();

    session->service->counters[VW_COUNT_SKIPPED_VIEWS] += withdraw(pane) + (pane->wanted != NONE);
    json_decref(pane->view);
    pane->view = json_incref(view);
    pane->view_id = VW_MAX(id, 0);
    pane->wanted = json_is_null(view) ? NONE : !adapt ? AS_ASKED : moving ? PREVIEW : LOSSLESS;
    // One lossless picture does not abandon another, or a stream of them would show nothing.
    if (pane->kind == LOSSLESS && pane->wanted != LOSSLESS) {
        if (!pane->away)
            put_down(pane);
        else
            abandon(pane);
    }
    uv_timer_stop(&pane->rest);
    if (pane->wanted == PREVIEW)
        uv_timer_start(&pane->rest, come_to_rest, REST_MS, 0);
    start(pane);
    return vw_ok();
}

// Takes turns among the panes.
static vw_pane *next_ready(vw_session *session, bool lossless) {
    for (int i = 0; i < VW_PANES; i++) {
        vw_pane *pane = session->panes[(session->next_pane + i) % VW_PANES];
        if (pane && pane->kind != NONE && !pane->away && (pane->kind == LOSSLESS) == lossless) {
            session->next_pane = pane->index + 1;
            return pane;
        }
    }
    return NULL;
}

void vw_session_frame_picture(vw_session *session, vw_buffer *payload, int tag, const char *about,
                              const vw_picture_part *part) {
    vw_session_frame(session, payload, tag, about,
                     "\"type\":\"picture\",\"id\":%" PRId64 ",\"pane\":%d,\"final\":%s,"
                     "\"offset\":%zu,\"size\":%zu,\"server_ms\":%.3f",
                     part->id, part->pane, part->final ? "true" : "false", part->offset, part->size,
                     part->took_s * 1e3);
}

// `payload` is the next bytes of a picture of `size`.
static vw_buffer *frame(vw_pane *pane, vw_buffer *payload, size_t size, int tag) {
    size_t offset = pane->offset;
    pane->offset += payload->size;
    vw_session_frame_picture(pane->session, payload, tag, pane->work.job.about,
                             &(vw_picture_part){pane->id, pane->index, pane->kind != PREVIEW,
                                                offset, size, pane->took_s});
    if (pane->offset == size) {
        pane->session->service->counters[VW_COUNT_PICTURES]++;
        put_down(pane);
        start(pane);
    }
    return payload;
}

vw_buffer *vw_next_picture(vw_session *session) {
    vw_pane *pane = next_ready(session, false);
    if (!pane)
        return NULL;
    vw_buffer *picture = pane->work.job.bytes;
    pane->work.job.bytes = NULL;
    pane->preview_took_s = pane->kind == PREVIEW ? pane->took_s : 0;
    return frame(pane, picture, picture->size, pane->index);
}

vw_buffer *vw_next_picture_piece(vw_session *session) {
    vw_pane *pane = vw_session_has_room(session) ? next_ready(session, true) : NULL;
    if (!pane)
        return NULL;
    const vw_job *job = &pane->work.job;
    size_t about_size = strlen(job->about);
    // Each piece repeats the header, which must stay a small part of it.
    size_t size = VW_MAX(vw_flow_piece(&session->flow), 16 * about_size);
    vw_buffer *piece = vw_buffer_new(VW_MIN(size, job->bytes->size - pane->offset), about_size);
    if (!piece)
        return NULL;
    memcpy(piece->bytes, job->bytes->bytes + pane->offset, piece->size);
    return frame(pane, piece, job->bytes->size, VW_TAG_BULK);
}

void vw_picture_arrived(vw_session *session, const vw_sent *message) {
    vw_pane *pane = session->panes[message->tag];
    // Some of the delay was due to the data ahead of it.
    double share = (double)message->bytes / (double)(message->bytes + message->in_flight);
    if (session->watch)
        vw_watched_picture_arrived(session, message->tag, session->flow.delay_s * share);
    else if (pane->preview_took_s > 0)
        vw_adapt(&pane->adaptation, pane->preview_took_s, session->flow.delay_s * share);
}

void vw_close_pictures(vw_session *session) {
    for (int i = 0; i < VW_PANES; i++) {
        vw_pane *pane = session->panes[i];
        if (!pane)
            continue;
        uv_timer_stop(&pane->rest);
        withdraw(pane);
        if (pane->away)
            abandon(pane);
        else
            uv_close((uv_handle_t *)&pane->rest, free_pane);
    }
}
