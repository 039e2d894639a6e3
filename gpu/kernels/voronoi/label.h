// Gives voxels their nearest atom, and marks those through which a face may pass.
#pragma once

#include "gpu/kernels/lanes.h"
#include "gpu/kernels/voronoi/diagram.h"

// Keeps square roots and their inverses finite at an atom's very centre.
#define VW_LEAST_SQUARE 1e-20F

VW_LANES_INLINE vw_floats vw_voxel_center(vw_ints index, float voxel) {
    return (vw_to_floats(index) + 0.5F) * voxel;
}

// The weighted distance is in two steps, since the voxels of a column share the first.
VW_LANES_INLINE vw_floats vw_square_across(vw_ball ball, vw_floats x, vw_floats y) {
    vw_floats dx = x - ball.center[0], dy = y - ball.center[1];
    return dx * dx + dy * dy + VW_LEAST_SQUARE;
}

VW_LANES_INLINE vw_floats vw_distance_down(vw_ball ball, vw_floats across, vw_floats z) {
    vw_floats dz = z - ball.center[2];
    return vw_sqrt(across + dz * dz) - ball.radius;
}

VW_LANES_INLINE vw_floats vw_distance(vw_ball ball, vw_vector at) {
    return vw_distance_down(ball, vw_square_across(ball, at.x, at.y), at.z);
}

// A leaf's worth of voxels along z.
typedef struct vw_column {
    vw_ints labels[VW_LEAF];
    vw_floats distances[VW_LEAF]; // at most the probe
} vw_column;

// `z` is in the piece. Of atoms at the same distance, the first wins.
VW_LANES_INLINE void vw_label_column(const vw_diagram *diagram, vw_span candidates, vw_ints x,
                                     vw_ints y, int32_t z, vw_column *column) {
    vw_floats at_x = vw_voxel_center(x, diagram->voxel[0]);
    vw_floats at_y = vw_voxel_center(y, diagram->voxel[1]);
    vw_floats at_z[VW_LEAF], least[VW_LEAF], second[VW_LEAF];
    vw_ints nearest[VW_LEAF];
    VW_UNROLL
    for (int i = 0; i < VW_LEAF; i++) {
        at_z[i] = vw_voxel_center(vw_splat_int(diagram->first_z + z + i), diagram->voxel[2]);
        least[i] = second[i] = vw_splat(4 * VW_WHOLE_BOX);
        nearest[i] = vw_splat_int(0);
    }
    VW_NO_UNROLL
    for (uint32_t place = 0; place < candidates.count; place++) {
        int32_t atom = diagram->lists[candidates.first + place];
        vw_ball ball = diagram->balls[atom];
        vw_floats across = vw_square_across(ball, at_x, at_y);
        VW_UNROLL
        for (int i = 0; i < VW_LEAF; i++) {
            vw_floats distance = vw_distance_down(ball, across, at_z[i]);
            nearest[i] = vw_select_int(distance < least[i], vw_splat_int(atom), nearest[i]);
            second[i] = vw_min(second[i], vw_max(least[i], distance));
            least[i] = vw_min(least[i], distance);
        }
    }
    VW_UNROLL
    for (int i = 0; i < VW_LEAF; i++) {
        // A voxel whose centre lies just outside the domain may still hold the rim of a face.
        vw_mask boundary = (second[i] <= least[i] + diagram->diagonal) &
                           (least[i] <= diagram->probe + 0.5F * diagram->diagonal);
        column->labels[i] =
            vw_select_int(least[i] <= diagram->probe, nearest[i] + 1, vw_splat_int(0)) |
            vw_select_int(boundary, vw_splat_int((int32_t)VW_BOUNDARY), vw_splat_int(0));
        column->distances[i] = vw_min(least[i], vw_splat(diagram->probe));
    }
}
