// Compressed bricks in the form that every decoder reads.
#pragma once

#include "protocol/shape.h"

enum { VW_BATCH_SLACK = 8192 }; // zeros after the data: a damaged segment is read past its end

struct vw_brick;
struct vw_segment;
struct vw_bank;

// All pointers lie in the memory of the device that decodes.
typedef struct vw_batch {
    vw_type type;
    const struct vw_brick *bricks;
    const struct vw_segment *segments;
    const struct vw_bank *banks;
    const uint8_t *data;
    uint32_t most_planes; // that a brick has received
    bool has_wide, has_runs, has_tails;
} vw_batch;

// One brick to decode, and where its first voxel goes.
typedef struct vw_target {
    uint64_t offset; // in voxels from the start of the output
    uint32_t entry;  // the brick's place in its batch
} vw_target;

// Where decoded voxels go. They have the batch's type. Only a brick's true size is written.
typedef struct vw_output {
    void *voxels;
    uint64_t row_stride;   // in voxels
    uint64_t slice_stride; // in voxels
    int level;             // 0 to VW_MAX_LEVEL
} vw_output;
