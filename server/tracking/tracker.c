// Kalman prediction, then assignment by overlap: first of strong detections, then of weak ones.
#include "server/tracking/tracker.h"

#include "server/tracking/assign.h"

#include <math.h>
#include <stdlib.h>

// Deviations, in heights of the object and in frames: of a detection's place, of a step, of a
// change in speed, and of a new track's speed.
static const double JITTER = 0.05, WANDER = 0.02, SWERVE = 0.01, FIRST_SPEED = 0.1;
static const double SIZE_SHARE = 0.4; // how far a track's size moves toward each detection's
static const double STRONG_SCORE = 0.6, WEAK_SCORE = 0.1;
static const double STRONG_OVERLAP = 0.2, WEAK_OVERLAP = 0.5; // the least for a match
enum { PATIENCE = 10 }; // frames for which a track may be lost

typedef struct track {
    vw_bounds bounds;
    double velocity[3];
    double variance, covariance, speed_variance; // the same along every axis
    int32_t number, seen_in;
    bool is_new;
} track;

struct vw_tracker {
    int32_t frame, last_number;
    int count;
    track tracks[VW_MAX_ASSIGNED];
    float gains[VW_MAX_ASSIGNED * VW_MAX_DETECTIONS];
};

vw_status vw_tracker_open(vw_tracker **tracker) {
    *tracker = calloc(1, sizeof **tracker);
    return *tracker ? vw_ok() : vw_no_memory();
}

void vw_tracker_close(vw_tracker *tracker) {
    free(tracker);
}

static void predict(track *t) {
    for (int i = 0; i < 3; i++)
        t->bounds.centre[i] += t->velocity[i];
    vw_normalize_centre(&t->bounds);
    const double *centre = t->bounds.centre;
    double outward =
        t->velocity[0] * centre[0] + t->velocity[1] * centre[1] + t->velocity[2] * centre[2];
    for (int i = 0; i < 3; i++)
        t->velocity[i] -= outward * centre[i];
    t->variance += 2 * t->covariance + t->speed_variance + WANDER * WANDER;
    t->covariance += t->speed_variance;
    t->speed_variance += SWERVE * SWERVE;
}

static void correct(track *t, vw_detection *seen) {
    double total = t->variance + JITTER * JITTER;
    double share = t->variance / total, speed_share = t->covariance / total;
    for (int i = 0; i < 3; i++) {
        double surprise = seen->bounds.centre[i] - t->bounds.centre[i];
        t->bounds.centre[i] += share * surprise;
        t->velocity[i] += speed_share * surprise;
    }
    vw_normalize_centre(&t->bounds);
    t->speed_variance -= speed_share * t->covariance;
    t->covariance *= 1 - share;
    t->variance *= 1 - share;
    t->bounds.width += SIZE_SHARE * (seen->bounds.width - t->bounds.width);
    t->bounds.height += SIZE_SHARE * (seen->bounds.height - t->bounds.height);
    t->seen_in = seen->frame;
    t->is_new = false;
    seen->track = t->number;
}

// Drops the tracks that have been lost too long, and moves the rest on to `frame`.
static void advance(vw_tracker *tracker, int32_t frame) {
    int kept = 0;
    for (track *t = tracker->tracks; t < tracker->tracks + tracker->count; t++) {
        if (frame - t->seen_in > PATIENCE || (t->is_new && t->seen_in < tracker->frame))
            continue;
        for (int32_t step = tracker->frame; step < frame; step++)
            predict(t);
        tracker->tracks[kept++] = *t;
    }
    tracker->count = kept;
}

// A weak detection may only continue a track that was seen in the frame before.
static void match(vw_tracker *tracker, vw_detection *detections, int count, bool weak) {
    track *open[VW_MAX_ASSIGNED];
    vw_detection *rows[VW_MAX_DETECTIONS];
    int columns = 0, row_count = 0, column_of[VW_MAX_DETECTIONS];
    for (track *t = tracker->tracks; t < tracker->tracks + tracker->count; t++)
        if (!weak || (t->seen_in == tracker->frame && !t->is_new))
            open[columns++] = t;
    double least = weak ? WEAK_OVERLAP : STRONG_OVERLAP;
    for (vw_detection *d = detections; d < detections + count; d++) {
        if (d->score < WEAK_SCORE || (d->score < STRONG_SCORE) != weak)
            continue;
        for (int j = 0; j < columns; j++)
            tracker->gains[row_count * columns + j] =
                (float)(vw_overlap(&open[j]->bounds, &d->bounds) - least);
        rows[row_count++] = d;
    }
    vw_assign(tracker->gains, row_count, columns, column_of);
    for (int i = 0; i < row_count; i++)
        if (column_of[i] >= 0)
            correct(open[column_of[i]], rows[i]);
}

vw_status vw_tracker_step(vw_tracker *tracker, vw_detection *detections, int count) {
    if (count == 0)
        return vw_ok();
    int32_t frame = detections[0].frame;
    if (count > VW_MAX_DETECTIONS)
        return vw_fail(VW_LIMIT, "frame %d has over %d detections", frame, VW_MAX_DETECTIONS);
    advance(tracker, frame);
    for (int i = 0; i < count; i++)
        detections[i].track = 0;
    match(tracker, detections, count, false);
    match(tracker, detections, count, true);
    for (vw_detection *d = detections; d < detections + count; d++) {
        if (d->track || d->score < STRONG_SCORE)
            continue;
        if (tracker->count == VW_MAX_ASSIGNED)
            return vw_fail(VW_LIMIT, "frame %d has over %d tracks", frame, VW_MAX_ASSIGNED);
        d->track = ++tracker->last_number;
        tracker->tracks[tracker->count++] = (track){d->bounds,
                                                    .variance = JITTER * JITTER,
                                                    .speed_variance = FIRST_SPEED * FIRST_SPEED,
                                                    .number = d->track,
                                                    .seen_in = frame,
                                                    .is_new = true};
    }
    tracker->frame = frame;
    return vw_ok();
}

vw_status vw_track_all(vw_detections *list) {
    vw_tracker *tracker = NULL;
    VW_TRY(vw_tracker_open(&tracker));
    vw_sort_detections(list, false);
    vw_status status = vw_ok();
    for (size_t first = 0, end = 0; first < list->count && !VW_FAILED(status); first = end) {
        while (end < list->count && list->at[end].frame == list->at[first].frame)
            end++;
        status = vw_tracker_step(tracker, list->at + first, (int)(end - first));
    }
    vw_tracker_close(tracker);
    return status;
}
