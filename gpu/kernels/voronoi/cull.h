// Decides which of a tile's parent's atoms can matter in the tile. It errs only towards keeping.
#pragma once

#include "gpu/kernels/voronoi/diagram.h"

#include <math.h>

typedef struct vw_bounds {
    float center[3], half[3];
    float radius; // of the sphere round the box
} vw_bounds;

// An atom as the middle of a tile sees it.
typedef struct vw_sighting {
    float offset[3]; // from the atom's centre
    float length, distance;
} vw_sighting;

VW_INLINE vw_bounds vw_tile_bounds(const vw_diagram *diagram, const vw_tiling *level,
                                   const int32_t corner[3]) {
    vw_bounds bounds;
    float squared = 0;
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int32_t side = VW_MIN(1 << level->shift, diagram->dims[axis] - corner[axis]);
        int32_t first = corner[axis] + (axis == 2 ? diagram->first_z : 0);
        bounds.center[axis] = ((float)first + 0.5F * (float)side) * diagram->voxel[axis];
        bounds.half[axis] = (0.5F * (float)(side - 1) + diagram->apron) * diagram->voxel[axis];
        squared += bounds.half[axis] * bounds.half[axis];
    }
    bounds.radius = sqrtf(squared);
    return bounds;
}

VW_INLINE vw_sighting vw_sight(const vw_bounds *bounds, vw_ball ball) {
    vw_sighting seen;
    float squared = 1e-20F;
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        seen.offset[axis] = bounds->center[axis] - ball.center[axis];
        squared += seen.offset[axis] * seen.offset[axis];
    }
    seen.length = sqrtf(squared);
    seen.distance = seen.length - ball.radius;
    return seen;
}

// `nearest` is the atom that is nearest to the tile's middle.
VW_INLINE bool vw_may_matter(const vw_diagram *diagram, const vw_bounds *bounds,
                             const vw_sighting *nearest, vw_ball ball) {
    vw_sighting seen = vw_sight(bounds, ball);
    float lead = seen.distance - nearest->distance - diagram->margin;
    if (lead > 2 * bounds->radius)
        return false;

    // A distance is convex, so this atom's lies above its tangent plane. The nearest's lies below
    // its own tangent plane plus radius² / (2 length). Far from the atoms the two planes are almost
    // parallel, and this test drops most of what the first one keeps.
    float to_unit = 1 / seen.length, nearest_to_unit = 1 / nearest->length;
    float catch_up = 0.5F * bounds->radius * bounds->radius * nearest_to_unit, outside = 0;
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        catch_up += fabsf(seen.offset[axis] * to_unit - nearest->offset[axis] * nearest_to_unit) *
                    bounds->half[axis];
        float gap = fabsf(seen.offset[axis]) - bounds->half[axis];
        outside += gap > 0 ? gap * gap : 0;
    }
    float reach = diagram->reach + ball.radius;
    return lead <= catch_up && outside <= reach * reach;
}
