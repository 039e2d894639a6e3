// What the back ends of gpu/sphere.h work from. They implement vw_sphere_backend.
//
// A sphere is one image of RGBA texels. It holds the frame and ever smaller copies of it, each with
// a border that continues it across the seam and the poles, so that filters need no special cases.
#pragma once

#include "gpu/sphere.h"

enum { VW_SPHERE_BORDER = 2, VW_SPHERE_LEVELS = 13 };

typedef struct vw_level {
    int32_t left, top; // of its first texel inside the border
    int32_t width, height;
} vw_level;

typedef struct vw_levels {
    int32_t count;
    int32_t width, height; // of the whole image
    vw_level at[VW_SPHERE_LEVELS];
} vw_levels;

typedef struct vw_lens {
    // The ray of pixel (x, y) is corner + x * across + y * down. It is 1 long in the middle.
    float corner[3], across[3], down[3];
    float middle_level; // whose texels are as large as the middle pixel; far below 0 if aliased
    int32_t width, height;
    vw_sphere_filter filter;
    uint8_t *pixels;
} vw_lens;

typedef struct vw_frame_colours {
    vw_frame frame;
    float to_rgb[3][4]; // from the three parts and 1, to 0..255
} vw_frame_colours;

typedef struct vw_sphere_backend {
    vw_status (*open)(vw_device *device, const vw_levels *levels, vw_sphere **sphere);
    void (*close)(vw_sphere *sphere);
    vw_status (*load)(vw_queue *queue, vw_sphere *sphere, const vw_frame_colours *colours);
    vw_status (*cut)(vw_queue *queue, const vw_sphere *sphere, const vw_lens *lenses,
                     uint32_t count);
} vw_sphere_backend;

// Each back end's sphere starts with this.
struct vw_sphere {
    const vw_sphere_backend *backend;
    vw_levels levels;
};

// Moves a texel of the border to the one inside that it repeats.
VW_INLINE void vw_wrap_texel(const vw_level *level, int32_t *x, int32_t *y) {
    int32_t mirrored = *y < 0 ? -1 - *y : *y >= level->height ? 2 * level->height - 1 - *y : *y;
    int32_t turned = *x + (mirrored != *y ? level->width / 2 : 0);
    *x = (turned + VW_SPHERE_BORDER * level->width) % level->width;
    *y = VW_CLAMP(mirrored, 0, level->height - 1);
}

// Where a luma sample lies among the chroma samples of its row or column.
VW_INLINE float vw_chroma_place(const vw_frame *frame, int axis, int32_t place) {
    float offset = axis == 0 && frame->chroma_is_left ? 0 : 0.5F;
    return ((float)place + offset) / (float)(1 << frame->chroma_shift[axis]) - offset;
}

VW_INLINE int32_t vw_chroma_samples(const vw_frame *frame, int axis) {
    return (int32_t)vw_at_level(axis ? frame->height : frame->width, frame->chroma_shift[axis]);
}

#ifdef __cplusplus
extern "C" {
#endif

const vw_sphere_backend *vw_cpu_sphere_backend(void);
const vw_sphere_backend *vw_cuda_sphere_backend(void);

#ifdef __cplusplus
}
#endif
