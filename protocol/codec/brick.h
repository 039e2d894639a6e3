// What the codec knows about a brick before it reads any plane. docs/format.md has the whole story.
#pragma once

#include "protocol/batch.h"

typedef enum vw_brick_kind {
    VW_CONSTANT, // every voxel is `min`
    VW_NARROW,   // wavelet planes, in 16-bit arithmetic
    VW_WIDE,     // wavelet planes, in 32-bit arithmetic
    VW_RUNS,     // flat regions, in one segment that is all or nothing
} vw_brick_kind;

enum {
    VW_KIND_MASK = 3,
    VW_PADDED = 4,  // voxels outside a span in each row are `min`, and bypass the wavelet
    VW_TAIL = 8,    // a last segment holds the bits below 2^exponent
    VW_FLOAT = 16,  // the wavelet's integers count steps of 2^exponent from zero, not from `min`
    VW_SCALED = 32, // the exponent is not 0
    VW_REST = 64,   // not stored: its layer holds what a double has beyond its float
};

enum {
    VW_NARROW_RANGE = 1 << 13, // of the wavelet's integers; it leaves room for the filters' gain
    VW_WIDE_RANGE = 1 << 20,
    VW_NARROW_DEPTH = 15, // bits in a coefficient's magnitude
    VW_WIDE_DEPTH = 23,
    VW_MAX_SHIFT = 5,
    VW_MAX_PLANES = VW_WIDE_DEPTH + VW_MAX_SHIFT,
    VW_MAX_SEGMENTS = VW_MAX_PLANES + 1,
    VW_SPAN_BYTES = 2 * VW_BRICK_Y,
    VW_SLICE_VOXELS = VW_BRICK_X * VW_BRICK_Y,
};

// File planes are numbered by the power of two that their bits are worth.
// The rest of a double is of no use until its float is exact, so its planes are moved below those.
enum {
    VW_RUNS_PLANE = 160,
    VW_LOWEST_FLOAT_PLANE = -150,
    VW_REST_DROP = 210,
    VW_LOWEST_PLANE = -1 - VW_REST_DROP,
};

typedef struct vw_brick {
    uint32_t min, max; // the bits of the lowest and highest finite value
    int32_t low, high; // the range of the wavelet's integers; for runs, `low` fills until they come
    uint32_t first_segment;
    uint32_t bank;
    int16_t exponent;
    uint8_t flags;    // the kind, and VW_PADDED to VW_SCALED
    uint8_t planes;   // wavelet segments
    uint8_t received; // segments to decode
    uint8_t size[3];
    uint8_t mean; // of the wavelet's integers, in 256ths of the way from `low` to `high`
} vw_brick;

// Where a segment lies: its offset above VW_SIZE_BITS, and its size below. 0 where not yet known.
typedef struct vw_segment {
    uint64_t place;
} vw_segment;

enum { VW_SIZE_BITS = 20 };

// Weights in 128ths, in pairs: (even i-1, odd i-1), (even i, i+1) and (even i+2, i+3) predict odd
// sample i; details (i-1, i) update even sample i. Along z only the second and last pair count.
typedef struct vw_filter {
    int8_t taps[4][2];
} vw_filter;

enum {
    VW_XY_LEVELS = 3,
    VW_BANDS = 7,        // in plane: the root, three of the middle level, three of the finest
    VW_COARSE_BANDS = 4, // these get a second level along z
};
enum { VW_COLUMNS, VW_LOW_ROWS, VW_HIGH_ROWS };

// The filters of one slab, which the encoder fits to its data.
typedef struct vw_bank {
    vw_filter xy[VW_XY_LEVELS][3]; // finest level first
    vw_filter z[VW_BANDS];
    vw_filter second_z[VW_COARSE_BANDS];
    uint8_t shift[VW_BANDS][3]; // planes that a band is moved up, for slices 0-3, 4-7 and 8-15
    uint8_t zero[3];
} __attribute__((aligned(4))) vw_bank;

VW_INLINE vw_brick_kind vw_kind(const vw_brick *brick) {
    return (vw_brick_kind)(brick->flags & VW_KIND_MASK);
}

VW_INLINE bool vw_has_wavelet(const vw_brick *brick) {
    return vw_kind(brick) == VW_NARROW || vw_kind(brick) == VW_WIDE;
}

VW_INLINE int vw_depth(const vw_brick *brick) {
    return vw_kind(brick) == VW_NARROW ? VW_NARROW_DEPTH : VW_WIDE_DEPTH;
}

VW_INLINE uint32_t vw_segment_count(const vw_brick *brick) {
    return vw_kind(brick) == VW_RUNS ? 1 : brick->planes + ((brick->flags & VW_TAIL) != 0);
}

// The file plane of a brick's first segment. Each later segment lies one plane lower.
VW_INLINE int vw_top_plane(const vw_brick *brick) {
    if (vw_kind(brick) == VW_RUNS)
        return brick->flags & VW_REST ? VW_LOWEST_FLOAT_PLANE - 1 : VW_RUNS_PLANE;
    return brick->exponent + brick->planes - 1 - (brick->flags & VW_REST ? VW_REST_DROP : 0);
}

// How many of a brick's lowest wavelet planes are not to be decoded.
VW_INLINE int vw_missing_planes(const vw_brick *brick) {
    return brick->planes - VW_MIN(brick->received, brick->planes);
}

// What the wavelet's integers are measured from.
VW_INLINE int32_t vw_centre(const vw_brick *brick) {
    return brick->low + (((brick->high - brick->low) * brick->mean + 128) >> 8);
}

VW_INLINE vw_segment vw_segment_at(uint64_t offset, uint32_t size) {
    vw_segment segment = {offset << VW_SIZE_BITS | size};
    return segment;
}

VW_INLINE uint64_t vw_segment_offset(vw_segment segment) {
    return segment.place >> VW_SIZE_BITS;
}

VW_INLINE uint32_t vw_segment_size(vw_segment segment) {
    return (uint32_t)segment.place & ((1U << VW_SIZE_BITS) - 1);
}

typedef struct vw_bytes {
    const uint8_t *data;
    uint32_t size;
} vw_bytes;

VW_INLINE vw_bytes vw_segment_bytes(const vw_batch *batch, const vw_brick *brick, int index) {
    vw_segment segment = batch->segments[brick->first_segment + index];
    vw_bytes bytes = {batch->data + vw_segment_offset(segment), vw_segment_size(segment)};
    return bytes;
}
