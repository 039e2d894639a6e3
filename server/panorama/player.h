// Players: each decodes one panorama a few frames ahead of a clock, on a thread of its own.
//
// The server owns the clocks and states them in every tick, so a new worker needs nothing but the
// next tick to take over. A player that nobody asks for a while ends by itself. Any thread may
// call.
#pragma once

#include "server/panorama/moment.h"
#include "server/volume/engine.h"

typedef struct vw_players vw_players;
typedef struct vw_player vw_player;

vw_status vw_players_open(vw_device *device, vw_players **players);
void vw_players_close(vw_players *players);
void vw_players_forget(vw_players *players, const char *path);

// Finds or starts the player of a kept file for one of the server's clocks. A still or a live input
// has only one, whatever the number.
vw_status vw_player_acquire(vw_players *players, const char *path, int64_t number,
                            vw_player **found);
void vw_player_release(vw_player *player);

typedef struct vw_tick {
    double clock_s;  // it goes on counting when the video starts over; a live input ignores it
    int64_t seeks;   // changes when the clock jumps
    int64_t edition; // changes then too, and when it stops or starts
    bool listening, closing;
} vw_tick;

// Moves on to the frame that is due, without waiting for it. The answer is about
//   clock_s           of the frame that now shows, unless none has been decoded since the seek
//   next_in_s         until the next one, if that has been decoded
//   accelerated       whether a video engine decodes
// and its bytes are sound, as docs/panoramas.md has it. One tick at a time for each clock.
vw_status vw_player_tick(vw_player *player, const vw_tick *tick, vw_answer *answer);

// Keeps the frame that shows as it is until it is let go. Waits up to `patience_s` for the first.
vw_status vw_player_hold(vw_player *player, double patience_s, const vw_moment **moment);
double vw_held_clock_s(const vw_moment *moment);
void vw_player_let_go(vw_player *player, const vw_moment *moment);
