// Ambient occlusion from the finished picture's depths, which needs no page beyond those drawn.
#pragma once

#include "gpu/kernels/light.h"
#include "gpu/kernels/ray.h"

enum { VW_OCCLUSION_PAIRS = 24 };

// How far the pixel at an offset rises in front of `depth`, in pixels. The edge repeats.
VW_LANES_INLINE vw_floats vw_rise(const vw_scene *scene, vw_floats x, vw_floats y,
                                  vw_floats depth) {
    vw_ints pixel = vw_to_ints(vw_clamp(y + 0.5F, 0, (float)scene->height - 1)) * scene->width +
                    vw_to_ints(vw_clamp(x + 0.5F, 0, (float)scene->width - 1));
    return vw_max(depth - vw_gather(scene->depths, pixel), vw_splat(-1e9F)) *
           (1 / scene->pixel_steps);
}

// Each pair of opposite points on a spiral measures a crease, so a plane stays open at any slope.
VW_LANES_INLINE vw_floats vw_openness(const vw_scene *scene, vw_ints x, vw_ints y, vw_mask on) {
    vw_floats depth =
        vw_gather(scene->depths, vw_select_int(on, y * scene->width + x, vw_splat_int(0)));
    on &= depth < VW_NO_DEPTH;
    if (!vw_any(on))
        return vw_splat(1);
    vw_floats across = vw_to_floats(x), down = vw_to_floats(y), phase = vw_dither(x, y);
    vw_floats shade = vw_splat(0);
    float cosine = 1, sine = 0;
    VW_NO_UNROLL
    for (int i = 0; i < VW_OCCLUSION_PAIRS; i++) {
        vw_floats radius =
            1.0F + (phase + (float)i) * (scene->occlusion_radius / VW_OCCLUSION_PAIRS);
        vw_floats crease = vw_splat(0);
        VW_UNROLL
        for (int side = -1; side <= 1; side += 2) {
            vw_floats rise = vw_rise(scene, across + radius * (cosine * (float)side),
                                     down + radius * (sine * (float)side), depth);
            vw_floats far = vw_max(rise, vw_splat(0)) * (0.2F / scene->occlusion_radius);
            crease += rise * vw_inverse_sqrt(rise * rise + radius * radius) *
                      vw_inverse(1.0F + far * far);
        }
        shade += vw_max(crease - 0.05F, vw_splat(0));
        float turned = cosine * -0.737369F - sine * 0.67549F; // by the golden angle
        sine = cosine * 0.67549F - sine * 0.737369F;
        cosine = turned;
    }
    return vw_select(on, vw_inverse(1.0F + shade * (1.9F / VW_OCCLUSION_PAIRS)), vw_splat(1));
}

VW_LANES_INLINE void vw_occlude(const vw_scene *scene, vw_ints x, vw_ints y) {
    vw_mask on = (x < scene->width) & (y < scene->height);
    vw_floats openness = vw_openness(scene, x, y, on);
    vw_ints index = (y * scene->width + x) * 3;
    VW_UNROLL
    for (int part = 0; part < 3; part++) {
        vw_floats lit = vw_to_floats(vw_gather_bytes(scene->pixels + part, index, on)) * openness;
        vw_scatter_bytes(scene->pixels + part, index, vw_to_ints(lit + 0.5F), on);
    }
}
