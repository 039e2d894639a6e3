// A session's life, and the tables of what it receives and sends.
#include "server/api/session/session.h"

#include "protocol/portable.h"
#include "server/api/route.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NOTICES = 1024, FRAME_HEADER_ROOM = 16 };
enum { GOING_AWAY = 1001, POLICY = 1008, TRY_LATER = 1013, FORBIDDEN = 4403, GONE = 4404 };

static const int64_t LARGEST_ID = 1LL << 53;

static vw_session *session_of(vw_socket *socket) {
    return VW_OWNER(socket, vw_session, socket);
}

vw_status vw_whole_number(const json_t *message, const char *key, int64_t most, int64_t *value) {
    const json_t *json = json_object_get(message, key);
    if (!json || json_is_null(json))
        return vw_ok();
    double number = json_number_value(json);
    if (!json_is_number(json) || number < 0 || number > (double)most || number != floor(number))
        return vw_fail(VW_INVALID, "%s must be a whole number from 0 to %" PRId64, key, most);
    *value = (int64_t)number;
    return vw_ok();
}

void vw_session_fail(vw_session *session, vw_cause cause, vw_status status) {
    if (!session->open)
        return;
    if (session->notice_count == MOST_NOTICES) {
        vw_socket_close(&session->socket, POLICY, "too many answers are unread");
        return;
    }
    json_t *error = json_pack("{ss ss* so* so* ss*}", "type", "error", "request", cause.request,
                              "id", cause.id < 0 ? NULL : json_integer(cause.id), "pane",
                              cause.pane < 0 ? NULL : json_integer(cause.pane), "code", cause.code);
    json_object_update_missing_new(error, vw_error_json(status));
    vw_buffer *notice = vw_json_text(error);
    if (!notice)
        return;
    STAILQ_INSERT_TAIL(&session->notices, notice, link);
    session->notice_count++;
    vw_socket_wake(&session->socket);
}

static void count_sent(vw_session *session, const vw_buffer *message, int tag) {
    vw_flow_send(&session->flow, message->size, tag, vw_now_s());
    session->in_flight[tag].messages++;
    session->in_flight[tag].bytes += message->size;
    session->service->counters[VW_COUNT_SENT_BYTES] += (long long)message->size;
}

vw_buffer *vw_session_frame(vw_session *session, vw_buffer *payload, int tag, const char *about,
                            const char *format, ...) {
    char fields[VW_HEADROOM - FRAME_HEADER_ROOM - 64];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fields, sizeof fields, format, arguments);
    va_end(arguments);
    char start[VW_HEADROOM];
    size_t start_size = snprintf(start, sizeof start, "{%s,\"seq\":%" PRIu64 "%s", fields,
                                 session->flow.sent + 1, about ? ",\"about\":" : "");
    size_t about_size = about ? strlen(about) : 0;
    size_t size = VW_ROUND_UP(4 + start_size + about_size + 1, 8);

    uint8_t *header = payload->bytes - size;
    memset(header, ' ', size);
    for (int i = 0; i < 4; i++)
        header[i] = (size - 4) >> (8 * i);
    uint8_t *end = mempcpy(header + 4, start, start_size);
    end = mempcpy(end, about ? about : "", about_size);
    *end = '}';
    payload->bytes = header;
    payload->size += size;
    payload->binary = true;
    count_sent(session, payload, tag);
    return payload;
}

bool vw_session_has_room(const vw_session *session) {
    return session->flow.in_flight < vw_flow_window(&session->flow);
}

static vw_status receive_ack(vw_session *session, json_t *message,
                             __attribute__((unused)) int64_t id) {
    int64_t seq = 0;
    VW_TRY(vw_whole_number(message, "seq", (int64_t)session->flow.sent, &seq));
    double now_s = vw_now_s();
    while (session->flow.acknowledged < (uint64_t)seq) {
        const vw_sent *sent = vw_flow_acknowledge(&session->flow, now_s);
        session->in_flight[sent->tag].messages--;
        session->in_flight[sent->tag].bytes -= sent->bytes;
        if (sent->tag < VW_PANES)
            vw_picture_arrived(session, sent);
    }
    vw_start_pictures(session);
    vw_resume_watch(session);
    vw_socket_wake(&session->socket);
    return vw_ok();
}

