// Reads the atlas on the CPU, where slots lie one after another.
//
// Positions are in voxels from a page's first. They are clamped to the slot, since lanes that are
// off read too.
#pragma once

#include "gpu/kernels/lanes.h"
#include "gpu/kernels/pages.h"

typedef struct vw_sampler {
    const uint16_t *texels;
} vw_sampler;

// The index of the slot's first texel.
typedef vw_ints vw_place;

enum { VW_ROW = VW_SLOT_X, VW_LAYER = VW_SLOT_X * VW_SLOT_Y };

// A texel and the next along x, which one load brings.
typedef struct vw_neighbors {
    vw_floats left, right;
} vw_neighbors;

VW_INLINE vw_place vw_first_place(void) {
    return vw_splat_int(0);
}

VW_INLINE void vw_move_place(const vw_sampler *sampler, vw_place *place, vw_ints slot, vw_mask on) {
    (void)sampler;
    *place = vw_select_int(on, slot * VW_SLOT_TEXELS, *place);
}

// Returns the index of the texel below `at`, and leaves the fractions in `at`.
VW_INLINE vw_ints vw_split(vw_place place, vw_vector *at, float margin) {
    const float last = 0.999F - margin;
    vw_vector inside = {vw_clamp(at->x, margin - 1, VW_BRICK_X + last),
                        vw_clamp(at->y, margin - 1, VW_BRICK_Y + last),
                        vw_clamp(at->z, margin - 1, VW_BRICK_Z + last)};
    vw_vector whole = {vw_floor(inside.x), vw_floor(inside.y), vw_floor(inside.z)};
    *at = vw_minus(inside, whole);
    return place + VW_APRON * (1 + VW_ROW + VW_LAYER) +
           vw_to_ints(whole.x + whole.y * (float)VW_ROW + whole.z * (float)VW_LAYER);
}

VW_INLINE vw_neighbors vw_neighbors_at(const vw_sampler *sampler, vw_ints index, int offset) {
    vw_ints both = VW_GATHER(sampler->texels + offset, index, 2);
    return (vw_neighbors){vw_to_floats(both & 0xFFFF), vw_to_floats(both >> 16 & 0xFFFF)};
}

VW_INLINE vw_floats vw_between(vw_floats a, vw_floats b, vw_floats share) {
    return a + share * (b - a);
}

VW_INLINE vw_floats vw_row_at(const vw_sampler *sampler, vw_ints index, int offset, vw_floats x) {
    vw_neighbors row = vw_neighbors_at(sampler, index, offset);
    return vw_between(row.left, row.right, x);
}

// Of four rows: y changes fastest.
VW_INLINE vw_floats vw_between_rows(const vw_floats rows[4], vw_vector share) {
    return vw_between(vw_between(rows[0], rows[1], share.y), vw_between(rows[2], rows[3], share.y),
                      share.z);
}

VW_INLINE vw_floats vw_filtered(const vw_sampler *sampler, vw_place place, vw_vector at,
                                vw_mask on) {
    vw_ints index = vw_split(place, &at, 0) & on;
    vw_floats rows[4];
    VW_UNROLL
    for (int i = 0; i < 4; i++)
        rows[i] = vw_row_at(sampler, index, (i & 1) * VW_ROW + (i >> 1) * VW_LAYER, at.x);
    return vw_only(on, vw_between_rows(rows, at));
}

VW_INLINE vw_floats vw_filtered_along(const vw_sampler *sampler, vw_place place, vw_vector origin,
                                      vw_floats k, vw_vector step, vw_mask on) {
    return vw_filtered(sampler, place, vw_along(origin, k, step), on);
}

// `at` is whole.
VW_INLINE vw_floats vw_texel_at(const vw_sampler *sampler, vw_place place, vw_vector at,
                                vw_mask on) {
    vw_neighbors row = vw_neighbors_at(sampler, vw_split(place, &at, 0) & on, 0);
    return vw_only(on, row.left);
}

// Central differences, not halved: six filtered samples from the 16 loads that they share.
VW_INLINE vw_vector vw_gradient(const vw_sampler *sampler, vw_place place, vw_vector at) {
    vw_ints index = vw_split(place, &at, 1);
    vw_floats inner[4], x[4], y[4], z[4];
    VW_UNROLL
    for (int i = 0; i < 4; i++) {
        int offset = (i & 1) * VW_ROW + (i >> 1) * VW_LAYER;
        vw_neighbors low = vw_neighbors_at(sampler, index, offset - 1);
        vw_neighbors high = vw_neighbors_at(sampler, index, offset + 1);
        inner[i] = vw_between(low.right, high.left, at.x);
        x[i] = vw_between(high.left - low.left, high.right - low.right, at.x);
    }
    VW_UNROLL
    for (int i = 0; i < 4; i++) {
        int row = i & 1, layer = i >> 1;
        vw_floats beside =
            vw_row_at(sampler, index, (3 * row - 1) * VW_ROW + layer * VW_LAYER, at.x);
        vw_floats above =
            vw_row_at(sampler, index, row * VW_ROW + (3 * layer - 1) * VW_LAYER, at.x);
        y[i] = row ? beside - inner[i ^ 1] : inner[i ^ 1] - beside;
        z[i] = layer ? above - inner[i ^ 2] : inner[i ^ 2] - above;
    }
    return (vw_vector){vw_between_rows(x, at), vw_between_rows(y, at), vw_between_rows(z, at)};
}

// The plain caster's whole volume. It is at least 2 voxels each way.
typedef struct vw_dense {
    const uint16_t *texels;
    const int32_t *dims;
} vw_dense;

// Clamps a coordinate, returns the voxel below it and leaves the fraction.
VW_INLINE vw_ints vw_split_dense(vw_floats *at, int32_t length) {
    vw_floats inside = vw_clamp(*at, 0, (float)length - 1);
    vw_floats whole = vw_min(vw_floor(inside), vw_splat((float)length - 2));
    *at = inside - whole;
    return vw_to_ints(whole);
}

VW_INLINE vw_floats vw_dense_at(const vw_dense *dense, vw_vector at) {
    const int32_t *dims = dense->dims;
    vw_ints index = vw_split_dense(&at.z, dims[2]) * dims[1] + vw_split_dense(&at.y, dims[1]);
    index = index * dims[0] + vw_split_dense(&at.x, dims[0]);
    vw_floats rows[4];
    VW_UNROLL
    for (int i = 0; i < 4; i++)
        rows[i] = vw_row_at(&(vw_sampler){dense->texels}, index,
                            ((i & 1) + (i >> 1) * dims[1]) * dims[0], at.x);
    return vw_between_rows(rows, at);
}
