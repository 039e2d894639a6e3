// A player's thread: it keeps the slots full, from a file or from a live input.
#include "server/panorama/playing.h"

#include "protocol/portable.h"

#include <math.h>
#include <stdlib.h>

static const double IDLE_S = 5, STILL_IDLE_S = 120;
static const double FIRST_RETRY_S = 0.25, LONGEST_RETRY_S = 4;

// A live frame shows at most this many frames after it has arrived, which evens out the network.
static const double LIVE_LEAD_FRAMES = 3.5;
static const double LIVE_JUMP_S = 2;

// What only the thread itself uses.
typedef struct deck {
    vw_player *player;
    vw_queue *queue;
    vw_video *video;
    vw_sound *sound;
    int64_t seeks;
    double offset_s; // from the video's times to the clock
} deck;

// With the lock held.
static bool is_over(vw_player *player) {
    player->stopping |=
        !player->users && vw_now_s() - player->asked_s > (player->still ? STILL_IDLE_S : IDLE_S);
    return player->stopping;
}

static bool should_stop(void *context) {
    vw_player *player = context;
    pthread_mutex_lock(&player->players->lock);
    bool over = is_over(player);
    pthread_mutex_unlock(&player->players->lock);
    return over;
}

// With the lock held. A still needs one slot, once.
static vw_slot *free_slot(vw_player *player) {
    int count = player->still ? 1 : player->live ? VW_LIVE_SLOTS : VW_FILE_SLOTS;
    for (vw_slot *slot = player->slots; slot < player->slots + count && player->seeks >= 0; slot++)
        if (!slot->turn && !slot->holders && slot != player->showing)
            return slot;
    return NULL;
}

// NULL when the player is over.
static vw_slot *await_slot(vw_player *player) {
    vw_slot *slot = NULL;
    pthread_mutex_lock(&player->players->lock);
    while (!is_over(player) && !(slot = free_slot(player))) {
        vw_await_player(player, player->live ? 0.02 : 1);
        if (player->live) // it goes on without ticks too
            vw_advance_player(player, vw_now_s());
    }
    pthread_mutex_unlock(&player->players->lock);
    return slot;
}

static vw_status publish(deck *self, vw_slot *slot, double time_s) {
    vw_player *player = self->player;
    VW_TRY(vw_video_load(self->video, &slot->moment));
    pthread_mutex_lock(&player->players->lock);
    slot->clock_s = time_s + self->offset_s;
    slot->turn = self->seeks == player->seeks ? ++player->turns : 0;
    player->accelerated = vw_video_is_accelerated(self->video);
    player->problem = vw_ok();
    if (player->still || player->live)
        vw_advance_player(player, vw_now_s());
    pthread_mutex_unlock(&player->players->lock);
    return vw_ok();
}

// At its end a video starts over.
static vw_status next_of_file(deck *self, bool first, double *time_s) {
    vw_player *player = self->player;
    pthread_mutex_lock(&player->players->lock);
    bool jumped = first || self->seeks != player->seeks;
    double wanted_s =
        player->showing && self->seeks == player->seeks ? player->showing->clock_s : player->seek_s;
    self->seeks = player->seeks;
    pthread_mutex_unlock(&player->players->lock);
    if (jumped) {
        self->offset_s =
            player->still ? 0 : floor(wanted_s / player->duration_s) * player->duration_s;
        return vw_video_seek(self->video, wanted_s - self->offset_s, time_s);
    }
    vw_status status = vw_video_next(self->video, time_s);
    if (VW_FAILED(status) ? status.code != VW_NOT_FOUND : *time_s < player->duration_s)
        return status;
    self->offset_s += player->duration_s;
    return vw_video_seek(self->video, 0, time_s);
}

// Frames keep their own pace. One that is late delays the rest; a backlog is caught up with.
static vw_status next_of_live(deck *self, bool first, double *time_s) {
    VW_TRY(vw_video_next(self->video, time_s));
    const vw_media_facts *facts = &vw_video_media(self->video)->facts;
    double lead_s = *time_s + self->offset_s - vw_now_s();
    double usual_s = LIVE_LEAD_FRAMES / facts->frame_rate;
    if (first || fabs(lead_s) > LIVE_JUMP_S || (lead_s > usual_s && !facts->segmented))
        self->offset_s += usual_s - lead_s;
    else if (lead_s < 0)
        self->offset_s -= lead_s;
    return vw_ok();
}

static void hear(void *context, const struct AVPacket *packet) {
    const deck *self = context;
    vw_sound_feed(self->sound, packet, self->offset_s);
}

static vw_status play(deck *self, bool *played) {
    vw_player *player = self->player;
    if (!self->queue)
        VW_TRY(vw_queue_open(player->players->device, &self->queue));
    vw_media_input input = {player->live ? NULL : player->path,
                            player->live ? player->input.url : NULL, .kept = true,
                            .should_stop = should_stop, .context = player};
    VW_TRY(vw_video_open(&input, self->queue, &self->video));
    const vw_media *media = vw_video_media(self->video);
    if (player->live && media->sound &&
        !VW_FAILED(vw_sound_open(media, vw_collect_sound, player, &self->sound)))
        vw_video_overhear(self->video, hear, self);
    for (vw_slot *slot; !(*played && player->still) && (slot = await_slot(player));
         *played = true) {
        double time_s = 0;
        VW_TRY((player->live ? next_of_live : next_of_file)(self, !*played, &time_s));
        VW_TRY(publish(self, slot, time_s));
    }
    return vw_ok();
}

// Returns whether to go on.
static bool rest(vw_player *player, vw_status status, double seconds) {
    if (player->live && VW_FAILED(status) && status.code != VW_DEVICE)
        status = vw_fail(VW_IO, "the live input is down: %s", status.message);
    pthread_mutex_lock(&player->players->lock);
    player->problem = status;
    pthread_cond_broadcast(&player->changed);
    for (double end_s = vw_now_s() + seconds; !is_over(player) && vw_now_s() < end_s;)
        vw_await_player(player, fmin(seconds, 1));
    bool going = !player->stopping;
    pthread_mutex_unlock(&player->players->lock);
    return going;
}

static void end(deck *self) {
    vw_player *player = self->player;
    vw_players *players = player->players;
    pthread_mutex_lock(&players->lock);
    while (player->users)
        pthread_cond_wait(&player->changed, &players->lock);
    pthread_mutex_unlock(&players->lock);
    for (int i = 0; i < VW_LIVE_SLOTS; i++)
        vw_moment_free(&player->slots[i].moment);
    vw_close_soundtrack(player);
    vw_queue_close(self->queue);
    pthread_mutex_lock(&players->lock);
    LIST_REMOVE(player, link);
    pthread_cond_broadcast(&players->ended);
    pthread_mutex_unlock(&players->lock);
    free(player->path);
    free(player);
}

void *vw_run_player(void *argument) {
    deck self = {.player = argument};
    double retry_s = FIRST_RETRY_S;
    for (bool going = true; going;) {
        bool played = false;
        vw_status status = play(&self, &played);
        vw_sound_close(self.sound);
        vw_video_close(self.video);
        self.sound = NULL;
        self.video = NULL;
        retry_s = played && self.player->live ? FIRST_RETRY_S : fmin(2 * retry_s, LONGEST_RETRY_S);
        going = rest(self.player, status, VW_FAILED(status) ? retry_s : INFINITY);
    }
    end(&self);
    return NULL;
}
