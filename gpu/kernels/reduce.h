// How a ray's samples become a pixel.
#pragma once

#include "gpu/kernels/cursor.h"
#include "gpu/kernels/light.h"

// For ambient occlusion, a volume's surface lies where only this much light gets through.
#define VW_SOLID 0.65F

// All that a ray keeps between passes.
typedef struct vw_tally {
    // Compositing: red, green, blue and transparency. Otherwise each channel's extreme or sum.
    vw_floats value[VW_MAX_SCENE_CHANNELS];
    vw_floats weight; // the samples in a mean, or the greatest contribution
    vw_floats depth;  // in samples
    vw_floats k;      // the next sample
} vw_tally;

VW_LANES_INLINE bool vw_composites(vw_reduction reduction) {
    return reduction == VW_COMPOSITE || reduction == VW_BANDED || reduction == VW_SURFACE;
}

VW_LANES_INLINE vw_reduction vw_reduction_of(const vw_scene *scene, vw_reduction reduction,
                                             int channel, bool simple) {
    bool overlay = !simple && channel == scene->colors;
    return overlay && !vw_composites(reduction) ? VW_MAXIMUM : reduction;
}

VW_LANES_INLINE void vw_start_tally(const vw_scene *scene, vw_reduction reduction, vw_tally *tally,
                                    bool simple) {
    VW_UNROLL
    for (int c = 0; c < VW_MAX_SCENE_CHANNELS; c++)
        tally->value[c] = vw_splat(
            vw_reduction_of(scene, reduction, c, simple) == VW_MINIMUM ? 2.0F * VW_TOP_TEXEL : 0);
    if (vw_composites(reduction))
        tally->value[3] = vw_splat(1);
    tally->weight = tally->depth = tally->k = vw_splat(0);
}

// A skipped cell of an extreme holds nothing that rounds to a better texel.
VW_LANES_INLINE vw_interest vw_interest_of(const vw_channel *channel, vw_reduction reduction,
                                           vw_floats extreme) {
    vw_interest interest = {vw_splat(channel->lowest), vw_splat(channel->highest),
                            reduction == VW_BANDED};
    if (reduction == VW_MAXIMUM)
        interest.lowest = vw_max(extreme + 0.25F, interest.lowest);
    if (reduction == VW_MINIMUM)
        interest.highest = vw_min(extreme - 0.25F, interest.highest);
    return interest;
}

VW_LANES_INLINE vw_floats vw_opacity_of(const vw_channel *channel, vw_floats texel) {
    return vw_gather(channel->opacities, vw_entry_of(channel, texel));
}

VW_LANES_INLINE vw_vector vw_color_of(const vw_channel *channel, vw_floats texel) {
    return vw_unpack_color(vw_gather_ints(channel->colors, vw_entry_of(channel, texel)));
}

// Takes a sample's share of the light that is left, and returns that weight.
VW_LANES_INLINE vw_floats vw_absorb(vw_floats opacity, vw_tally *tally) {
    vw_floats weight = vw_only(tally->value[3] > VW_LEAST_TRANSPARENCY, opacity * tally->value[3]);
    tally->value[3] -= weight;
    return weight;
}

// Adds what lies at sample k to the lanes that are on.
VW_LANES_INLINE void vw_add_lit(vw_tally *tally, vw_vector color, vw_floats weight, vw_light light,
                                vw_floats k, vw_mask on, bool picking) {
    vw_floats diffuse = vw_only(on, light.diffuse * weight);
    vw_floats gloss = vw_only(on, light.gloss * weight * 255.0F);
    tally->value[0] += color.x * diffuse + gloss;
    tally->value[1] += color.y * diffuse + gloss;
    tally->value[2] += color.z * diffuse + gloss;
    if (picking) {
        tally->depth = vw_select(weight > tally->weight, k, tally->depth);
        tally->weight = vw_max(weight, tally->weight);
    } else {
        tally->depth = vw_select(on & (tally->value[3] + weight > VW_SOLID), k, tally->depth);
    }
}

