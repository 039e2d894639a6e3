#include "protocol/portable.h"
#include "server/panorama/playing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLAYERS = 256, MOST_IDLE_STILLS = 4 };

vw_status vw_players_open(vw_device *device, vw_players **players) {
    *players = malloc(sizeof **players);
    if (!*players)
        return vw_no_memory();
    **players = (vw_players){device, PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};
    return vw_ok();
}

static void stop(vw_player *player) {
    player->stopping = true;
    pthread_cond_broadcast(&player->changed);
}

void vw_players_forget(vw_players *players, const char *path) {
    pthread_mutex_lock(&players->lock);
    vw_player *player = NULL;
    LIST_FOREACH (player, &players->list, link)
        if (!path || strcmp(player->path, path) == 0)
            stop(player);
    pthread_mutex_unlock(&players->lock);
}

void vw_players_close(vw_players *players) {
    vw_players_forget(players, NULL);
    pthread_mutex_lock(&players->lock);
    while (!LIST_EMPTY(&players->list))
        pthread_cond_wait(&players->ended, &players->lock);
    pthread_mutex_unlock(&players->lock);
    free(players);
}

// With the lock held, like the next two.
static vw_player *find(vw_players *players, const char *path, int64_t number) {
    vw_player *player = NULL;
    LIST_FOREACH (player, &players->list, link)
        if (!player->stopping && (player->still || player->live || player->number == number) &&
            strcmp(player->path, path) == 0) {
            player->users++;
            player->asked_s = vw_now_s();
            break;
        }
    return player;
}

// A page of thumbnails must not leave a sphere behind for each.
static vw_status make_room(vw_players *players) {
    int count = 0;
    int idle_stills = 0;
    vw_player *oldest = NULL;
    vw_player *player = NULL;
    LIST_FOREACH (player, &players->list, link) {
        count++;
        if (!player->still || player->users || player->stopping)
            continue;
        idle_stills++;
        oldest = !oldest || player->asked_s < oldest->asked_s ? player : oldest;
    }
    if (oldest && idle_stills >= MOST_IDLE_STILLS)
        stop(oldest);
    return count < MOST_PLAYERS
               ? vw_ok()
               : vw_fail(VW_LIMIT, "the device plays %d panoramas already", MOST_PLAYERS);
}

static vw_status launch(vw_player *player) {
    VW_TRY(make_room(player->players));
    pthread_t thread;
    VW_TRY(vw_start_thread(&thread, vw_run_player, player));
    pthread_detach(thread);
    LIST_INSERT_HEAD(&player->players->list, player, link);
    return vw_ok();
}

static vw_status read_entry(vw_player *player) {
    vw_kept kept;
    VW_TRY(vw_kept_open(player->path, &kept));
    const char *name = json_string_value(json_object_get(kept.entry, "name"));
    player->live = name && json_is_true(json_object_get(kept.entry, "live"));
    player->still = json_is_true(json_object_get(kept.entry, "still"));
    player->duration_s = json_number_value(json_object_get(kept.entry, "duration_s"));
    player->seeks = player->live || player->still ? 0 : -1;
    vw_status status = player->live ? vw_find_live_input(name, &player->input) : vw_ok();
    vw_kept_close(&kept);
    return status;
}

vw_status vw_player_acquire(vw_players *players, const char *path, int64_t number,
                            vw_player **found) {
    pthread_mutex_lock(&players->lock);
    *found = find(players, path, number);
    pthread_mutex_unlock(&players->lock);
    if (*found)
        return vw_ok();

    vw_player *player = malloc(sizeof *player);
    if (!player)
        return vw_no_memory();
    *player = (vw_player){.players = players,
                          .path = strdup(path),
                          .number = number,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .users = 1,
                          .asked_s = vw_now_s()};
    vw_status status = player->path ? read_entry(player) : vw_no_memory();
    pthread_mutex_lock(&players->lock);
    if (!VW_FAILED(status))
        *found = find(players, path, number); // another may have been quicker
    if (!VW_FAILED(status) && !*found) {
        status = launch(player);
        *found = VW_FAILED(status) ? NULL : player;
    }
    pthread_mutex_unlock(&players->lock);
    if (*found != player) {
        free(player->path);
        free(player);
    }
    return status;
}

void vw_player_release(vw_player *player) {
    vw_players *players = player->players;
    pthread_mutex_lock(&players->lock);
    if (--player->users == 0 && player->stopping)
        pthread_cond_broadcast(&player->changed);
    pthread_mutex_unlock(&players->lock);
}

