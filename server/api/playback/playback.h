// A playback: one clock on one video or live input, and the audience that watches by it.
//
// Its thread asks a worker which frame is due, and then for every seat's picture of it, in batches.
// A seat whose client lags is left out before anything is rendered, so it costs the others nothing.
// Event loops call, and never wait for more than a short lock.
#pragma once

#include "server/api/access.h"
#include "server/api/service.h"

#include <string.h>

enum { VW_ABOUT_SIZE = 160 }; // the room in front of a picture for what is said about it

typedef struct vw_playback vw_playback;

// What a picture is cut and encoded with. It has no padding, so that shots compare as bytes.
typedef struct vw_shot {
    double yaw_deg, pitch_deg, roll_deg, fov_deg;
    int32_t width, height, filter, quality;
} vw_shot;

static inline bool vw_is_same_shot(const vw_shot *one, const vw_shot *other) {
    return memcmp((const void *)one, (const void *)other, sizeof *one) == 0;
}

typedef struct vw_shot_picture {
    vw_buffer *bytes;
    vw_shot shot;
    int64_t id; // of the view
    double clock_s, time_s, took_s;
} vw_shot_picture;

// One socket. Its owner sets the first two, and the playback posts that call when there is news.
typedef struct vw_spectator {
    vw_loop *loop;
    vw_call news;

    LIST_ENTRY(vw_spectator) link;
    bool listening;
    vw_buffers sounds;
    int sound_count;
    uint64_t notices_told;
} vw_spectator;

// One pane of a socket. Its owner sets the spectator, and leaves the rest zeroed.
typedef struct vw_seat {
    vw_spectator *spectator;

    TAILQ_ENTRY(vw_seat) link;
    bool taken, ready, moved;
    vw_shot shot;
    int64_t id;
    uint64_t frame; // that its last picture was of
    double served_s;
    struct vw_order *order; // while it is in a batch
    vw_shot_picture picture;
} vw_seat;

// Which playback. Sockets without a room have one each, unless it is live: all share that.
typedef struct vw_programme {
    const char *path, *room;
    bool live;
    double duration_s;
} vw_programme;

// Fails with VW_LIMIT if this would be one playback too many.
vw_status vw_playback_enter(vw_service *service, const vw_programme *programme,
                            vw_spectator *spectator, vw_playback **entered);
// Its seats are vacated first. The owner withdraws the call afterwards.
void vw_playback_leave(vw_playback *playback, vw_spectator *spectator);

// Waits for every playback's thread, once the scheduler has stopped and all have left.
void vw_end_playbacks(vw_service *service);

// Takes the seat, or changes its shot. `ready` says whether its client has room for a picture.
void vw_playback_aim(vw_playback *playback, vw_seat *seat, const vw_shot *shot, int64_t id,
                     bool ready);
void vw_playback_vacate(vw_playback *playback, vw_seat *seat);

// `playing` is 0, 1, or -1 to leave it; a negative `time_s` leaves that.
void vw_playback_control(vw_playback *playback, int playing, double time_s);
bool vw_playback_is_paused(const vw_playback *playback);
void vw_playback_listen(vw_playback *playback, vw_spectator *spectator, bool listening);

// Each gives what waits to be sent, if anything does. After a picture the seat is not ready.
bool vw_playback_take_picture(vw_playback *playback, vw_seat *seat, vw_shot_picture *picture);
vw_buffer *vw_playback_take_sound(vw_playback *playback, vw_spectator *spectator);
vw_buffer *vw_playback_take_notice(vw_playback *playback, vw_spectator *spectator);
