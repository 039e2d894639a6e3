// The size and voxel type of a volume, and how it is cut into bricks.
//
// A layer is one channel of one time point. Bricks are numbered x fastest, then y, z and layer.
#pragma once

#include "protocol/portable.h"

typedef enum vw_type {
    VW_U8,
    VW_I8,
    VW_U16,
    VW_I16,
    VW_U32,
    VW_I32,
    VW_F32,
    VW_F64, // bricks hold the nearest VW_F32; two more layers per channel hold the rest
    VW_TYPE_COUNT,
} vw_type;

enum {
    VW_BRICK_X = 32,
    VW_BRICK_Y = 32,
    VW_BRICK_Z = 16,
    VW_BRICK_VOXELS = VW_BRICK_X * VW_BRICK_Y * VW_BRICK_Z,
    VW_MAX_LEVEL = 2, // level 1 is half resolution along every axis, level 2 a quarter
    VW_MAX_DIM = 1 << 20,
    VW_MAX_CHANNELS = 16,
    VW_MAX_TIMES = 1 << 16,
    VW_MAX_BRICKS = 1 << 24,
};

typedef struct vw_shape {
    uint32_t dims[3];
    uint32_t channels; // 1, or 3 for red, green and blue
    uint32_t times;
    vw_type type;
    bool labels; // values name things: never interpolated, never approximate
} vw_shape;

typedef struct vw_box {
    uint32_t origin[3];
    uint32_t size[3];
} vw_box;

VW_INLINE uint32_t vw_type_bytes(vw_type type) {
    return type == VW_F64 ? 8 : type >= VW_U32 ? 4 : type >= VW_U16 ? 2 : 1;
}

// The type of the values that a decoded brick holds.
VW_INLINE vw_type vw_brick_type(vw_type type) {
    return type == VW_F64 ? VW_F32 : type;
}

VW_INLINE uint32_t vw_brick_side(int axis) {
    return axis == 0 ? VW_BRICK_X : axis == 1 ? VW_BRICK_Y : VW_BRICK_Z;
}

// A length at a lower resolution. Voxel i of level l lies on voxel i << l of the full volume.
VW_INLINE uint32_t vw_at_level(uint32_t length, int level) {
    return (length + (1U << level) - 1) >> level;
}

VW_INLINE uint32_t vw_bricks_along(const vw_shape *shape, int axis) {
    return VW_CEIL_DIV(shape->dims[axis], vw_brick_side(axis));
}

VW_INLINE uint32_t vw_bricks_per_slab(const vw_shape *shape) {
    return vw_bricks_along(shape, 0) * vw_bricks_along(shape, 1);
}

VW_INLINE uint32_t vw_bricks_per_layer(const vw_shape *shape) {
    return vw_bricks_per_slab(shape) * vw_bricks_along(shape, 2);
}

VW_INLINE uint32_t vw_layers_per_channel(const vw_shape *shape) {
    return shape->type == VW_F64 ? 3 : 1;
}

VW_INLINE uint32_t vw_layer(const vw_shape *shape, uint32_t time, uint32_t channel) {
    return (time * shape->channels + channel) * vw_layers_per_channel(shape);
}

VW_INLINE uint32_t vw_brick_count(const vw_shape *shape) {
    return vw_bricks_per_layer(shape) * vw_layer(shape, shape->times, 0);
}

VW_INLINE uint32_t vw_brick_at(const vw_shape *shape, uint32_t layer, uint32_t x, uint32_t y,
                               uint32_t z) {
    return layer * vw_bricks_per_layer(shape) + z * vw_bricks_per_slab(shape) +
           y * vw_bricks_along(shape, 0) + x;
}

// The voxels of a brick. Bricks at the far faces are smaller.
VW_INLINE vw_box vw_brick_box(const vw_shape *shape, uint32_t brick) {
    vw_box box;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t along = vw_bricks_along(shape, axis);
        box.origin[axis] = brick % along * vw_brick_side(axis);
        box.size[axis] = VW_MIN(vw_brick_side(axis), shape->dims[axis] - box.origin[axis]);
        brick /= along;
    }
    return box;
}

#ifdef __cplusplus
extern "C" {
#endif

// "uint8", "int16", "float32" and so on.
const char *vw_type_name(vw_type type);

// Says which limit the shape is past, or returns NULL. The functions above need a sound shape.
const char *vw_shape_problem(const vw_shape *shape);

// Element `index` of an array of `type`.
double vw_value_at(const void *values, vw_type type, size_t index);

#ifdef __cplusplus
}
#endif
