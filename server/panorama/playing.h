// A player's state, as player.c (the askers' side) and playing.c (its own thread) share it.
#pragma once

#include "server/net/loop.h"
#include "server/panorama/live.h"
#include "server/panorama/player.h"
#include "server/panorama/sound.h"
#include "server/panorama/video.h"

// One shows, one may still be cut from, and the rest lie ahead. A live input needs more of those.
enum { VW_FILE_SLOTS = 4, VW_LIVE_SLOTS = 7, VW_SOUND_BYTES = 32 << 10 };

typedef struct vw_slot {
    vw_moment moment;
    double clock_s;
    uint64_t turn; // the order of those that lie ahead; 0 for the others
    int holders;
} vw_slot;

struct vw_players {
    vw_device *device;
    pthread_mutex_t lock; // guards all players, and is never held for long
    pthread_cond_t ended;
    LIST_HEAD(, vw_player) list;
};

struct vw_player {
    LIST_ENTRY(vw_player) link;
    vw_players *players;
    char *path;
    int64_t number;
    bool still, live;
    double duration_s;
    vw_live_input input;

    pthread_cond_t changed;
    int users;
    bool stopping, accelerated;
    double asked_s;
    vw_status problem;
    int64_t seeks; // -1 before the first tick
    double seek_s;
    bool caught_up; // a frame has shown since the seek
    vw_slot slots[VW_LIVE_SLOTS], *showing;
    uint64_t turns;
    size_t sound_size;
    uint8_t sound_bytes[VW_SOUND_BYTES];

    // A file's sound is read apart from its pictures, which may lie seconds away. Ticks own this.
    struct vw_soundtrack *soundtrack;
};

// The thread, whose argument is the player.
void *vw_run_player(void *argument);

// These need the lock.
vw_slot *vw_next_slot(vw_player *player);
void vw_advance_player(vw_player *player, double clock_s);
void vw_await_player(vw_player *player, double seconds);

// A vw_sound_sink for a player. What no tick collects is dropped.
void vw_collect_sound(void *context, double clock_s, const uint8_t *bytes, uint16_t size);

// soundtrack.c: collects a file's sound up to a little ahead of the clock.
vw_status vw_play_soundtrack(vw_player *player, const vw_tick *tick);
void vw_close_soundtrack(vw_player *player);
