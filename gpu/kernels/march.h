// The fast way through a simple scene: page by page, cell by cell, and several samples at once.
//
// The loops are nested, rather than one loop that does whatever each ray needs next. So
// neighbouring rays meet again at the end of each cell and page, and keep doing the same thing at
// the same place.
#pragma once

#include "gpu/kernels/reduce.h"

enum { VW_GROUP = 4 }; // samples that are fetched together

// Samples share one gradient, at their centre of weight, until they are this much of the pixel.
// The end of a group takes less, since there most of the neighbouring rays are due as well.
#define VW_FAINT 0.01F
#define VW_FAINT_GROUP 0.006F

enum { VW_SEED_STRIDE = 24 }; // in samples

// Samples that wait for their light. The sums are weighted.
typedef struct vw_unlit {
    vw_floats weight, k_sum, texel_sum;
} vw_unlit;

// Those from `end` on are holes.
VW_LANES_INLINE void vw_fetch_group(const vw_sampler *sampler, const vw_channel *channel,
                                    const vw_cursor *cursor, vw_floats k, vw_floats end,
                                    vw_floats texels[VW_GROUP]) {
    vw_floats whole_end = vw_select(cursor->holes, k, end);
    VW_UNROLL
    for (int i = 0; i < VW_GROUP; i++)
        texels[i] = vw_filtered_along(sampler, cursor->place, cursor->origin, k + (float)i,
                                      cursor->line.step, k + (float)i < whole_end);
    if (!vw_any(cursor->holes))
        return;
    VW_NO_UNROLL
    for (int i = 0; i < VW_GROUP; i++) {
        vw_floats texel = vw_filtered_beside_holes(
            sampler, cursor->place, vw_spot_at(channel, cursor, k + (float)i, true).at,
            cursor->holes & (k + (float)i < end));
        VW_UNROLL
        for (int j = 0; j < VW_GROUP; j++) // a variable index would take `texels` out of registers
            texels[j] += i == j ? texel : vw_splat(0);
    }
}

// Moves the lanes that are due from `unlit` into the tally.
VW_LANES_INLINE void vw_light_samples(const vw_sampler *sampler, const vw_scene *scene,
                                      vw_reduction reduction, const vw_cursor *cursor, vw_mask due,
                                      vw_unlit *unlit, vw_tally *tally) {
    if (!vw_any(due))
        return;
    const vw_channel *channel = &scene->channel[0];
    vw_floats scale = vw_inverse(vw_select(due, unlit->weight, vw_splat(1)));
    // On a sample, since noise has weaker gradients at some places between voxels than at others.
    vw_floats k = vw_floor(unlit->k_sum * scale + 0.5F);
    if (reduction == VW_SURFACE)
        k = vw_find_crossing(sampler, channel, cursor, k, due, true);
    vw_light light = vw_even_light(1);
    if (scene->shading) {
        vw_vector gradient = vw_gradient_at(sampler, channel, cursor, k, k, true);
        light = vw_light_of(channel, vw_flatten_cut(scene, gradient, k));
    }
    vw_add_lit(tally, vw_color_of(channel, unlit->texel_sum * scale), unlit->weight, light, k, due,
               false);
    unlit->weight = vw_only(vw_not(due), unlit->weight);
    unlit->k_sum = vw_only(vw_not(due), unlit->k_sum);
    unlit->texel_sum = vw_only(vw_not(due), unlit->texel_sum);
}

// `last` is where the run ends with this group.
VW_LANES_INLINE void vw_composite_group(const vw_sampler *sampler, const vw_scene *scene,
                                        vw_reduction reduction, const vw_cursor *cursor,
                                        const vw_floats texels[VW_GROUP], vw_mask last,
                                        vw_unlit *unlit, vw_tally *tally) {
    const vw_channel *channel = &scene->channel[0];
    vw_floats highest = texels[0];
    VW_UNROLL
    for (int i = 1; i < VW_GROUP; i++)
        highest = vw_max(texels[i], highest);
    if (vw_any(highest >= channel->lowest)) {
        vw_floats opacities[VW_GROUP];
        VW_UNROLL
        for (int i = 0; i < VW_GROUP; i++)
            opacities[i] = vw_only(texels[i] >= channel->lowest, vw_opacity_of(channel, texels[i]));
        VW_UNROLL
        for (int i = 0; i < VW_GROUP; i++) {
            vw_floats weight = vw_absorb(opacities[i], tally);
            unlit->weight += weight;
            unlit->k_sum += weight * (tally->k + (float)i);
            unlit->texel_sum += weight * texels[i];
            if (reduction != VW_SURFACE && i + 1 < VW_GROUP)
                vw_light_samples(sampler, scene, reduction, cursor, unlit->weight > VW_FAINT, unlit,
                                 tally);
        }
    }
    last |= vw_is_settled(scene, reduction, tally, true);
    vw_light_samples(sampler, scene, reduction, cursor,
                     unlit->weight > vw_select(last, vw_splat(1e-20F), vw_splat(VW_FAINT_GROUP)),
                     unlit, tally);
}

