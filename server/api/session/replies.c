// The replies channel: exact slices and picks, each answered once.
#include "server/api/session/session.h"

#include <inttypes.h>
#include <stdlib.h>

// Only a few are worked on or held at once, which bounds what a stalled client costs.
enum { MOST_OPEN = 256, MOST_ACTIVE = 4 };

typedef struct vw_reply {
    TAILQ_ENTRY(vw_reply) link;
    vw_session *session;
    int64_t id;
    enum { WAITING, AWAY, READY, UNWANTED } state;
    double started_s, took_s;
    vw_work work;
    vw_call back;
} vw_reply;

static void start_replies(vw_session *session) {
    vw_reply *reply = TAILQ_FIRST(&session->replies);
    for (int i = 0; reply && i < MOST_ACTIVE; i++, reply = TAILQ_NEXT(reply, link)) {
        if (reply->state != WAITING)
            continue;
        reply->state = AWAY;
        reply->started_s = vw_now_s();
        session->holders++;
        vw_scheduler_submit(session->service->scheduler, &reply->work.job);
    }
}

static void free_reply(vw_reply *reply) {
    vw_work_clear(&reply->work);
    free(reply);
}

static void drop(vw_reply *reply) {
    vw_session *session = reply->session;
    TAILQ_REMOVE(&session->replies, reply, link);
    session->reply_count--;
    if (reply->state == AWAY &&
        !vw_scheduler_cancel(session->service->scheduler, &reply->work.job)) {
        reply->state = UNWANTED;
        return;
    }
    session->holders -= reply->state == AWAY;
    free_reply(reply);
}

static void fail(vw_reply *reply, const char *code, vw_status status) {
    vw_session *session = reply->session;
    const char *request = reply->work.job.question == VW_ASK_SLICE ? "slice" : "pick";
    vw_session_fail(session, (vw_cause){request, reply->id, -1, code}, status);
    drop(reply);
    start_replies(session);
}

static void come_back(vw_call *call) {
    vw_reply *reply = VW_OWNER(call, vw_reply, back);
    vw_session *session = reply->session;
    if (reply->state == UNWANTED) {
        free_reply(reply);
    } else {
        reply->state = READY;
        reply->took_s = vw_now_s() - reply->started_s;
        if (VW_FAILED(reply->work.job.status))
            fail(reply, NULL, reply->work.job.status);
        vw_socket_wake(&session->socket);
    }
    vw_session_release(session);
}

static void finished(vw_job *job) {
    vw_reply *reply = VW_OWNER(job, vw_reply, work.job);
    vw_loop_post(reply->session->socket.loop, &reply->back);
}

static vw_status ask(vw_session *session, int64_t id, vw_question question,
                     const json_t *parameters) {
    if (id < 0)
        return vw_fail(VW_INVALID, "a request needs an id");
    if (session->reply_count == MOST_OPEN)
        return vw_fail(VW_LIMIT, "at most %d requests may be open", MOST_OPEN);
    vw_reply *reply = malloc(sizeof *reply);
    if (!reply)
        return vw_no_memory();
    *reply = (vw_reply){.session = session, .id = id, .back.run = come_back};
    vw_session_adopt_work(session, &reply->work, finished);
    vw_status status = vw_work_set(&reply->work, question, parameters);
    if (VW_FAILED(status)) {
        free(reply);
        return status;
    }
    TAILQ_INSERT_TAIL(&session->replies, reply, link);
    session->reply_count++;
    start_replies(session);
    return vw_ok();
}

vw_status vw_receive_slice(vw_session *session, json_t *message, int64_t id) {
    json_t *slice =
        json_pack("{sO* sO* sO*}", "axis", json_object_get(message, "axis"), "index",
                  json_object_get(message, "index"), "time", json_object_get(message, "time"));
    vw_status status = ask(session, id, VW_ASK_SLICE, slice);
    json_decref(slice);
    return status;
}

vw_status vw_receive_pick(vw_session *session, json_t *message, int64_t id) {
    json_t *view = json_object_get(message, "view");
    if (json_object_set(view, "pixel", json_object_get(message, "pixel")) != 0)
        return vw_fail(VW_INVALID, "a pick needs a view and a pixel");
    return ask(session, id, VW_ASK_PICK, view);
}

vw_status vw_receive_cancel(vw_session *session, __attribute__((unused)) json_t *message,
                            int64_t id) {
    vw_reply *reply = TAILQ_FIRST(&session->replies);
    while (reply && reply->id != id)
        reply = TAILQ_NEXT(reply, link);
    if (reply)
        fail(reply, "cancelled", vw_fail(VW_INVALID, "the request was cancelled"));
    return vw_ok();
}

vw_buffer *vw_next_reply(vw_session *session) {
    // Replies ignore the other channels' data, but not their own: what has left cannot be
    // cancelled.
    if (session->in_flight[VW_TAG_REPLY].messages >= 2 &&
        session->in_flight[VW_TAG_REPLY].bytes >= vw_flow_window(&session->flow))
        return NULL;
    vw_reply *reply = TAILQ_FIRST(&session->replies);
    while (reply && reply->state == AWAY)
        reply = TAILQ_NEXT(reply, link);
    if (!reply || reply->state != READY)
        return NULL;
    vw_job *job = &reply->work.job;
    vw_buffer *message = vw_session_frame(
        session, job->bytes, VW_TAG_REPLY, job->about,
        "\"type\":\"reply\",\"id\":%" PRId64 ",\"server_ms\":%.3f", reply->id, reply->took_s * 1e3);
    job->bytes = NULL;
    session->service->counters[VW_COUNT_REPLIES]++;
    drop(reply);
    start_replies(session);
    return message;
}

void vw_close_replies(vw_session *session) {
    for (vw_reply *reply = TAILQ_FIRST(&session->replies), *next; reply; reply = next) {
        next = TAILQ_NEXT(reply, link);
        drop(reply);
    }
}
