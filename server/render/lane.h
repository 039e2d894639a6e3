// One request's way through a device: a queue, an encoder and the memory of one picture.
//
// A lane belongs to one thread at a time.
#pragma once

#include "server/render/cache.h"
#include "server/render/scene.h"

typedef struct vw_lane {
    vw_queue *queue;
    vw_queue *host_queue; // on the CPU, for exact values
    vw_image_encoder *encoder;
    char *memory, *pinned;
    size_t memory_bytes, pinned_bytes;
} vw_lane;

// What drawing a picture cost.
typedef struct vw_effort {
    uint64_t decoded_bricks;
    int passes;
    double cast_ms;
} vw_effort;

vw_status vw_lane_open(vw_device *device, vw_device *host, vw_lane *lane);
void vw_lane_close(vw_lane *lane);

// Casts a staged view in as many passes as it takes. The scene's pixels and depths are then those
// of the finished picture, until the lane is next used.
vw_status vw_lane_draw(vw_lane *lane, vw_cache *cache, vw_staging *staging, vw_effort *effort);

// Makes its `memory` at least this large, for pictures that are drawn some other way.
vw_status vw_lane_reserve(vw_lane *lane, size_t bytes);

// Gives back what an unusually large picture took.
void vw_lane_trim(vw_lane *lane);

// For tests of recovery: runs out of memory.
vw_status vw_lane_starve(vw_lane *lane);
