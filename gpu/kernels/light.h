// Shading: a key light above the viewer's left shoulder, and a fill light at the eye.
#pragma once

#include "gpu/kernels/lanes.h"
#include "gpu/kernels/scene.h"

// A ray ends once less light than this gets through.
#define VW_LEAST_TRANSPARENCY 0.01F

typedef struct vw_light {
    vw_floats diffuse; // multiplies the colour
    vw_floats gloss;   // is added to it
} vw_light;

// Both sides of a surface are lit. Where the gradient is mere noise, the light is even.
VW_LANES_INLINE vw_light vw_light_of(const vw_channel *channel, vw_vector gradient) {
    const float key[3] = {-0.38F, 0.46F, 0.802F}, halfway[3] = {-0.2F, 0.242F, 0.949F};
    vw_vector normal =
        vw_vector_of(vw_dot(gradient, channel->to_eye[0]), vw_dot(gradient, channel->to_eye[1]),
                     vw_dot(gradient, channel->to_eye[2]));
    vw_floats scale =
        vw_inverse_sqrt(normal.x * normal.x + normal.y * normal.y + normal.z * normal.z + 1.0F);
    // The floor keeps its 32nd power from being subnormal, which is slow.
    vw_floats gloss = vw_max(vw_abs(vw_dot(normal, halfway) * scale), vw_splat(0.4F));
    VW_UNROLL
    for (int i = 0; i < 5; i++)
        gloss *= gloss;
    vw_floats lit = (0.52F * vw_abs(vw_dot(normal, key)) + 0.33F * vw_abs(normal.z)) * scale;
    vw_light light = {0.15F + lit + 0.6F * scale * scale, 0.2F * gloss};
    return light;
}

VW_LANES_INLINE vw_vector vw_unpack_color(vw_ints color) {
    return vw_vector_of(vw_to_floats(color & 255), vw_to_floats(color >> 8 & 255),
                        vw_to_floats(color >> 16 & 255));
}

// `color` runs from 0 to 255.
VW_LANES_INLINE void vw_put_pixel(const vw_scene *scene, vw_ints pixel, vw_vector color,
                                  vw_mask on) {
    vw_scatter_bytes(scene->pixels, pixel * 3, vw_to_ints(vw_clamp(color.x + 0.5F, 0, 255)), on);
    vw_scatter_bytes(scene->pixels + 1, pixel * 3, vw_to_ints(vw_clamp(color.y + 0.5F, 0, 255)),
                     on);
    vw_scatter_bytes(scene->pixels + 2, pixel * 3, vw_to_ints(vw_clamp(color.z + 0.5F, 0, 255)),
                     on);
}