static const struct {
    const char *type;
    vw_receiver *receive;
} receivers[] = {
    {"ack", receive_ack},          {"view", vw_receive_view},     {"slice", vw_receive_slice},
    {"pick", vw_receive_pick},     {"cancel", vw_receive_cancel}, {"planes", vw_receive_planes},
    {"pause", vw_receive_pause},   {"share", vw_receive_share},   {"clock", vw_receive_clock},
    {"listen", vw_receive_listen},
};

static vw_status check_access(const vw_session *session) {
    return vw_allow(session->service->store, &session->principal, VW_VIEW,
                    (vw_scope){session->study, session->volume, session->room});
}

static vw_status dispatch(vw_session *session, json_t *message, vw_cause *cause) {
    int64_t pane = -1;
    VW_TRY(vw_whole_number(message, "id", LARGEST_ID, &cause->id));
    const char *type = json_string_value(json_object_get(message, "type"));
    for (size_t i = 0; type && i < VW_COUNT(receivers); i++) {
        if (strcmp(type, receivers[i].type) != 0)
            continue;
        cause->request = receivers[i].type;
        VW_TRY(vw_whole_number(message, "pane", VW_PANES - 1, &pane));
        cause->pane = (int)pane;
        VW_TRY(check_access(session));
        return receivers[i].receive(session, message, cause->id);
    }
    return vw_fail(VW_INVALID, "there is no message of type \"%.40s\"", type ? type : "");
}

static void receive(vw_socket *socket, const char *text, size_t size) {
    vw_session *session = session_of(socket);
    vw_cause cause = {.id = -1, .pane = -1};
    json_t *message = NULL;
    vw_status status = vw_parse_object(text, size, &message);
    if (!VW_FAILED(status))
        status = dispatch(session, message, &cause);
    if (VW_FAILED(status))
        vw_session_fail(session, cause, status);
    json_decref(message);
}

static vw_buffer *next_hello(vw_session *session) {
    if (!session->details)
        return NULL;
    char member[40] = "";
    if (session->member)
        (void)snprintf(member, sizeof member, ",\"member\":%" PRId64, vw_member_number(session));
    vw_buffer *hello =
        vw_buffer_format("{\"type\":\"hello\",\"seq\":1,\"protocol\":1%s,\"volume\":%s}", member,
                         (const char *)session->details->bytes);
    free(session->details);
    session->details = NULL;
    if (hello)
        count_sent(session, hello, VW_TAG_BULK);
    return hello;
}

static vw_buffer *next_notice(vw_session *session) {
    session->notice_count -= session->notice_count > 0;
    return vw_buffers_take(&session->notices);
}

// In order of priority.
static vw_sender *const senders[] = {
    next_hello,       next_notice,       vw_next_reply,         vw_next_picture,
    vw_next_of_watch, vw_next_room_news, vw_next_picture_piece, vw_next_planes,
};

static vw_buffer *next(vw_socket *socket) {
    vw_session *session = session_of(socket);
    vw_buffer *message = NULL;
    for (size_t i = 0; i < VW_COUNT(senders) && !message && !vw_flow_is_full(&session->flow); i++)
        message = senders[i](session);
    return message;
}

static void expel(vw_call *call) {
    vw_session *session = VW_OWNER(call, vw_session, expel);
    if (VW_FAILED(check_access(session)))
        vw_socket_close(&session->socket, FORBIDDEN, "the token has expired or was revoked");
    else
        vw_socket_close(&session->socket, GONE, "the volume was deleted");
}

static void review(vw_service *service, const char *deleted_volume) {
    pthread_mutex_lock(&service->lock);
    vw_session *session = NULL;
    LIST_FOREACH (session, &service->sessions, link)
        if (VW_FAILED(check_access(session)) ||
            (deleted_volume && strcmp(deleted_volume, session->volume) == 0))
            vw_loop_post(session->socket.loop, &session->expel);
    pthread_mutex_unlock(&service->lock);
}

void vw_review_sessions(vw_service *service) {
    review(service, NULL);
}

