// How decoded voxels lie on a device for ray casting.
//
// A field is one channel of one time point. Each of its bricks can become a page in a slot of the
// atlas, which all fields share. A page holds the brick as 16-bit texels. Sealing it adds an apron
// of its neighbours' texels, so that a sample and its gradient anywhere between the brick's first
// voxel and the next brick's first voxel need no other page.
#pragma once

#include "protocol/shape.h"

#include <math.h>

enum {
    VW_APRON = 1, // below the brick; there is one more above it
    VW_SLOT_X = VW_BRICK_X + 3,
    VW_SLOT_Y = VW_BRICK_Y + 3,
    VW_SLOT_Z = VW_BRICK_Z + 3,
    VW_SLOT_TEXELS = VW_SLOT_X * VW_SLOT_Y * VW_SLOT_Z,

    // Rays skip whole pages, and inside a page whole cells.
    VW_CELL = 8,
    VW_CELLS_X = VW_BRICK_X / VW_CELL,
    VW_CELLS_Y = VW_BRICK_Y / VW_CELL,
    VW_CELLS_Z = VW_BRICK_Z / VW_CELL,
    VW_PAGE_CELLS = VW_CELLS_X * VW_CELLS_Y * VW_CELLS_Z,

    VW_HOLE = 0, // the texel of NaN, infinity and padding; values take 1 to VW_TOP_TEXEL
    VW_TOP_TEXEL = 65535,

    // A page's entry in `slots` is 0 or these flags with its slot.
    VW_DECODED = 1 << 29,
    VW_SEALED = 1 << 30,
    VW_SLOT_MASK = VW_DECODED - 1,
};

// Pages are numbered as a layer's bricks are. The arrays lie in device memory.
typedef struct vw_field {
    int32_t dims[3];
    int32_t pages[3];
    int32_t *slots;
    // Of all texels that a sample inside can touch. A page's range starts as a bound from the
    // file's index and a cell's as everything. Sealing makes both exact, and they outlive eviction.
    int32_t *page_ranges;
    int32_t *cell_ranges; // at [page * VW_PAGE_CELLS + cell]
} vw_field;

// Zeroed memory reads as the range of everything.
VW_INLINE int32_t vw_texel_range(uint32_t lowest, uint32_t highest) {
    return (int32_t)(lowest | (VW_TOP_TEXEL - highest) << 16);
}

// Stored values of one slice to texels.
typedef struct vw_ramp {
    double scale, offset;
} vw_ramp;

typedef struct vw_conversion {
    vw_type type;
    bool labels;
    double padding[2];    // stored values from the first to the last become holes
    const vw_ramp *ramps; // one for each slice
    const uint16_t *lut;  // or NULL; replaces the ramps, for the stored values from lut_first
    double lut_first;
    uint32_t lut_count;
} vw_conversion;

// A decoded brick on its way into the atlas.
typedef struct vw_arrival {
    uint32_t page;
    uint32_t slot;
} vw_arrival;

// Of a brick's type.
VW_INLINE double vw_stored_at(const void *voxels, vw_type type, size_t index) {
    return type == VW_U8    ? ((const uint8_t *)voxels)[index]
           : type == VW_I8  ? ((const int8_t *)voxels)[index]
           : type == VW_U16 ? ((const uint16_t *)voxels)[index]
           : type == VW_I16 ? ((const int16_t *)voxels)[index]
           : type == VW_U32 ? (double)((const uint32_t *)voxels)[index]
           : type == VW_I32 ? (double)((const int32_t *)voxels)[index]
                            : (double)((const float *)voxels)[index];
}

VW_INLINE bool vw_is_hole(const vw_conversion *conversion, double stored) {
    bool finite = fabs(stored) < INFINITY;
    bool padding = (stored >= conversion->padding[0]) & (stored <= conversion->padding[1]);
    return padding || !finite;
}

VW_INLINE int32_t vw_ramp_texel(vw_ramp ramp, double stored) {
    double texel = stored * ramp.scale + ramp.offset + 0.5;
    texel = texel > 1 ? texel : 1;
    return (int32_t)(texel < (double)VW_TOP_TEXEL ? texel : (double)VW_TOP_TEXEL);
}

// Label n has texel n + 1. Labels that do not fit share the texels of others, never that of 0.
VW_INLINE int32_t vw_label_texel(double stored) {
    uint32_t label = (uint32_t)(int64_t)VW_CLAMP(stored, -4e9, 5e9);
    return label == 0 ? 1 : (int32_t)(2 + (label - 1) % (VW_TOP_TEXEL - 1));
}

VW_INLINE int32_t vw_texel(const vw_conversion *conversion, vw_ramp ramp, double stored) {
    if (vw_is_hole(conversion, stored))
        return VW_HOLE;
    if (conversion->labels)
        return vw_label_texel(stored);
    if (conversion->lut)
        return conversion->lut[(uint32_t)VW_CLAMP(stored - conversion->lut_first, 0,
                                                  conversion->lut_count - 1.0)];
    return vw_ramp_texel(ramp, stored);
}

VW_INLINE void vw_page_origin(const vw_field *field, uint32_t page, int32_t origin[3]) {
    origin[0] = (int32_t)page % field->pages[0] * VW_BRICK_X;
    origin[1] = (int32_t)page / field->pages[0] % field->pages[1] * VW_BRICK_Y;
    origin[2] = (int32_t)page / field->pages[0] / field->pages[1] * VW_BRICK_Z;
}

// Finds the voxel that texel `at` of the slot for the page at `origin` repeats. Returns the slot
// that holds its brick, and makes `at` its place there. Past the volume's faces the last repeats.
VW_INLINE int32_t vw_apron_source(const vw_field *field, const int32_t origin[3], int32_t at[3]) {
    uint32_t page = 0;
    VW_UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        int32_t unclamped = origin[axis] + at[axis] - VW_APRON;
        uint32_t voxel = (uint32_t)VW_CLAMP(unclamped, 0, field->dims[axis] - 1);
        page = page * (uint32_t)field->pages[axis] + voxel / vw_brick_side(axis);
        at[axis] = (int32_t)(voxel % vw_brick_side(axis)) + VW_APRON;
    }
    return field->slots[page] & VW_SLOT_MASK;
}
