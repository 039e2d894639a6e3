#include "protocol/shape.h"

const char *vw_type_name(vw_type type) {
    static const char *const names[VW_TYPE_COUNT] = {"uint8",  "int8",  "uint16",  "int16",
                                                     "uint32", "int32", "float32", "float64"};
    return names[type];
}

const char *vw_shape_problem(const vw_shape *shape) {
    if ((uint32_t)shape->type >= VW_TYPE_COUNT)
        return "the voxel type is unknown";
    if (shape->channels < 1 || shape->channels > VW_MAX_CHANNELS)
        return "a volume has 1 to 16 channels";
    if (shape->times < 1 || shape->times > VW_MAX_TIMES)
        return "a volume has 1 to 65,536 time points";
    uint64_t bricks = vw_layer(shape, shape->times, 0);
    for (int axis = 0; axis < 3; axis++) {
        if (shape->dims[axis] < 1 || shape->dims[axis] > VW_MAX_DIM)
            return "a volume has 1 to 1,048,576 voxels along each axis";
        bricks *= vw_bricks_along(shape, axis);
        if (bricks > VW_MAX_BRICKS)
            return "a volume has at most 16,777,216 bricks of 32x32x16 voxels";
    }
    return NULL;
}

double vw_value_at(const void *values, vw_type type, size_t index) {
    switch (type) {
    case VW_U8:
        return ((const uint8_t *)values)[index];
    case VW_I8:
        return ((const int8_t *)values)[index];
    case VW_U16:
        return ((const uint16_t *)values)[index];
    case VW_I16:
        return ((const int16_t *)values)[index];
    case VW_U32:
        return ((const uint32_t *)values)[index];
    case VW_I32:
        return ((const int32_t *)values)[index];
    case VW_F32:
        return ((const float *)values)[index];
    default:
        return ((const double *)values)[index];
    }
}
