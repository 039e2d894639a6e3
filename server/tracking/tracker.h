// Follows detections from frame to frame on the sphere. A tracker belongs to one thread at a time.
#pragma once

#include "protocol/status.h"
#include "server/tracking/bounds.h"

#include <stddef.h>
#include <stdint.h>

enum { VW_MAX_DETECTIONS = 1024 }; // in one frame

typedef struct vw_detection {
    vw_bounds bounds;
    double score; // 0 to 1
    int32_t frame;
    int32_t track; // from 1, or 0 for none
} vw_detection;

typedef struct vw_detections {
    vw_detection *at; // from malloc
    size_t count;
} vw_detections;

vw_status vw_add_detection(vw_detections *list, vw_detection detection);
// By frame and then by track, or the other way round.
void vw_sort_detections(vw_detections *list, bool by_track);

typedef struct vw_tracker vw_tracker;

vw_status vw_tracker_open(vw_tracker **tracker);
void vw_tracker_close(vw_tracker *tracker);

// Sets the tracks of one frame's detections. Frames ascend, and may be skipped.
vw_status vw_tracker_step(vw_tracker *tracker, vw_detection *detections, int count);

// Sorts a whole list by frame, and steps through it.
vw_status vw_track_all(vw_detections *list);

// After vw_track_all: joins tracks that an occlusion broke, drops those that are too short,
// smooths the rest and fills their gaps. The result is sorted by frame, with tracks numbered anew.
vw_status vw_finish_tracks(vw_detections *list);
