// Reads the atlas on CUDA: one 3D texture, filtered by the hardware.
//
// Positions are in voxels from a page's first, between -1 and one short of the slot's end.
#pragma once

#include "gpu/kernels/lanes.h"
#include "gpu/kernels/pages.h"

// Slots fill rows, then layers. Both counts are powers of two.
typedef struct vw_sampler {
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    int row_bits, layer_bits;
} vw_sampler;

// Adding this rounds a position to the 1/256 of a texel that the hardware resolves. The slot's
// corner then adds exactly, so a sample does not depend on which slot holds its page.
#define VW_TEXTURE_ROUNDER 49152.0F

// The centre of a page's first voxel in the texture, less the rounder.
typedef vw_vector vw_place;

VW_LANES_INLINE int3 vw_slot_corner(const vw_sampler *sampler, int32_t slot) {
    return make_int3((slot & ((1 << sampler->row_bits) - 1)) * VW_SLOT_X,
                     ((slot & ((1 << sampler->layer_bits) - 1)) >> sampler->row_bits) * VW_SLOT_Y,
                     (slot >> sampler->layer_bits) * VW_SLOT_Z);
}

VW_LANES_INLINE vw_place vw_first_place(void) {
    return vw_zero_vector();
}

VW_LANES_INLINE void vw_move_place(const vw_sampler *sampler, vw_place *place, vw_ints slot,
                                   vw_mask on) {
    int3 corner = vw_slot_corner(sampler, slot);
    const float shift = VW_APRON + 0.5F - VW_TEXTURE_ROUNDER;
    if (on)
        *place = vw_vector_of(corner.x + shift, corner.y + shift, corner.z + shift);
}

VW_LANES_INLINE vw_vector vw_in_texture(vw_place place, vw_vector at) {
    return vw_vector_of(__fadd_rn(at.x, VW_TEXTURE_ROUNDER) + place.x,
                        __fadd_rn(at.y, VW_TEXTURE_ROUNDER) + place.y,
                        __fadd_rn(at.z, VW_TEXTURE_ROUNDER) + place.z);
}

// The texture's axes are the volume's x, z and y. The texture unit is slowest across its third, and
// neighbouring lanes mostly differ in z.
#define VW_TURNED(x, y, z) x, z, y

// From 0 to 1.
VW_LANES_INLINE float vw_fetch(const vw_sampler *sampler, float x, float y, float z) {
    return tex3D<float>(sampler->texture, VW_TURNED(x, y, z));
}

VW_LANES_INLINE vw_floats vw_filtered(const vw_sampler *sampler, vw_place place, vw_vector at,
                                      vw_mask on) {
    vw_vector p = vw_in_texture(place, at);
    return (on ? vw_fetch(sampler, p.x, p.y, p.z) : 0.0F) * (float)VW_TOP_TEXEL;
}

// At origin + k * step. The origin is rounded already, so adding the rounder to it loses nothing.
VW_LANES_INLINE vw_floats vw_filtered_along(const vw_sampler *sampler, vw_place place,
                                            vw_vector origin, vw_floats k, vw_vector step,
                                            vw_mask on) {
    float x = fmaf(k, step.x, origin.x + VW_TEXTURE_ROUNDER) + place.x;
    float y = fmaf(k, step.y, origin.y + VW_TEXTURE_ROUNDER) + place.y;
    float z = fmaf(k, step.z, origin.z + VW_TEXTURE_ROUNDER) + place.z;
    return (on ? vw_fetch(sampler, x, y, z) : 0.0F) * (float)VW_TOP_TEXEL;
}

// `at` is whole.
VW_LANES_INLINE vw_floats vw_texel_at(const vw_sampler *sampler, vw_place place, vw_vector at,
                                      vw_mask on) {
    return rintf(vw_filtered(sampler, place, at, on));
}

// Central differences, not halved. `at` lies inside the page.
VW_LANES_INLINE vw_vector vw_gradient(const vw_sampler *sampler, vw_place place, vw_vector at) {
    vw_vector p = vw_in_texture(place, at);
    float x = vw_fetch(sampler, p.x + 1, p.y, p.z) - vw_fetch(sampler, p.x - 1, p.y, p.z);
    float y = vw_fetch(sampler, p.x, p.y + 1, p.z) - vw_fetch(sampler, p.x, p.y - 1, p.z);
    float z = vw_fetch(sampler, p.x, p.y, p.z + 1) - vw_fetch(sampler, p.x, p.y, p.z - 1);
    return vw_vector_of(x * (float)VW_TOP_TEXEL, y * (float)VW_TOP_TEXEL, z * (float)VW_TOP_TEXEL);
}
