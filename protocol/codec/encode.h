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

typedef enum vw_use_of_runs { VW_NO_RUNS, VW_RUNS_WHERE_SMALLER, VW_ALWAYS_RUNS } vw_use_of_runs;

// Whether few enough voxels differ from the one before for runs to be worth a try.
bool vw_is_flat(const vw_quantized *quantized);

// Returns the total size of the brick's segments.
uint32_t vw_encode_brick(const vw_routines *routines, const vw_source *source, const vw_bank *bank,
                         vw_use_of_runs use, vw_encoded *encoded);
