// Gathers the seats that are due into batches for the worker, and hands out the pictures.
//
// Batches are small and several are away at once, so the first pictures of a frame are on the wire
// while later ones are still being cut, and each shows its seat's very latest view.
#include "server/api/playback/state.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { BATCH_PIXELS = VW_BATCH_VIEWPORTS * 480 * 480, TABLE_SIZE = 4 * VW_BATCH_VIEWPORTS };

// Between frames, a view that has moved gets a picture this long after the last: at once where the
// video stands, and only if it is slower than 20 frames/s where it plays.
static const double PAUSED_GAP_S = 1.0 / 60, PLAYING_GAP_S = 0.05;

double vw_seat_due_s(const vw_playback *playback, const vw_seat *seat) {
    if (!seat->ready || seat->order || seat->picture.bytes)
        return INFINITY;
    if (seat->frame != playback->frame)
        return 0;
    return seat->moved ? seat->served_s + (playback->playing ? PLAYING_GAP_S : PAUSED_GAP_S)
                       : INFINITY;
}

// A hash table of the batch's shots, so that seats with the same view share one picture.
typedef struct gathering {
    uint8_t places[TABLE_SIZE]; // the shot's index plus one
    size_t pixels;
} gathering;

// The shot's index, or -1 if it is new and the batch is full.
static int place_shot(vw_viewport_batch *batch, gathering *so_far, const vw_shot *shot) {
    size_t place = XXH3_64bits(shot, sizeof *shot) % TABLE_SIZE;
    for (; so_far->places[place]; place = (place + 1) % TABLE_SIZE)
        if (vw_is_same_shot(shot, &batch->shots[so_far->places[place] - 1]))
            return so_far->places[place] - 1;
    if (batch->shot_count == VW_BATCH_VIEWPORTS || so_far->pixels >= BATCH_PIXELS)
        return -1;
    so_far->pixels += (size_t)shot->width * shot->height;
    batch->shots[batch->shot_count] = *shot;
    so_far->places[place] = ++batch->shot_count;
    return batch->shot_count - 1;
}

static char *describe(const vw_viewport_batch *batch) {
    json_t *list = json_array();
    for (const vw_shot *shot = batch->shots; shot < batch->shots + batch->shot_count; shot++)
        json_array_append_new(list, json_pack("[ffffiiii]", shot->yaw_deg, shot->pitch_deg,
                                              shot->roll_deg, shot->fov_deg, shot->width,
                                              shot->height, shot->filter, shot->quality));
    json_t *question =
        json_pack("{sI so}", "playback", (json_int_t)batch->playback->number, "viewports", list);
    char *text = json_dumps(question, JSON_COMPACT);
    json_decref(question);
    return text;
}

// Each seat needs a copy with room for its own header. This is done before the lock is taken.
static void copy_pictures(vw_viewport_batch *batch) {
    json_t *about = json_loads(batch->job.about, 0, NULL);
    const json_t *sizes = json_object_get(about, "sizes");
    size_t starts[VW_BATCH_VIEWPORTS + 1] = {0};
    for (int i = 0; i < batch->shot_count; i++)
        starts[i + 1] = starts[i] + json_integer_value(json_array_get(sizes, i));
    json_unpack(about, "{sF sF}", "clock_s", &batch->clock_s, "time_s", &batch->time_s);
    json_decref(about);
    for (int i = 0; i < batch->order_count && starts[batch->shot_count] == batch->job.bytes->size;
         i++) {
        vw_order *order = &batch->orders[i];
        size_t size = starts[order->shot + 1] - starts[order->shot];
        order->bytes = vw_buffer_new(size, VW_ABOUT_SIZE);
        if (order->bytes)
            memcpy(order->bytes->bytes, batch->job.bytes->bytes + starts[order->shot], size);
    }
}

static void deliver(const vw_viewport_batch *batch, const vw_order *order, double now_s) {
    vw_seat *seat = order->seat;
    if (!seat) {
        free(order->bytes);
        return;
    }
    seat->order = NULL;
    if (!order->bytes) { // it gets another try, though not at once
        seat->moved = true;
        return;
    }
    seat->picture =
        (vw_shot_picture){order->bytes,  batch->shots[order->shot], order->id, batch->clock_s,
                          batch->time_s, now_s - batch->started_s};
    vw_loop_post(seat->spectator->loop, &seat->spectator->news);
}

static void batch_returned(vw_job *job) {
    vw_viewport_batch *batch = VW_OWNER(job, vw_viewport_batch, job);
    vw_playback *playback = batch->playback;
    if (!VW_FAILED(job->status))
        copy_pictures(batch);
    free(job->parameters);
    free(job->about);
    free(job->bytes);
    pthread_mutex_lock(&playback->lock);
    double now_s = vw_now_s();
    for (int i = 0; i < batch->order_count; i++)
        deliver(batch, &batch->orders[i], now_s);
    batch->away = false;
    vw_stir_playback(playback, 0);
    pthread_mutex_unlock(&playback->lock);
}

bool vw_gather_batch(vw_viewport_batch *batch, double now_s, double *next_s) {
    vw_playback *playback = batch->playback;
    gathering so_far = {0};
    batch->shot_count = batch->order_count = 0;
    vw_seat *seat = NULL;
    TAILQ_FOREACH (seat, &playback->seats, link) {
        double due_s = vw_seat_due_s(playback, seat);
        *next_s = fmin(*next_s, due_s);
        int shot = due_s <= now_s && batch->order_count < VW_BATCH_SEATS
                       ? place_shot(batch, &so_far, &seat->shot)
                       : -1;
        if (shot < 0)
            continue;
        seat->order = &batch->orders[batch->order_count++];
        *seat->order = (vw_order){seat, seat->id, shot, NULL};
        seat->frame = playback->frame;
        seat->moved = false;
        seat->served_s = now_s;
    }
    // The served go to the back, so that when a frame is too short for all, all lose alike.
    for (int i = 0; i < batch->order_count; i++) {
        TAILQ_REMOVE(&playback->seats, batch->orders[i].seat, link);
        TAILQ_INSERT_TAIL(&playback->seats, batch->orders[i].seat, link);
    }
    batch->started_s = now_s;
    return batch->away = batch->order_count > 0;
}

void vw_prepare_batch(vw_viewport_batch *batch) {
    batch->playback->service->counters[VW_COUNT_SHOTS] += batch->shot_count;
    batch->job = (vw_job){
        .question = VW_ASK_VIEWPORTS, .parameters = describe(batch), .done = batch_returned};
}
