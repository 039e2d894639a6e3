// An additively weighted Voronoi diagram on a grid, as the kernels see it.
//
// Positions are in ångströms from the grid's corner, so voxel i has its centre at (i + 0.5) voxels.
// The grid is cut into tiles at several sizes, and each tile lists the atoms that can matter in it.
// Pointers lie in device memory.
//
// All back ends give the same bits, so files that include these kernels are compiled without fused
// multiply-adds.
#pragma once

#include "protocol/portable.h"

enum {
    VW_LEAF_SHIFT = 3,
    VW_LEAF = 1 << VW_LEAF_SHIFT, // voxels along the smallest tile
    VW_TILE_LEVELS = 4,           // the whole grid, then tiles of 128, 32 and 8 voxels
    VW_MAX_GRID_SIDE = 8192,
};

// A label is 0 outside the domain, and otherwise the nearest atom's index + 1. This bit marks a
// voxel through which a face may pass.
#define VW_BOUNDARY 0x80000000U

// A probe that reaches everywhere: the diagram fills its box.
#define VW_WHOLE_BOX 1e30F

typedef struct __attribute__((aligned(16))) vw_ball {
    float center[3], radius;
} vw_ball;

// A run of `lists`, in ascending order of atoms.
typedef struct __attribute__((aligned(8))) vw_span {
    uint32_t first, count;
} vw_span;

typedef struct vw_tiling {
    int32_t shift; // a tile has 1 << shift voxels each way
    int32_t counts[3];
    vw_span *spans; // x fastest
} vw_tiling;

typedef struct vw_diagram {
    const vw_ball *balls;
    int32_t solvent; // the number of atoms, which stands for all beyond the probe's reach

    int32_t dims[3];           // of this piece: a run of the grid's slices
    int32_t first_z, grid_end; // its first slice, and the number of slices in the grid
    float voxel[3], diagonal, probe;

    // What a tile's list must cover.
    float apron;  // voxels beyond the centres of its own
    float margin; // atoms that are this much farther than the nearest
    float reach;  // atoms as far as this

    vw_tiling levels[VW_TILE_LEVELS];
    int32_t *lists;
    uint64_t list_capacity;
    unsigned long long *lists_used;
} vw_diagram;

// The sums for one pair of atoms, over the grid lines that cross the face between them.
typedef struct vw_face_sums {
    unsigned long long pair; // the lower index << 32 | the higher; 0 in a free slot
    unsigned long long area; // in units of 1 / VW_AREA_STEPS of the largest side of a voxel
    // The volume that the face gives to the lower atom and takes from the higher, in units of
    // 1 / (3 VW_LENGTH_STEPS) of a voxel. It may be negative, in two's complement.
    unsigned long long swept;
} vw_face_sums;

enum { VW_AREA_STEPS = 1 << 16, VW_LENGTH_STEPS = 1 << 14 };

// A hash table. Its sums are integers, so the order of the work does not change them.
typedef struct vw_face_table {
    vw_face_sums *slots;
    uint32_t mask;    // the number of slots - 1
    float weights[3]; // the area of a voxel's side across each axis
    uint32_t *full;   // set when a pair found no slot
} vw_face_table;

VW_INLINE uint32_t vw_tile_count(const vw_tiling *level) {
    return (uint32_t)level->counts[0] * (uint32_t)level->counts[1] * (uint32_t)level->counts[2];
}

// The first voxel of a tile, in the piece.
VW_INLINE void vw_tile_corner(const vw_tiling *level, uint32_t tile, int32_t corner[3]) {
    uint32_t row = tile / (uint32_t)level->counts[0];
    corner[0] = (int32_t)(tile % (uint32_t)level->counts[0]) << level->shift;
    corner[1] = (int32_t)(row % (uint32_t)level->counts[1]) << level->shift;
    corner[2] = (int32_t)(row / (uint32_t)level->counts[1]) << level->shift;
}

VW_INLINE vw_span *vw_span_at(const vw_tiling *level, const int32_t voxel[3]) {
    int32_t row = (voxel[2] >> level->shift) * level->counts[1] + (voxel[1] >> level->shift);
    return level->spans + (row * level->counts[0] + (voxel[0] >> level->shift));
}

VW_INLINE vw_span vw_candidates_at(const vw_diagram *diagram, const int32_t voxel[3]) {
    return *vw_span_at(&diagram->levels[VW_TILE_LEVELS - 1], voxel);
}

// The smallest tiles, which are the units of work even where brute force lists no atoms for them.
VW_INLINE vw_tiling vw_leaves(const vw_diagram *diagram) {
    const int32_t *dims = diagram->dims;
    vw_tiling leaves = {VW_LEAF_SHIFT,
                        {VW_CEIL_DIV(dims[0], VW_LEAF), VW_CEIL_DIV(dims[1], VW_LEAF),
                         VW_CEIL_DIV(dims[2], VW_LEAF)},
                        NULL};
    return leaves;
}
