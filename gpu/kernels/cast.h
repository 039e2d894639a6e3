// Casts the rays of some pixels, as far as the pages at hand allow.
//
// A ray goes in runs: the samples inside one cell, or one page that it skips. What it does depends
// only on its tally and on ranges that are exact wherever they matter, never on what happens to be
// in the cache. So the picture is the same after any number of passes, under any budget.
#pragma once

#include "gpu/kernels/reduce.h"

#define VW_FINISHED (-1.0F)

typedef struct vw_caster {
    vw_ray ray;
    vw_cursor cursors[VW_MAX_SCENE_CHANNELS];
    vw_tally tally;
    vw_floats until; // the end of the run
    vw_mask going, waiting;
} vw_caster;

// A simple scene's loop has a constant count, which keeps its caster in registers.
#define VW_EACH_CHANNEL(c) for (int c = 0; c < (simple ? 1 : scene->channels); c++)

// Looks at sample k in every channel. Returns the end of the run.
VW_LANES_INLINE vw_floats vw_look_around(const vw_scene *scene, vw_reduction reduction,
                                         const vw_caster *caster, vw_floats k, vw_mask on,
                                         vw_sight *sights, bool simple) {
    vw_floats until = caster->ray.count;
    VW_EACH_CHANNEL(c) {
        const vw_channel *channel = &scene->channel[c];
        vw_floats lowest = vw_splat(channel->lowest), highest = vw_splat(channel->highest);
        vw_reduction own = vw_reduction_of(scene, reduction, c, simple);
        if (own == VW_MAXIMUM)
            lowest = vw_max(caster->tally.value[c] + 0.25F, lowest);
        if (own == VW_MINIMUM)
            highest = vw_min(caster->tally.value[c] - 0.25F, highest);
        sights[c] = vw_look(channel, &caster->cursors[c], k, lowest, highest, on, simple);
        until = vw_min(sights[c].until, until);
    }
    if (!simple && scene->colors == 3)
        sights[0].shown = sights[1].shown = sights[2].shown =
            sights[0].shown | sights[1].shown | sights[2].shown;
    return until;
}

// Takes each ray whose run has ended to the next run that shows, to a missing page, or to its end.
VW_LANES_INLINE void vw_advance(const vw_sampler *sampler, const vw_scene *scene,
                                vw_reduction reduction, vw_caster *caster, bool simple) {
    vw_tally *tally = &caster->tally;
    caster->going &= tally->k < caster->ray.count;
    vw_mask seeking = caster->going & (tally->k >= caster->until);
    while (vw_any(seeking)) {
        vw_sight sights[VW_MAX_SCENE_CHANNELS];
        vw_floats until =
            vw_look_around(scene, reduction, caster, tally->k, seeking, sights, simple);
        vw_mask shown = vw_all_lanes(false), missing = shown;
        VW_EACH_CHANNEL(c) {
            vw_cursor *cursor = &caster->cursors[c];
            missing |= vw_enter(sampler, &scene->channel[c], cursor, &sights[c], sights[c].shown);
            cursor->shown = sights[c].shown | (cursor->shown & vw_not(seeking));
            cursor->holes = (sights[c].holes & seeking) | (cursor->holes & vw_not(seeking));
            shown |= sights[c].shown;
        }
        caster->waiting |= missing;
        caster->until = vw_select(seeking, until, caster->until);
        seeking &= vw_not(shown);
        tally->k = vw_select(seeking, until, tally->k);
        caster->going &= vw_not(missing) & (tally->k < caster->ray.count);
        seeking &= caster->going;
    }
}

VW_LANES_INLINE void vw_take_group(const vw_sampler *sampler, const vw_scene *scene,
                                   vw_reduction reduction, vw_caster *caster) {
    const vw_channel *channel = &scene->channel[0];
    const vw_cursor *cursor = &caster->cursors[0];
    vw_tally *tally = &caster->tally;
    vw_floats left = vw_only(caster->going, caster->until - tally->k);
    vw_floats texels[VW_GROUP];
    VW_UNROLL
    for (int i = 0; i < VW_GROUP; i++)
        texels[i] = vw_filtered(sampler, cursor->place,
                                vw_spot_at(channel, cursor, tally->k + (float)i, true).at,
                                (left > (float)i) & vw_not(cursor->holes));
    VW_NO_UNROLL
    for (int i = 0; i < VW_GROUP && vw_any(cursor->holes & (left > (float)i)); i++) {
        vw_floats texel = vw_filtered_beside_holes(
            sampler, cursor->place, vw_spot_at(channel, cursor, tally->k + (float)i, true).at,
            cursor->holes & (left > (float)i));
        VW_UNROLL
        for (int j = 0; j < VW_GROUP; j++) // a variable index would take `texels` out of registers
            texels[j] += i == j ? texel : vw_splat(0);
    }

    if (vw_composites(reduction)) {
        vw_composite_group(sampler, scene, reduction, cursor, texels, tally);
    } else {
        VW_UNROLL
        for (int i = 0; i < VW_GROUP; i++) {
            vw_project(channel, reduction, texels[i], &tally->value[0]);
            if (reduction == VW_MEAN)
                tally->weight += vw_only(texels[i] > 0.5F, vw_splat(1));
        }
    }
    tally->k += vw_min(left, vw_splat(VW_GROUP));
}