void vw_review_volumes(vw_service *service) {
    json_t *paths = json_object();
    pthread_mutex_lock(&service->lock);
    const vw_session *session = NULL;
    LIST_FOREACH (session, &service->sessions, link)
        if (!json_object_get(paths, session->volume))
            json_object_set_new(paths, session->volume, json_string_nocheck(session->path));
    pthread_mutex_unlock(&service->lock);
    const char *volume = NULL;
    const json_t *path = NULL;
    json_object_foreach (paths, volume, path) {
        if (vw_store_find(service->store, volume, NULL, NULL, NULL).code != VW_NOT_FOUND)
            continue;
        review(service, volume);
        vw_scheduler_forget(service->scheduler, json_string_value(path));
    }
    json_decref(paths);
}

static void stop(vw_tenant *tenant) {
    vw_socket_close(&VW_OWNER(tenant, vw_session, tenant)->socket, GOING_AWAY,
                    "the server is stopping");
}

static void opened(vw_socket *socket) {
    vw_session *session = session_of(socket);
    vw_service *service = session->service;
    session->open = true;
    vw_loop_enter(socket->loop, &session->tenant);
    service->counters[VW_COUNT_SOCKETS]++;
    pthread_mutex_lock(&service->lock);
    LIST_INSERT_HEAD(&service->sessions, session, link);
    pthread_mutex_unlock(&service->lock);
    if (*session->room && !session->unlisted && VW_FAILED(vw_join_room(session)))
        vw_socket_close(socket, TRY_LATER, "the room is full");
    vw_socket_wake(socket);
}

static void free_session(vw_session *session) {
    vw_buffers_clear(&session->notices);
    free(session->details);
    free(session->path);
    free(session);
}

void vw_session_release(vw_session *session) {
    if (--session->holders > 0)
        return;
    vw_loop_leave(session->socket.loop, &session->tenant);
    free_session(session);
}

static void closed(vw_socket *socket) {
    vw_session *session = session_of(socket);
    vw_service *service = session->service;
    if (!session->open) {
        free_session(session);
        return;
    }
    session->open = false;
    pthread_mutex_lock(&service->lock);
    LIST_REMOVE(session, link);
    pthread_mutex_unlock(&service->lock);
    vw_loop_withdraw(socket->loop, &session->expel);
    vw_leave_room(session);
    vw_close_replies(session);
    vw_close_pictures(session);
    vw_close_watch(session);
    vw_close_planes(session);
    service->counters[VW_COUNT_SOCKETS]--;
    vw_session_release(session);
}

void vw_session_adopt_work(vw_session *session, vw_work *work, void (*done)(vw_job *job)) {
    work->store = session->service->store;
    work->principal = &session->principal;
    work->job.account = &session->account;
    work->job.path = session->path;
    work->job.done = done;
}

vw_status vw_open_session(vw_visit *visit) {
    static const vw_socket_events events = {opened, receive, next, closed};
    VW_TRY(vw_http_check_upgrade(visit->exchange));
    if (*visit->room && !vw_is_name(visit->room))
        return vw_fail(VW_INVALID, VW_BAD_ROOM_NAME);
    const char *member = vw_http_parameter(visit->exchange, "member");
    json_t *details = NULL;
    VW_TRY(vw_volume_details(visit, &details));
    vw_buffer *text = vw_json_text(details);
    char *path = strdup(visit->path);
    vw_session *session = text && path ? malloc(sizeof *session) : NULL;
    if (!session) {
        free(text);
        free(path);
        return vw_no_memory();
    }
    *session = (vw_session){
        .socket.events = &events,
        .tenant.stop = stop,
        .service = visit->service,
        .holders = 1,
        .principal = visit->principal,
        .path = path,
        .stream_bytes = json_integer_value(json_object_get(visit->entry, "stream_bytes")),
        .plays = json_is_false(json_object_get(visit->entry, "still")),
        .duration_s = json_number_value(json_object_get(visit->entry, "duration_s")),
        .unlisted = member && strcmp(member, "false") == 0,
        .expel.run = expel,
        .details = text,
    };
    memcpy(session->volume, visit->volume, VW_ID_SIZE - 1);
    memcpy(session->room, visit->room, VW_NAME_SIZE);
    (void)snprintf(session->version, sizeof session->version, "%s",
                   json_string_value(json_object_get(visit->entry, "version")));
    const char *study = json_string_value(json_object_get(visit->entry, "study_uid"));
    (void)snprintf(session->study, sizeof session->study, "%s", study ? study : "");
    STAILQ_INIT(&session->notices);
    TAILQ_INIT(&session->replies);
    vw_http_upgrade(visit->exchange, &session->socket);
    return vw_ok();
}
