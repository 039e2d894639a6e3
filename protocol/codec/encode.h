// Encodes one brick. Any thread may call; it takes 500 KB of stack.
#pragma once

#include "protocol/codec/quantize.h"

// Above the worst case: every plane of noise, and a tail of 33 bits for each voxel.
enum { VW_MAX_BRICK_BYTES = 160 << 10 };

typedef struct vw_encoded {
    vw_brick brick;
    uint32_t sizes[VW_MAX_SEGMENTS];
    uint8_t bytes[VW_MAX_BRICK_BYTES]; // the segments, one after another
} vw_encoded;

// With `labels`, the brick is constant or runs. Returns the total size of its segments.
uint32_t vw_encode_brick(const vw_routines *routines, const vw_source *source, const vw_bank *bank,
                         bool labels, vw_encoded *encoded);