// Samples whole groups up to `until`, but nothing from `limit` on.
VW_LANES_INLINE void vw_march_run(const vw_sampler *sampler, const vw_scene *scene,
                                  vw_reduction reduction, const vw_cursor *cursor, vw_floats until,
                                  vw_floats limit, vw_mask on, vw_tally *tally) {
    const vw_channel *channel = &scene->channel[0];
    vw_unlit unlit = {vw_splat(0), vw_splat(0), vw_splat(0)};
    while (vw_any(on)) {
        vw_floats end = vw_select(on, vw_min(tally->k + (float)VW_GROUP, limit), tally->k);
        vw_floats texels[VW_GROUP];
        vw_fetch_group(sampler, channel, cursor, tally->k, end, texels);
        if (vw_composites(reduction)) {
            vw_composite_group(sampler, scene, reduction, cursor, texels, end >= until, &unlit,
                               tally);
        } else {
            VW_UNROLL
            for (int i = 0; i < VW_GROUP; i++) {
                vw_project(channel, reduction, texels[i], &tally->value[0]);
                if (reduction == VW_MEAN)
                    tally->weight += vw_only(texels[i] > 0.5F, vw_splat(1));
            }
        }
        tally->k = end;
        on &= (end < until) & vw_not(vw_is_settled(scene, reduction, tally, true));
    }
}

// Takes the rays where a page shows to `end`, where they leave it. Returns those that wait for it,
// which stay where they came in.
VW_LANES_INLINE vw_mask vw_march_page(const vw_sampler *sampler, const vw_scene *scene,
                                      vw_reduction reduction, vw_sight sight, vw_floats end,
                                      vw_cursor *cursor, vw_tally *tally) {
    const vw_channel *channel = &scene->channel[0];
    vw_mask on = sight.shown, has_holes = sight.holes, sampled = vw_all_lanes(false);
    vw_floats start = tally->k;
    cursor->page = vw_select_int(on, sight.page, cursor->page);
    cursor->origin = vw_minus(cursor->line.origin, sight.corner);
    vw_mask missing = vw_find_page(sampler, channel, sight.page, on, &cursor->place);
    while (vw_any(on)) {
        vw_look_at_cell(channel, vw_spot_at(channel, cursor, tally->k, true).at, cursor->line.pace,
                        vw_interest_of(channel, reduction, tally->value[0]), on, &sight);
        vw_floats until = vw_min(vw_end_of(&sight, tally->k), end);
        tally->k = vw_select(on & vw_not(sight.shown), until, tally->k);
        sampled |= sight.shown;
        on &= vw_not(sight.shown & missing);
        cursor->holes = sight.holes & sight.shown;
        // The last group may reach into the next cell, unless that could have holes.
        vw_march_run(sampler, scene, reduction, cursor, until, vw_select(has_holes, until, end),
                     on & sight.shown, tally);
        on &= (tally->k < end) & vw_not(vw_is_settled(scene, reduction, tally, true));
    }
    vw_mark(channel->needed, sight.page, sampled);
    tally->k = vw_select(sampled & missing, start, tally->k);
    return sampled & missing;
}

// Starts an extreme from a few samples all along the ray, so that most cells cannot better it. They
// are samples that the ray has anyway, so it does not matter which of their pages are at hand.
VW_LANES_INLINE void vw_seed_extreme(const vw_sampler *sampler, const vw_channel *channel,
                                     vw_reduction reduction, const vw_line *line, vw_floats count,
                                     vw_floats *extreme) {
    vw_place place = vw_first_place();
    for (vw_floats k = vw_splat(VW_SEED_STRIDE); vw_any(k < count); k += (float)VW_SEED_STRIDE) {
        vw_sight sight = vw_look_at_page(channel, vw_along(line->origin, k, line->step), line->pace,
                                         vw_interest_of(channel, reduction, *extreme), k < count);
        vw_mask on = sight.shown & vw_not(sight.holes);
        if (!vw_any(on))
            continue;
        on &= vw_not(vw_find_page(sampler, channel, sight.page, on, &place));
        vw_floats texel = vw_filtered_along(sampler, place, vw_minus(line->origin, sight.corner), k,
                                            line->step, on);
        vw_project(channel, reduction, texel, extreme);
    }
}

// Takes rays of `count` samples as far as they get. Returns those that wait for the cursor's page.
VW_LANES_INLINE vw_mask vw_march(const vw_sampler *sampler, const vw_scene *scene,
                                 vw_reduction reduction, vw_floats count, vw_mask on,
                                 vw_cursor *cursor, vw_tally *tally) {
    const vw_channel *channel = &scene->channel[0];
    const vw_line *line = &cursor->line;
    if (reduction == VW_MAXIMUM || reduction == VW_MINIMUM)
        vw_seed_extreme(sampler, channel, reduction, line, vw_only(on, count), &tally->value[0]);
    vw_mask waiting = vw_all_lanes(false);
    while (
        vw_any(on &= (tally->k < count) & vw_not(vw_is_settled(scene, reduction, tally, true)))) {
        vw_sight sight =
            vw_look_at_page(channel, vw_along(line->origin, tally->k, line->step), line->pace,
                            vw_interest_of(channel, reduction, tally->value[0]), on);
        vw_floats end = vw_min(vw_end_of(&sight, tally->k), count);
        tally->k = vw_select(on & vw_not(sight.shown), end, tally->k);
        if (vw_any(sight.shown))
            waiting |= vw_march_page(sampler, scene, reduction, sight, end, cursor, tally);
        on &= vw_not(waiting);
    }
    return waiting;
}
