// A playback's state, as this folder's files share it.
#pragma once

#include "server/api/playback/playback.h"
#include "server/panorama/kind.h"

enum { VW_BATCHES = 4, VW_BATCH_SEATS = 1024, VW_MOST_SOUNDS = 16 };

// One seat's part in a batch.
typedef struct vw_order {
    vw_seat *seat; // NULL once it is vacated
    int64_t id;
    int shot;
    vw_buffer *bytes;
} vw_order;

typedef struct vw_viewport_batch {
    vw_job job;
    vw_playback *playback;
    bool away;
    double started_s, clock_s, time_s;
    int shot_count, order_count;
    vw_shot shots[VW_BATCH_VIEWPORTS];
    vw_order orders[VW_BATCH_SEATS];
} vw_viewport_batch;

struct vw_playback {
    // The service's lock guards these two.
    LIST_ENTRY(vw_playback) link;
    int spectator_count;

    vw_service *service;
    char *path, room[VW_NAME_SIZE];
    bool live;
    double duration_s;
    int64_t number; // what the worker knows it by
    int slot;       // the lowest that no other playback has; it chooses the worker
    vw_account account;

    pthread_mutex_t lock; // guards the rest, and the spectators and seats
    pthread_cond_t stirred;
    double awake_at_s; // when the thread looks again by itself
    bool closing;
    LIST_HEAD(, vw_spectator) spectators;
    TAILQ_HEAD(, vw_seat) seats;
    int listeners;

    // The clock read `position_s` at `since_s`.
    atomic_bool playing;
    double position_s, since_s;
    int64_t seeks, edition;
    uint64_t notices; // counts what spectators are to be told of
    vw_status problem;
    bool accelerated;

    vw_job tick;
    bool tick_away;
    int64_t ticked_edition;
    double ticked_s, ticked_clock_s, tick_due_s;
    uint64_t frame; // counts the frames that have shown; 0 before the first
    bool has_frame;
    double frame_clock_s;

    vw_viewport_batch batches[VW_BATCHES];
};

// These need the lock.

// clock.c
double vw_playback_clock(const vw_playback *playback, double now_s);
void vw_playback_announce(vw_playback *playback);
void vw_prepare_tick(vw_playback *playback, double now_s);

// batches.c: when the seat is to get its next picture, which is INFINITY while it cannot.
double vw_seat_due_s(const vw_playback *playback, const vw_seat *seat);
// Returns whether any seat was due. If none was, `next_s` comes down to when one will be.
bool vw_gather_batch(vw_viewport_batch *batch, double now_s, double *next_s);
void vw_prepare_batch(vw_viewport_batch *batch); // then makes its job, and needs no lock

// Wakes the thread unless it will look by then anyway.
void vw_stir_playback(vw_playback *playback, double at_s);
