// Brings compressed bricks from a .vxw file to a device, and decodes them there.
#pragma once

#include "gpu/device.h"
#include "server/volume/file.h"

// Compressed bricks in device memory. After a wait on the queue that loaded them, any queue of the
// device may decode from them.
typedef struct vw_bricks vw_bricks;

// The device memory that loading these bricks would take.
vw_status vw_bricks_measure(vw_file *file, const uint32_t *list, uint32_t count, double threshold,
                            uint64_t *bytes);

// Reads, checks and uploads the bricks of `list`, which ascends. Planes finer than `threshold`
// stored units are left out; 0 keeps them all. Entry i of the result is list[i].
vw_status vw_bricks_load(vw_file *file, vw_queue *queue, const uint32_t *list, uint32_t count,
                         double threshold, vw_bricks **bricks);
void vw_bricks_free(vw_queue *queue, vw_bricks *bricks);

// What vw_queue_decode takes.
const vw_batch *vw_bricks_batch(const vw_bricks *bricks);

typedef struct vw_read {
    vw_box box; // in voxels of `level`
    uint32_t time;
    int level;
    double threshold;
} vw_read;

// Decodes the bricks that a box touches, and puts its stored values in host memory: channels
// interleaved, then x, y and z. Memory use is bounded, whatever the size of the box.
vw_status vw_read_box(vw_file *file, vw_queue *queue, const vw_read *read, void *voxels);
