// A brick as the SIMD wavelet holds it, for synthesize.c and analyze.c.
//
// In a block the lanes run along z, so lifting along x and y needs no shuffles. Each coefficient
// lies on the sample that it came from, so all levels work in place. Lifting along z happens on the
// way between block and planes, where the lanes run across a tile.
#pragma once

#include "protocol/codec/lifting.h"
#include "protocol/codec/octet.h"
#include "protocol/codec/routines.h"

enum {
    VW_Z_VECTORS = VW_BRICK_Z / VW_LANES,
    VW_OCTETS = VW_WIDE_LANES ? 3 : 2,
    VW_VECTOR_WORDS = VW_VECTOR_BYTES / 8,
};

#if VW_WIDE_LANES
#define VW_WIDTH_VARIANT(name) VW_VARIANT(name##_wide)
#else
#define VW_WIDTH_VARIANT(name) VW_VARIANT(name##_narrow)
#endif

typedef struct vw_block {
    vw_lane at[VW_Z_VECTORS][VW_BRICK_Y][VW_ROW_VECTORS];
} vw_block;

// One tile through all slices, a byte of each coefficient at a time. Within a slice the order is by
// position in the group, then by group.
typedef struct vw_tile_bytes {
    uint64_t at[VW_OCTETS][VW_BRICK_Z][8] __attribute__((aligned(64)));
} vw_tile_bytes;

typedef VW_VECTOR(uint64_t, VW_VECTOR_WORDS) vw_word_vector;

// The family of the same tile in the upper eight slices.
VW_INLINE int vw_upper_family(int family) {
    return family < 4 ? family + 4 : family + 12;
}

// The families of the lower eight slices, one for each tile.
VW_INLINE int vw_lower_family(int tile) {
    return tile < 4 ? tile : tile + 4;
}

VW_INLINE const uint16_t *vw_tile_offsets(vw_tile tile) {
    return vw_tables.tile_offsets[tile.y][tile.x];
}

// The filter for row `y` of a level, counted in that level's samples.
VW_INLINE const vw_filter *vw_row_filter(const vw_bank *bank, int level, int y) {
    return &bank->xy[level][y % 2 ? VW_HIGH_ROWS : VW_LOW_ROWS];
}
