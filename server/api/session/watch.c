// A socket on a video or a live input. Its views stand, and each gets a picture of every frame that
// the client has room for. docs/panoramas.md has the messages.
#include "protocol/portable.h"
#include "server/api/playback/capacity.h"
#include "server/api/playback/playback.h"
#include "server/api/session/adapt.h"
#include "server/api/session/session.h"
#include "server/panorama/view.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Adaptation allows the server 40 ms for a picture, but a video's frame is shorter than that.
static const double SERVER_WEIGHT = 1.5;

typedef struct window {
    vw_seat seat;
    int held; // of the server's capacity; 0 while it has no view
    vw_shot asked;
    int64_t id;
    bool adapt, moving;
    vw_adaptation adaptation;
    double took_s;
} window;

typedef struct vw_watch {
    vw_session *session;
    vw_playback *playback;
    vw_spectator spectator;
    bool has_news;
    window windows[VW_PANES];
} vw_watch;

static bool is_sharp(const vw_watch *watch, const window *pane) {
    return !pane->adapt || (!pane->moving && vw_playback_is_paused(watch->playback));
}

static void aim(vw_watch *watch, window *pane) {
    vw_shot shot = pane->asked;
    double scale = is_sharp(watch, pane)
                       ? 1
                       : vw_adapted_scale(&pane->adaptation, VW_MAX(shot.width, shot.height));
    if (scale < 1) {
        shot.width = (int)VW_MAX(1, round(shot.width * scale));
        shot.height = (int)VW_MAX(1, round(shot.height * scale));
        shot.quality = VW_MIN(shot.quality, vw_adapted_quality(scale));
    }
    bool ready = vw_session_takes_picture(watch->session, (int)(pane - watch->windows));
    vw_playback_aim(watch->playback, &pane->seat, &shot, pane->id, ready);
}

void vw_resume_watch(vw_session *session) {
    for (int i = 0; session->watch && i < VW_PANES; i++)
        if (session->watch->windows[i].held)
            aim(session->watch, &session->watch->windows[i]);
}

static void hear_news(vw_call *call) {
    vw_watch *watch = VW_OWNER(call, vw_watch, spectator.news);
    watch->has_news = true;
    vw_socket_wake(&watch->session->socket);
}

static vw_status begin(vw_session *session) {
    if (!session->plays)
        return vw_fail(VW_INVALID, "only a video or a live input has a clock and sound");
    if (session->watch)
        return vw_ok();
    vw_watch *watch = malloc(sizeof *watch);
    if (!watch)
        return vw_no_memory();
    *watch = (vw_watch){session, .spectator = {session->socket.loop, .news.run = hear_news}};
    for (int i = 0; i < VW_PANES; i++)
        watch->windows[i].seat.spectator = &watch->spectator;
    const vw_programme programme = {session->path, session->room, session->duration_s == 0,
                                    session->duration_s};
    vw_status status =
        vw_playback_enter(session->service, &programme, &watch->spectator, &watch->playback);
    if (VW_FAILED(status))
        free(watch);
    else
        session->watch = watch;
    return status;
}

static void vacate(vw_watch *watch, window *pane) {
    vw_playback_vacate(watch->playback, &pane->seat);
    (void)vw_admit_viewer(watch->session->service, 0, 0, &pane->held);
}

vw_status vw_watch_view(vw_session *session, const vw_view_message *message) {
    if (json_is_null(message->view)) {
        if (session->watch)
            vacate(session->watch, &session->watch->windows[message->pane]);
        return vw_ok();
    }
    vw_panorama_view view;
    const vw_viewport *viewport = &view.viewport;
    VW_TRY(vw_read_panorama_view(message->view, &view));
    if (view.format != VW_JPEG || view.time_s != 0)
        return vw_fail(VW_INVALID, "a video's pictures on a socket are JPEG, at its clock's time");
    VW_TRY(begin(session));
    window *pane = &session->watch->windows[message->pane];
    VW_TRY(vw_admit_viewer(session->service, viewport->width, viewport->height, &pane->held));
    pane->asked =
        (vw_shot){viewport->yaw_deg, viewport->pitch_deg, viewport->roll_deg, viewport->fov_deg,
                  viewport->width,   viewport->height,    viewport->filter,   view.quality};
    pane->id = message->id;
    pane->adapt = message->adapt;
    pane->moving = message->moving;
    aim(session->watch, pane);
    return vw_ok();
}