// Where the value crosses `lowest`, between sample k and the one before it.
VW_LANES_INLINE vw_floats vw_find_crossing(const vw_sampler *sampler, const vw_channel *channel,
                                           const vw_cursor *cursor, vw_floats k, vw_mask on,
                                           bool simple) {
    float stride = 0.5F;
    VW_NO_UNROLL
    for (int i = 0; i < 5; i++, stride *= 0.5F) {
        vw_spot spot = vw_spot_at(channel, cursor, k - stride, simple);
        spot.at = vw_within_page(spot.at, 0.99F, 0.99F);
        vw_floats texel = vw_sample(sampler, channel, cursor, spot, on, simple);
        k = vw_select(texel >= channel->lowest, k - stride, k);
    }
    return k;
}

VW_LANES_INLINE vw_light vw_even_light(float brightness) {
    vw_light light = {vw_splat(brightness), vw_splat(0)};
    return light;
}

// Where a ray starts inside something, that was cut open, and its gradient is not the cut's. So the
// first samples of every ray are lit evenly.
VW_LANES_INLINE vw_vector vw_flatten_cut(const vw_scene *scene, vw_vector gradient, vw_floats k) {
    vw_floats share = vw_clamp(k * scene->cut_fade[0] + scene->cut_fade[1], 0, 1);
    return vw_vector_of(gradient.x * share, gradient.y * share, gradient.z * share);
}

VW_LANES_INLINE vw_floats vw_windowed(const vw_channel *channel, vw_floats texel) {
    return vw_clamp(texel * channel->window_scale + channel->window_offset, 0, 1) * 255.0F;
}

VW_LANES_INLINE vw_vector vw_windowed_color(const vw_scene *scene, const vw_floats texels[3]) {
    return vw_vector_of(vw_windowed(&scene->channel[0], texels[0]),
                        vw_windowed(&scene->channel[1], texels[1]),
                        vw_windowed(&scene->channel[2], texels[2]));
}

// One sample of the volume or the overlay, which takes `count` channels from `first`. A colour
// volume is as opaque as its brightest channel.
VW_LANES_INLINE void vw_composite_sample(const vw_sampler *sampler, const vw_scene *scene,
                                         int first, int count, const vw_cursor *cursors,
                                         const vw_floats *texels, vw_tally *tally) {
    const vw_channel *channel = &scene->channel[first];
    vw_floats texel = count == 3 ? vw_max(vw_max(texels[0], texels[1]), texels[2]) : texels[first];
    vw_mask on = texel >= channel->lowest;
    if (!vw_any(on))
        return;
    vw_floats weight = vw_absorb(vw_only(on, vw_opacity_of(channel, texel)), tally);
    vw_vector color = count == 3 ? vw_windowed_color(scene, texels) : vw_color_of(channel, texel);
    on = weight > 0.0F;

    vw_floats k = tally->k;
    if (scene->reduction == VW_SURFACE && first == 0 && count == 1 && !channel->labels)
        k = vw_find_crossing(sampler, channel, &cursors[0], k, on, false);
    vw_light light = vw_even_light(1);
    if (scene->shading && (first == 0 || channel->labels) && vw_any(on)) { // a PET overlay glows
        vw_vector gradient = vw_zero_vector();
        VW_NO_UNROLL
        for (int c = first; c < first + count; c++)
            gradient =
                vw_along(gradient, vw_splat(1),
                         vw_gradient_at(sampler, &scene->channel[c], &cursors[c], k, texel, false));
        light = vw_light_of(channel, vw_flatten_cut(scene, gradient, k));
    }
    vw_add_lit(tally, color, weight, light, k, on, scene->picking);
}

