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
    // One spare vector keeps the samples of a column out of each other's cache sets.
    VW_ROW_VECTORS = VW_BRICK_X + 1,
    VW_TILE_VOXELS = 64,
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

// Where in a block's slice the coefficient at `index` of a tile's bytes lies.
VW_INLINE int vw_block_offset(vw_tile tile, int index) {
    int x = tile.x * 8 + index % 2 * 4 + index / 8 % 4;
    int y = tile.y * 8 + index / 2 % 4 * 2 + index / 32;
    int half = (x | y) >= 16 ? 16 : (x | y) >= 8 ? 8 : 4, step = 16 / half;
    return (2 * (y % half) + y / half) * step * VW_ROW_VECTORS + (2 * (x % half) + x / half) * step;
}

// vw_block_offset for a whole tile. Outside the root, all tiles share one pattern.
VW_INLINE void vw_tile_offsets(vw_tile tile, int offsets[VW_TILE_VOXELS]) {
    const vw_tile root = {0, 0, 0}, fine = {2, 0, 0};
    int band = vw_tile_band(tile.x, tile.y);
    int first = vw_block_offset(tile, 0), step = band < VW_COARSE_BANDS ? 2 : 1;
    VW_UNROLL
    for (int i = 0; i < VW_TILE_VOXELS; i++)
        offsets[i] = band == 0
                         ? vw_block_offset(root, i)
                         : first + (vw_block_offset(fine, i) - vw_block_offset(fine, 0)) * step;
}

// The filter for row `y` of a level, counted in that level's samples.
VW_INLINE const vw_filter *vw_row_filter(const vw_bank *bank, int level, int y) {
    return &bank->xy[level][y % 2 ? VW_HIGH_ROWS : VW_LOW_ROWS];
}