vw_status vw_receive_clock(vw_session *session, json_t *message,
                           __attribute__((unused)) int64_t id) {
    int playing = -1;
    double time_s = NAN;
    if (json_unpack(message, "{s?b s?F}", "playing", &playing, "time_s", &time_s) != 0 ||
        time_s < 0)
        return vw_fail(VW_INVALID, "playing must be true or false, and time_s 0 or more");
    if (*session->room && !vw_is_host(&session->principal))
        return vw_fail(VW_DENIED, "only a host sets a room's clock");
    if (session->plays && session->duration_s == 0)
        return vw_fail(VW_INVALID, "a live input cannot pause or seek");
    VW_TRY(begin(session));
    vw_playback_control(session->watch->playback, playing, isnan(time_s) ? -1 : time_s);
    return vw_ok();
}

vw_status vw_receive_listen(vw_session *session, json_t *message,
                            __attribute__((unused)) int64_t id) {
    int listening = false;
    if (json_unpack(message, "{sb}", "sound", &listening) != 0)
        return vw_fail(VW_INVALID, "sound must be true or false");
    VW_TRY(begin(session));
    vw_playback_listen(session->watch->playback, &session->watch->spectator, listening);
    return vw_ok();
}

static vw_buffer *next_picture(vw_watch *watch, int index) {
    window *pane = &watch->windows[index];
    vw_shot_picture picture;
    if (!pane->held || !vw_playback_take_picture(watch->playback, &pane->seat, &picture))
        return NULL;
    char about[VW_ABOUT_SIZE];
    (void)snprintf(
        about, sizeof about,
        "{\"width\":%d,\"height\":%d,\"format\":\"jpeg\",\"time_s\":%.14g,\"clock_s\":%.14g}",
        picture.shot.width, picture.shot.height, picture.time_s, picture.clock_s);
    bool whole = vw_is_same_shot(&picture.shot, &pane->asked);
    vw_session_frame_picture(
        watch->session, picture.bytes, index, about,
        &(vw_picture_part){picture.id, index, whole, 0, picture.bytes->size, picture.took_s});
    watch->session->service->counters[VW_COUNT_PICTURES]++;
    pane->took_s = is_sharp(watch, pane) ? 0 : picture.took_s;
    aim(watch, pane);
    return picture.bytes;
}

vw_buffer *vw_next_of_watch(vw_session *session) {
    vw_watch *watch = session->watch;
    if (!watch || !watch->has_news)
        return NULL;
    vw_buffer *message = vw_playback_take_notice(watch->playback, &watch->spectator);
    if (message) {
        vw_resume_watch(session); // a pause changes what adapts
        return message;
    }
    message = watch->spectator.listening
                  ? vw_playback_take_sound(watch->playback, &watch->spectator)
                  : NULL;
    if (message)
        return vw_session_frame(session, message, VW_TAG_REPLY, NULL, "\"type\":\"sound\"");
    for (int i = 0; i < VW_PANES && !message; i++)
        message = next_picture(watch, session->next_pane++ % VW_PANES);
    session->next_pane %= VW_PANES;
    watch->has_news = message;
    return message;
}

void vw_watched_picture_arrived(vw_session *session, int index, double link_s) {
    window *pane = &session->watch->windows[index];
    if (pane->took_s > 0)
        vw_adapt(&pane->adaptation, pane->took_s * SERVER_WEIGHT, link_s);
}

void vw_close_watch(vw_session *session) {
    vw_watch *watch = session->watch;
    if (!watch)
        return;
    for (int i = 0; i < VW_PANES; i++)
        vacate(watch, &watch->windows[i]);
    vw_playback_leave(watch->playback, &watch->spectator);
    vw_loop_withdraw(session->socket.loop, &watch->spectator.news);
    free(watch);
    session->watch = NULL;
}
