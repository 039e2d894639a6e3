// A playback's clock, and the ticks that keep the worker's player on it.
#include "server/api/answer.h"
#include "server/api/playback/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// How soon to ask again: for a frame that is being decoded, for a seek, and just to stay alive.
static const double SOON_S = 0.004, SEEKING_S = 0.02, IDLE_S = 0.25;

// A clock waits for a decoder that is this far behind, rather than run away from it.
static const double MOST_LAG_S = 0.25;

double vw_playback_clock(const vw_playback *playback, double now_s) {
    return playback->position_s + (playback->playing ? fmax(now_s - playback->since_s, 0) : 0);
}

bool vw_playback_is_paused(const vw_playback *playback) {
    return !playback->playing;
}

static void set_clock(vw_playback *playback, double position_s, double now_s) {
    playback->position_s = position_s;
    playback->since_s = now_s;
}

void vw_playback_announce(vw_playback *playback) {
    playback->notices++;
    vw_spectator *spectator = NULL;
    LIST_FOREACH (spectator, &playback->spectators, link)
        vw_loop_post(spectator->loop, &spectator->news);
}

void vw_playback_control(vw_playback *playback, int playing, double time_s) {
    pthread_mutex_lock(&playback->lock);
    double now_s = vw_now_s();
    double last_s = playback->duration_s * (1 - 1e-9); // the end itself is the next lap's start
    set_clock(playback, time_s < 0 ? vw_playback_clock(playback, now_s) : fmin(time_s, last_s),
              now_s);
    playback->playing = playing < 0 ? playback->playing : playing;
    playback->seeks += time_s >= 0;
    playback->has_frame &= time_s < 0;
    playback->edition++;
    playback->tick_due_s = 0;
    vw_spectator *spectator = NULL;
    LIST_FOREACH (spectator, &playback->spectators, link) {
        vw_buffers_clear(&spectator->sounds);
        spectator->sound_count = 0;
    }
    vw_playback_announce(playback);
    vw_stir_playback(playback, 0);
    pthread_mutex_unlock(&playback->lock);
}

vw_buffer *vw_playback_take_notice(vw_playback *playback, vw_spectator *spectator) {
    json_t *notice = NULL;
    pthread_mutex_lock(&playback->lock);
    if (spectator->notices_told != playback->notices) {
        spectator->notices_told = playback->notices;
        double clock_s = vw_playback_clock(playback, vw_now_s());
        notice = json_pack(
            "{ss sb so* sI sb ss*}", "type", "clock", "playing", (int)playback->playing, "time_s",
            playback->live ? NULL : json_real(fmod(clock_s, playback->duration_s)), "edition",
            (json_int_t)playback->edition, "accelerated", playback->accelerated, "problem",
            VW_FAILED(playback->problem) ? playback->problem.message : NULL);
    }
    pthread_mutex_unlock(&playback->lock);
    return notice ? vw_json_text(notice) : NULL;
}

static void share_sound(vw_playback *playback, const vw_buffer *sound) {
    vw_spectator *spectator = NULL;
    LIST_FOREACH (spectator, &playback->spectators, link) {
        vw_buffer *copy = spectator->listening && spectator->sound_count < VW_MOST_SOUNDS
                              ? vw_buffer_copy(sound->bytes, sound->size)
                              : NULL;
        if (!copy)
            continue;
        STAILQ_INSERT_TAIL(&spectator->sounds, copy, link);
        spectator->sound_count++;
        vw_loop_post(spectator->loop, &spectator->news);
    }
}

// Returns how long to wait before the next tick.
static double follow_player(vw_playback *playback, const json_t *about, double now_s) {
    const json_t *shown = json_object_get(about, "clock_s");
    const json_t *next = json_object_get(about, "next_in_s");
    double shown_s = json_number_value(shown);
    if (!shown) { // the clock stands until the player has found its place
        playback->has_frame = false;
        set_clock(playback, playback->ticked_clock_s, now_s + SEEKING_S);
        return SEEKING_S;
    }
    if (!playback->has_frame || shown_s != playback->frame_clock_s) {
        playback->frame++;
        playback->has_frame = true;
        playback->frame_clock_s = shown_s;
    }
    if (!playback->playing)
        return IDLE_S;
    if (next)
        return fmin(playback->ticked_s + json_number_value(next) - now_s, IDLE_S / 2);
    if (vw_playback_clock(playback, now_s) > shown_s + MOST_LAG_S)
        set_clock(playback, shown_s + MOST_LAG_S, now_s);
    return SOON_S;
}

static void note_health(vw_playback *playback, vw_status status, bool accelerated) {
    if (strcmp(status.message, playback->problem.message) == 0 &&
        accelerated == playback->accelerated)
        return;
    playback->problem = status;
    playback->accelerated = accelerated;
    vw_playback_announce(playback);
}

static void tick_returned(vw_job *job) {
    vw_playback *playback = VW_OWNER(job, vw_playback, tick);
    json_t *about = VW_FAILED(job->status) ? NULL : json_loads(job->about, 0, NULL);
    pthread_mutex_lock(&playback->lock);
    double now_s = vw_now_s();
    note_health(playback, job->status, json_is_true(json_object_get(about, "accelerated")));
    if (playback->ticked_edition == playback->edition) {
        playback->tick_due_s = now_s + (about ? follow_player(playback, about, now_s) : IDLE_S);
        if (about && job->bytes->size)
            share_sound(playback, job->bytes);
    }
    free(job->parameters);
    free(job->about);
    free(job->bytes);
    playback->tick_away = false;
    vw_stir_playback(playback, 0);
    pthread_mutex_unlock(&playback->lock);
    json_decref(about);
}

void vw_prepare_tick(vw_playback *playback, double now_s) {
    playback->tick_away = true;
    playback->ticked_s = now_s;
    playback->ticked_clock_s = vw_playback_clock(playback, now_s);
    playback->ticked_edition = playback->edition;
    json_t *tick =
        json_pack("{sI sf sI sI sb sb}", "playback", (json_int_t)playback->number, "clock_s",
                  playback->ticked_clock_s, "seeks", (json_int_t)playback->seeks, "edition",
                  (json_int_t)playback->edition, "listening",
                  playback->listeners > 0 && playback->playing && playback->has_frame, "closing",
                  playback->closing);
    playback->tick = (vw_job){.question = VW_ASK_TICK,
                              .parameters = json_dumps(tick, JSON_COMPACT),
                              .done = tick_returned};
    json_decref(tick);
}
