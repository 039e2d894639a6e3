// The rays of gpu/plain.h. The back end's vw_dense and vw_dense_at come before this header.
#pragma once

#include "gpu/kernels/reduce.h"

VW_LANES_INLINE vw_floats vw_dense_difference(const vw_dense *dense, vw_vector at, float x, float y,
                                              float z) {
    vw_vector offset = vw_vector_of(vw_splat(x), vw_splat(y), vw_splat(z));
    return vw_dense_at(dense, vw_along(at, vw_splat(1), offset)) -
           vw_dense_at(dense, vw_minus(at, offset));
}

VW_LANES_INLINE void vw_composite_plainly(const vw_dense *dense, const vw_scene *scene,
                                          vw_vector at, vw_mask on, vw_tally *tally) {
    const vw_channel *channel = &scene->channel[0];
    vw_floats texel = vw_dense_at(dense, at);
    on &= texel >= channel->lowest;
    if (!vw_any(on))
        return;
    vw_floats weight = vw_absorb(vw_only(on, vw_opacity_of(channel, texel)), tally);
    vw_vector gradient = vw_vector_of(vw_dense_difference(dense, at, 1, 0, 0),
                                      vw_dense_difference(dense, at, 0, 1, 0),
                                      vw_dense_difference(dense, at, 0, 0, 1));
    vw_light light = vw_light_of(channel, vw_flatten_cut(scene, gradient, tally->k));
    vw_add_lit(tally, vw_color_of(channel, texel), weight, light, vw_splat(0), on, false);
}

// `reduction` is a constant: VW_COMPOSITE or VW_MAXIMUM.
VW_LANES_INLINE void vw_cast_plainly(const vw_dense *dense, const vw_scene *scene,
                                     vw_reduction reduction, vw_ints x, vw_ints y) {
    const vw_channel *channel = &scene->channel[0];
    vw_mask inside = (x < scene->width) & (y < scene->height);
    vw_ray ray = vw_ray_of(scene, x, y);
    vw_line line = vw_sampled_line(scene, channel, &ray);
    vw_tally tally;
    vw_start_tally(scene, reduction, &tally, true);
    for (vw_mask on = inside; vw_any(on &= tally.k < ray.count); tally.k += 1.0F) {
        vw_vector at = vw_along(line.origin, tally.k, line.step);
        if (reduction == VW_COMPOSITE) {
            vw_composite_plainly(dense, scene, at, on, &tally);
            on &= tally.value[3] > VW_LEAST_TRANSPARENCY;
        } else {
            tally.value[0] = vw_max(vw_only(on, vw_dense_at(dense, at)), tally.value[0]);
        }
    }
    vw_finish(scene, reduction, &ray, &tally, y * scene->width + x, inside, true);
}