// Adds a sample, or a hole, to one channel's projection.
VW_LANES_INLINE void vw_project(const vw_channel *channel, vw_reduction reduction, vw_floats texel,
                                vw_floats *value) {
    if (reduction == VW_MAXIMUM)
        *value = vw_max(texel, *value);
    else if (reduction == VW_MINIMUM)
        *value = vw_select(texel > 0.5F, vw_min(texel, *value), *value);
    else if (reduction == VW_MEAN)
        *value += texel;
    else
        *value += vw_only(texel > 0.5F, vw_max(texel - channel->lowest, vw_splat(0)));
}

// Whether no later sample can change the pixel.
VW_LANES_INLINE vw_mask vw_is_settled(const vw_scene *scene, vw_reduction reduction,
                                      const vw_tally *tally, bool simple) {
    if (vw_composites(reduction))
        return tally->value[3] <= VW_LEAST_TRANSPARENCY;
    if (simple && reduction == VW_MAXIMUM)
        return tally->value[0] >= scene->channel[0].enough;
    if (simple && reduction == VW_MINIMUM)
        return tally->value[0] <= scene->channel[0].enough;
    return vw_all_lanes(false);
}

VW_LANES_INLINE vw_vector vw_background(const vw_scene *scene) {
    return vw_vector_of(vw_splat(scene->background[0]), vw_splat(scene->background[1]),
                        vw_splat(scene->background[2]));
}

// The colour of a finished projection. `found` is where it met any value.
VW_LANES_INLINE vw_vector vw_projected_color(const vw_scene *scene, vw_reduction reduction,
                                             const vw_tally *tally, vw_mask *found, bool simple) {
    vw_floats texels[3];
    vw_floats scale =
        reduction == VW_MEAN ? vw_inverse(vw_max(tally->weight, vw_splat(1))) : vw_splat(1);
    VW_UNROLL
    for (int c = 0; c < 3; c++)
        texels[c] = tally->value[c] * scale;
    // Cells are skipped by their whole texels, so a fraction would depend on the order of samples.
    if (reduction == VW_MAXIMUM || reduction == VW_MINIMUM)
        texels[0] = vw_floor(texels[0] + 0.5F);
    vw_vector color = vw_color_of(&scene->channel[0], texels[0]);
    vw_floats any = texels[0];
    if (!simple && scene->colors == 3 && reduction != VW_INTEGRAL) {
        color = vw_windowed_color(scene, texels);
        any = vw_max(vw_max(texels[0], texels[1]), texels[2]);
    }
    *found = reduction == VW_MINIMUM ? any < 1.5F * VW_TOP_TEXEL : any > 0.5F;
    color = vw_select_vector(*found, color, vw_background(scene));

    if (!simple && scene->channels > scene->colors) {
        const vw_channel *overlay = &scene->channel[scene->colors];
        vw_floats texel = scene->colors == 3 ? tally->value[3] : tally->value[1];
        color = vw_along(color, vw_only(texel >= overlay->lowest, vw_opacity_of(overlay, texel)),
                         vw_minus(vw_color_of(overlay, texel), color));
    }
    return color;
}

VW_LANES_INLINE void vw_finish(const vw_scene *scene, vw_reduction reduction, const vw_ray *ray,
                               const vw_tally *tally, vw_ints pixel, vw_mask on, bool simple) {
    vw_mask found;
    vw_vector color;
    if (vw_composites(reduction)) {
        color = vw_along(vw_vector_of(tally->value[0], tally->value[1], tally->value[2]),
                         tally->value[3], vw_background(scene));
        found = tally->value[3] < (!simple && scene->picking ? 0.95F : VW_SOLID);
    } else {
        color = vw_projected_color(scene, reduction, tally, &found, simple);
    }
    vw_put_pixel(scene, pixel, color, on);
    if (scene->depths)
        vw_scatter(scene->depths, pixel,
                   vw_select(found, ray->first + tally->depth, vw_splat(VW_NO_DEPTH)), on);
}
