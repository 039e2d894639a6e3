// The CPU's work on one smallest tile of a diagram. leaves.c is compiled once for each instruction
// set.
#pragma once

#include "gpu/kernels/voronoi/diagram.h"

typedef struct vw_leaf_routines {
    // Fills the span of one tile of any level. `scratch` has room for its parent's list.
    void (*cull)(const vw_diagram *diagram, int level, uint32_t tile, int32_t *scratch);
    void (*label)(const vw_diagram *diagram, uint32_t tile, uint32_t *labels, float *distances);
    void (*measure)(const vw_diagram *diagram, uint32_t tile, const vw_face_table *table);
} vw_leaf_routines;

extern const vw_leaf_routines vw_leaves_baseline, vw_leaves_avx2, vw_leaves_avx512;