vw_slot *vw_next_slot(vw_player *player) {
    vw_slot *next = NULL;
    for (vw_slot *slot = player->slots; slot < player->slots + VW_LIVE_SLOTS; slot++)
        if (slot->turn && (!next || slot->turn < next->turn))
            next = slot;
    return next;
}

void vw_advance_player(vw_player *player, double clock_s) {
    for (vw_slot *next;
         (next = vw_next_slot(player)) && (next->clock_s <= clock_s || !player->caught_up);) {
        next->turn = 0;
        player->showing = next;
        player->caught_up = true;
        pthread_cond_broadcast(&player->changed);
    }
}

void vw_await_player(vw_player *player, double seconds) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t nanoseconds = until.tv_nsec + (int64_t)(seconds * 1e9);
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_cond_timedwait(&player->changed, &player->players->lock, &until);
}

void vw_collect_sound(void *context, double clock_s, const uint8_t *bytes, uint16_t size) {
    vw_player *player = context;
    pthread_mutex_lock(&player->players->lock);
    if (player->sound_size + sizeof clock_s + sizeof size + size > VW_SOUND_BYTES)
        player->sound_size = 0;
    uint8_t *end = mempcpy(player->sound_bytes + player->sound_size, &clock_s, sizeof clock_s);
    end = mempcpy(end, &size, sizeof size);
    player->sound_size = (uint8_t *)mempcpy(end, bytes, size) - player->sound_bytes;
    pthread_mutex_unlock(&player->players->lock);
}

// With the lock held.
static vw_status take_tick(vw_player *player, const vw_tick *tick, vw_answer *answer) {
    if (tick->closing && !player->live)
        stop(player);
    if (!player->live && tick->seeks != player->seeks) {
        player->seeks = tick->seeks;
        player->seek_s = tick->clock_s;
        player->caught_up = false;
        for (int i = 0; i < VW_LIVE_SLOTS; i++)
            player->slots[i].turn = 0;
        pthread_cond_broadcast(&player->changed);
    }
    double clock_s = player->live ? vw_now_s() : tick->clock_s;
    vw_advance_player(player, clock_s);
    const vw_slot *showing = player->caught_up ? player->showing : NULL;
    const vw_slot *next = vw_next_slot(player);
    if (!next)
        VW_TRY(player->problem);
    answer->about = json_pack(
        "{so* so* sb}", "clock_s", showing ? json_real(showing->clock_s) : NULL, "next_in_s",
        next ? json_real(next->clock_s - clock_s) : NULL, "accelerated", player->accelerated);
    answer->bytes = tick->listening && player->sound_size ? malloc(player->sound_size) : NULL;
    if (answer->bytes)
        memcpy(answer->bytes, player->sound_bytes, answer->size = player->sound_size);
    player->sound_size = 0;
    return answer->about ? vw_ok() : vw_no_memory();
}

vw_status vw_player_tick(vw_player *player, const vw_tick *tick, vw_answer *answer) {
    if (tick->listening && !player->live)
        (void)vw_play_soundtrack(player, tick); // the pictures go on without it
    pthread_mutex_lock(&player->players->lock);
    vw_status status = take_tick(player, tick, answer);
    pthread_mutex_unlock(&player->players->lock);
    return status;
}

vw_status vw_player_hold(vw_player *player, double patience_s, const vw_moment **moment) {
    pthread_mutex_lock(&player->players->lock);
    for (double end_s = vw_now_s() + patience_s;
         !player->showing && !VW_FAILED(player->problem) && vw_now_s() < end_s;) {
        player->asked_s = vw_now_s();
        vw_await_player(player, 1);
    }
    vw_status status = player->problem;
    if (!VW_FAILED(status) && !player->showing)
        status = vw_fail(VW_CONFLICT, "no frame has arrived yet");
    // A clock that has a frame keeps it through a fault, but one picture must not be stale.
    if (player->showing && (patience_s == 0 || !VW_FAILED(status))) {
        player->showing->holders++;
        *moment = &player->showing->moment;
        status = vw_ok();
    }
    pthread_mutex_unlock(&player->players->lock);
    return status;
}

double vw_held_clock_s(const vw_moment *moment) {
    return VW_OWNER(moment, vw_slot, moment)->clock_s;
}

void vw_player_let_go(vw_player *player, const vw_moment *moment) {
    vw_slot *slot = VW_OWNER(moment, vw_slot, moment);
    pthread_mutex_lock(&player->players->lock);
    if (--slot->holders == 0 && slot != player->showing)
        pthread_cond_broadcast(&player->changed);
    pthread_mutex_unlock(&player->players->lock);
}
