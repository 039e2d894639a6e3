// A playback's life, its thread, and what its audience asks of it.
#include "server/api/playback/state.h"

#include "server/api/playback/capacity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void vw_stir_playback(vw_playback *playback, double at_s) {
    if (at_s >= playback->awake_at_s)
        return;
    playback->awake_at_s = 0;
    pthread_cond_signal(&playback->stirred);
}

// With the lock held, like the next three. Sends the batch, or with NULL a tick, which may come
// back before this returns.
static void submit(vw_playback *playback, vw_viewport_batch *batch) {
    vw_job *job = batch ? &batch->job : &playback->tick;
    if (!batch)
        vw_prepare_tick(playback, vw_now_s());
    pthread_mutex_unlock(&playback->lock);
    if (batch)
        vw_prepare_batch(batch);
    job->account = &playback->account;
    job->path = playback->path;
    job->affinity = playback->slot + 1;
    if (job->parameters) {
        vw_scheduler_submit(playback->service->scheduler, job);
    } else {
        job->status = vw_no_memory();
        job->done(job);
    }
    pthread_mutex_lock(&playback->lock);
}

static void sleep_until(vw_playback *playback, double at_s) {
    playback->awake_at_s = at_s;
    double whole_s = 0;
    double part_s = modf(fmin(at_s, vw_now_s() + 1), &whole_s);
    pthread_cond_timedwait(&playback->stirred, &playback->lock,
                           &(struct timespec){(time_t)whole_s, (long)(part_s * 1e9)});
    playback->awake_at_s = 0;
}

// Returns the first batch that is, or is not, away.
static vw_viewport_batch *find_batch(vw_playback *playback, bool away) {
    for (int i = 0; i < VW_BATCHES; i++)
        if (playback->batches[i].away == away)
            return &playback->batches[i];
    return NULL;
}

static void work_or_sleep(vw_playback *playback) {
    double now_s = vw_now_s();
    double next_s = playback->tick_away ? INFINITY : playback->tick_due_s;
    vw_viewport_batch *batch = playback->has_frame ? find_batch(playback, false) : NULL;
    if (now_s >= next_s) {
        submit(playback, NULL);
    } else if (batch && !playback->tick_away && vw_gather_batch(batch, now_s, &next_s)) {
        submit(playback, batch);
    } else {
        sleep_until(playback, next_s);
    }
}

static void free_playback(vw_playback *playback) {
    pthread_cond_destroy(&playback->stirred);
    free(playback->path);
    free(playback);
}

static void *run(void *argument) {
    vw_playback *playback = argument;
    vw_service *service = playback->service;
    pthread_mutex_lock(&playback->lock);
    while (!playback->closing)
        work_or_sleep(playback);
    while (playback->tick_away || find_batch(playback, true))
        sleep_until(playback, INFINITY);
    submit(playback, NULL); // the last tick frees the worker's player
    while (playback->tick_away)
        sleep_until(playback, INFINITY);
    pthread_mutex_unlock(&playback->lock);
    free_playback(playback);

    pthread_mutex_lock(&service->lock);
    service->playback_threads--;
    pthread_cond_broadcast(&service->playback_ended);
    pthread_mutex_unlock(&service->lock);
    return NULL;
}

void vw_end_playbacks(vw_service *service) {
    pthread_mutex_lock(&service->lock);
    while (service->playback_threads)
        pthread_cond_wait(&service->playback_ended, &service->lock);
    pthread_mutex_unlock(&service->lock);
}

// With the service's lock held, like the next two.
static int free_slot(const vw_service *service) {
    for (int slot = 0;; slot++) {
        const vw_playback *other = LIST_FIRST(&service->playbacks);
        while (other && other->slot != slot)
            other = LIST_NEXT(other, link);
        if (!other)
            return slot;
    }
}

static vw_status start(vw_service *service, const vw_programme *programme, vw_playback **started) {
    VW_TRY(vw_admit_playback(service));
    vw_playback *playback = calloc(1, sizeof *playback);
    if (!playback)
        return vw_no_memory();
    playback->service = service;
    playback->path = strdup(programme->path);
    (void)snprintf(playback->room, sizeof playback->room, "%s", programme->room);
    playback->live = programme->live;
    playback->duration_s = programme->duration_s;
    playback->number = ++service->last_playback;
    playback->slot = free_slot(service);
    playback->playing = true;
    playback->since_s = vw_now_s();
    playback->notices = 1;
    TAILQ_INIT(&playback->seats);
    for (int i = 0; i < VW_BATCHES; i++)
        playback->batches[i].playback = playback;
    pthread_mutex_init(&playback->lock, NULL);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&playback->stirred, &steady);

    pthread_t thread;
    vw_status status = playback->path ? vw_start_thread(&thread, run, playback) : vw_no_memory();
    if (!playback->path || VW_FAILED(status)) {
        free_playback(playback);
        return status;
    }
    pthread_detach(thread);
    LIST_INSERT_HEAD(&service->playbacks, playback, link);
    service->playback_threads++;
    service->counters[VW_COUNT_PLAYBACKS]++;
    *started = playback;
    return vw_ok();
}