VW_LANES_INLINE void vw_take_sample(const vw_sampler *sampler, const vw_scene *scene,
                                    vw_reduction reduction, vw_caster *caster) {
    const bool simple = false;
    vw_tally *tally = &caster->tally;
    vw_floats texels[VW_MAX_SCENE_CHANNELS] = {vw_splat(0), vw_splat(0), vw_splat(0), vw_splat(0)};
    VW_EACH_CHANNEL(c) {
        const vw_channel *channel = &scene->channel[c];
        const vw_cursor *cursor = &caster->cursors[c];
        vw_mask on = caster->going & cursor->shown & (tally->k <= cursor->inside[1]);
        if (vw_any(on))
            texels[c] = vw_sample(sampler, channel, cursor,
                                  vw_spot_at(channel, cursor, tally->k, simple), on, simple);
    }
    if (vw_composites(reduction)) {
        VW_NO_UNROLL
        for (int overlay = scene->channels - scene->colors; overlay >= 0; overlay--)
            vw_composite_sample(sampler, scene, overlay ? scene->colors : 0,
                                overlay ? 1 : scene->colors, caster->cursors, texels, tally);
    } else {
        vw_floats before = tally->value[0];
        VW_EACH_CHANNEL(c) {
            vw_project(&scene->channel[c], vw_reduction_of(scene, reduction, c, simple), texels[c],
                       &tally->value[c]);
        }
        tally->depth = vw_select(tally->value[0] != before, tally->k, tally->depth);
        tally->weight += vw_only(texels[0] > 0.5F, vw_splat(1));
    }
    tally->k += vw_only(caster->going, vw_splat(1));
}

// Walks on from where rays wait, without sampling, and asks for the pages that they may need next.
VW_LANES_INLINE void vw_scout(const vw_scene *scene, vw_reduction reduction, vw_caster *caster,
                              bool simple) {
    vw_mask on = caster->waiting;
    vw_floats k = caster->tally.k, asked = vw_splat(0);
    for (bool report = vw_claim(&scene->stall->stalled); vw_any(on); report = false) {
        vw_sight sights[VW_MAX_SCENE_CHANNELS];
        k = vw_look_around(scene, reduction, caster, k, on, sights, simple);
        VW_EACH_CHANNEL(c) {
            const vw_channel *channel = &scene->channel[c];
            vw_ints page = vw_select_int(sights[c].shown, sights[c].page, vw_splat_int(-1));
            if (report)
                scene->stall->pages[c] = vw_first(page, on);
            vw_mask moved = sights[c].shown & (page != caster->cursors[c].page);
            if (!vw_any(moved))
                continue;
            caster->cursors[c].page = vw_select_int(moved, page, caster->cursors[c].page);
            vw_mark(channel->ahead, page, moved);
            asked += vw_only(moved, vw_splat(1));
        }
        on &= (k < caster->ray.count) & (asked <= scene->lookahead);
    }
}

VW_LANES_INLINE void vw_load_tally(const vw_scene *scene, vw_ints pixel, vw_tally *tally) {
    size_t plane = (size_t)scene->width * (size_t)scene->height;
    VW_UNROLL
    for (int c = 0; c < VW_MAX_SCENE_CHANNELS; c++)
        tally->value[c] = vw_gather(scene->progress + (size_t)(3 + c) * plane, pixel);
    tally->weight = vw_gather(scene->progress + plane, pixel);
    tally->depth = vw_gather(scene->progress + 2 * plane, pixel);
}

VW_LANES_INLINE void vw_save_tally(const vw_scene *scene, vw_ints pixel, const vw_tally *tally,
                                   vw_mask on) {
    size_t plane = (size_t)scene->width * (size_t)scene->height;
    VW_UNROLL
    for (int c = 0; c < VW_MAX_SCENE_CHANNELS; c++)
        vw_scatter(scene->progress + (size_t)(3 + c) * plane, pixel, tally->value[c], on);
    vw_scatter(scene->progress + plane, pixel, tally->weight, on);
    vw_scatter(scene->progress + 2 * plane, pixel, tally->depth, on);
}

// `reduction` is the scene's. Where `simple` is true, both are constants.
VW_LANES_INLINE void vw_cast(const vw_sampler *sampler, const vw_scene *scene,
                             vw_reduction reduction, vw_ints x, vw_ints y, bool simple) {
    vw_mask on = (x < scene->width) & (y < scene->height);
    if (!vw_any(on))
        return;
    vw_ints pixel = y * scene->width + x;
    pixel = vw_select_int(on, pixel, vw_splat_int(vw_first(pixel, on)));
    vw_caster caster;
    vw_start_tally(scene, reduction, &caster.tally, simple);
    if (scene->resume) {
        caster.tally.k = vw_gather(scene->progress, pixel);
        on &= caster.tally.k != VW_FINISHED;
        if (!vw_any(on))
            return;
        vw_load_tally(scene, pixel, &caster.tally);
    }
    caster.ray = vw_ray_of(scene, x, y);
    VW_EACH_CHANNEL(c) {
        vw_start_cursor(scene, c, &caster.ray, &caster.cursors[c], simple);
    }
    caster.until = vw_splat(0);
    caster.going = on;
    caster.waiting = vw_all_lanes(false);

    for (;;) {
        vw_advance(sampler, scene, reduction, &caster, simple);
        if (!vw_any(caster.going))
            break;
        if (simple)
            vw_take_group(sampler, scene, reduction, &caster);
        else
            vw_take_sample(sampler, scene, reduction, &caster);
        caster.going &= vw_not(vw_is_settled(scene, reduction, &caster.tally, simple));
    }

    vw_scatter(scene->progress, pixel,
               vw_select(caster.waiting, caster.tally.k, vw_splat(VW_FINISHED)), on);
    vw_finish(scene, reduction, &caster.ray, &caster.tally, pixel, on & vw_not(caster.waiting),
              simple);
    if (vw_any(caster.waiting)) {
        vw_save_tally(scene, pixel, &caster.tally, caster.waiting);
        vw_scout(scene, reduction, &caster, simple);
    }
}