static vw_playback *find(const vw_service *service, const vw_programme *programme) {
    vw_playback *playback = NULL;
    LIST_FOREACH (playback, &service->playbacks, link)
        if (strcmp(playback->path, programme->path) == 0 &&
            (programme->live || (*programme->room && strcmp(playback->room, programme->room) == 0)))
            break;
    return playback;
}

vw_status vw_playback_enter(vw_service *service, const vw_programme *programme,
                            vw_spectator *spectator, vw_playback **entered) {
    pthread_mutex_lock(&service->lock);
    vw_playback *playback = find(service, programme);
    vw_status status = playback ? vw_ok() : start(service, programme, &playback);
    if (playback)
        playback->spectator_count++;
    pthread_mutex_unlock(&service->lock);
    if (!playback)
        return status;
    STAILQ_INIT(&spectator->sounds);
    pthread_mutex_lock(&playback->lock);
    LIST_INSERT_HEAD(&playback->spectators, spectator, link);
    pthread_mutex_unlock(&playback->lock);
    vw_loop_post(spectator->loop, &spectator->news);
    *entered = playback;
    return vw_ok();
}

void vw_playback_leave(vw_playback *playback, vw_spectator *spectator) {
    vw_service *service = playback->service;
    pthread_mutex_lock(&service->lock);
    bool last = --playback->spectator_count == 0;
    if (last) {
        LIST_REMOVE(playback, link);
        service->counters[VW_COUNT_PLAYBACKS]--;
    }
    pthread_mutex_lock(&playback->lock);
    LIST_REMOVE(spectator, link);
    playback->listeners -= spectator->listening;
    vw_buffers_clear(&spectator->sounds);
    playback->closing = last;
    if (last)
        vw_stir_playback(playback, 0);
    pthread_mutex_unlock(&playback->lock);
    pthread_mutex_unlock(&service->lock);
}

void vw_playback_aim(vw_playback *playback, vw_seat *seat, const vw_shot *shot, int64_t id,
                     bool ready) {
    pthread_mutex_lock(&playback->lock);
    if (!seat->taken)
        TAILQ_INSERT_TAIL(&playback->seats, seat, link);
    seat->moved |= id != seat->id || !vw_is_same_shot(shot, &seat->shot);
    seat->taken = true;
    seat->shot = *shot;
    seat->id = id;
    seat->ready = ready;
    vw_stir_playback(playback, vw_seat_due_s(playback, seat));
    pthread_mutex_unlock(&playback->lock);
}

void vw_playback_vacate(vw_playback *playback, vw_seat *seat) {
    pthread_mutex_lock(&playback->lock);
    if (seat->taken)
        TAILQ_REMOVE(&playback->seats, seat, link);
    if (seat->order)
        seat->order->seat = NULL;
    free(seat->picture.bytes);
    *seat = (vw_seat){.spectator = seat->spectator};
    pthread_mutex_unlock(&playback->lock);
}

void vw_playback_listen(vw_playback *playback, vw_spectator *spectator, bool listening) {
    pthread_mutex_lock(&playback->lock);
    playback->listeners += listening - spectator->listening;
    spectator->listening = listening;
    pthread_mutex_unlock(&playback->lock);
}

bool vw_playback_take_picture(vw_playback *playback, vw_seat *seat, vw_shot_picture *picture) {
    pthread_mutex_lock(&playback->lock);
    *picture = seat->picture;
    seat->picture.bytes = NULL;
    seat->ready &= !picture->bytes;
    pthread_mutex_unlock(&playback->lock);
    return picture->bytes;
}

vw_buffer *vw_playback_take_sound(vw_playback *playback, vw_spectator *spectator) {
    pthread_mutex_lock(&playback->lock);
    vw_buffer *sound = vw_buffers_take(&spectator->sounds);
    spectator->sound_count -= sound != NULL;
    pthread_mutex_unlock(&playback->lock);
    return sound;
}
