// Casts the rays of some pixels, as far as the pages at hand allow.
//
// A ray goes in runs: the samples inside one cell, or one page that it skips. What it does depends
// only on its tally and on ranges that are exact wherever they matter, never on what happens to be
// in the cache. So the picture is the same after any number of passes, under any budget.
#pragma once

#include "gpu/kernels/march.h"

#define VW_FINISHED (-1.0F)

typedef struct vw_caster {
    vw_ray ray;
    vw_cursor cursors[VW_MAX_SCENE_CHANNELS];
    vw_tally tally;
    vw_floats until; // the end of the run
    vw_mask going, waiting;
} vw_caster;

// A simple scene's loop has a constant count, which keeps its caster in registers.
VW_LANES_INLINE int vw_channel_count(const vw_scene *scene, bool simple) {
    return simple ? 1 : scene->channels;
}

// Looks at sample k in every channel. Returns the end of the run.
VW_LANES_INLINE vw_floats vw_look_around(const vw_scene *scene, vw_reduction reduction,
                                         const vw_caster *caster, vw_floats k, vw_mask on,
                                         vw_sight *sights, bool simple) {
    vw_floats until = caster->ray.count;
    for (int c = 0; c < vw_channel_count(scene, simple); c++) {
        const vw_channel *channel = &scene->channel[c];
        vw_interest interest = vw_interest_of(channel, vw_reduction_of(scene, reduction, c, simple),
                                              caster->tally.value[c]);
        sights[c] = vw_look(channel, &caster->cursors[c], k, interest, on, simple);
        until = vw_min(vw_end_of(&sights[c], k), until);
    }
    if (!simple && scene->colors == 3) {
        vw_mask shown = sights[0].shown | sights[1].shown | sights[2].shown;
        for (int c = 0; c < 3; c++) { // a channel that did not show has not been looked at closely
            sights[c].holes |= vw_not(sights[c].shown);
            sights[c].shown = shown;
        }
    }
    return until;
}

// Starts each ray's next run. Rays that have nothing to sample there go to its end.
VW_LANES_INLINE void vw_start_run(const vw_sampler *sampler, const vw_scene *scene,
                                  vw_reduction reduction, vw_caster *caster) {
    vw_sight sights[VW_MAX_SCENE_CHANNELS];
    caster->until =
        vw_look_around(scene, reduction, caster, caster->tally.k, caster->going, sights, false);
    vw_mask shown = vw_all_lanes(false);
    for (int c = 0; c < scene->channels; c++) {
        vw_cursor *cursor = &caster->cursors[c];
        caster->waiting |= vw_enter(sampler, &scene->channel[c], cursor, &sights[c]);
        cursor->shown = sights[c].shown | (cursor->shown & vw_not(caster->going));
        cursor->holes = sights[c].holes;
        shown |= sights[c].shown;
    }
    caster->tally.k = vw_select(caster->going & vw_not(shown), caster->until, caster->tally.k);
    caster->going &= vw_not(caster->waiting);
}

VW_LANES_INLINE void vw_take_sample(const vw_sampler *sampler, const vw_scene *scene,
                                    vw_reduction reduction, vw_caster *caster, vw_mask running) {
    const bool simple = false;
    vw_tally *tally = &caster->tally;
    vw_floats texels[VW_MAX_SCENE_CHANNELS] = {vw_splat(0), vw_splat(0), vw_splat(0), vw_splat(0)};
    for (int c = 0; c < vw_channel_count(scene, simple); c++) {
        const vw_channel *channel = &scene->channel[c];
        const vw_cursor *cursor = &caster->cursors[c];
        vw_mask on = running & cursor->shown & (tally->k <= cursor->inside[1]);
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
        for (int c = 0; c < vw_channel_count(scene, simple); c++) {
            vw_project(&scene->channel[c], vw_reduction_of(scene, reduction, c, simple), texels[c],
                       &tally->value[c]);
        }
        tally->depth = vw_select(tally->value[0] != before, tally->k, tally->depth);
        tally->weight += vw_only(texels[0] > 0.5F, vw_splat(1));
    }
    tally->k += vw_only(running, vw_splat(1));
}

// The way for any scene: all channels together, a sample at a time.
VW_LANES_INLINE void vw_walk(const vw_sampler *sampler, const vw_scene *scene,
                             vw_reduction reduction, vw_caster *caster) {
    const vw_tally *tally = &caster->tally;
    while (vw_any(caster->going &= tally->k < caster->ray.count)) {
        vw_start_run(sampler, scene, reduction, caster);
        while (vw_any(caster->going & (tally->k < caster->until))) {
            vw_take_sample(sampler, scene, reduction, caster,
                           caster->going & (tally->k < caster->until));
            caster->going &= vw_not(vw_is_settled(scene, reduction, tally, false));
        }
    }
}

// Walks on from where rays wait, without sampling, and asks for the pages that they may need next.
VW_LANES_INLINE void vw_scout(const vw_scene *scene, vw_reduction reduction, vw_caster *caster,
                              bool simple) {
    vw_mask on = caster->waiting;
    vw_floats k = caster->tally.k, asked = vw_splat(0);
    if (vw_claim(&scene->stall->stalled)) {
        for (int c = 0; c < vw_channel_count(scene, simple); c++) {
            const vw_cursor *cursor = &caster->cursors[c];
            vw_mask shown = simple ? on : cursor->shown;
            scene->stall->pages[c] =
                vw_first(vw_select_int(shown, cursor->page, vw_splat_int(-1)), on);
        }
    }
    while (vw_any(on)) {
        vw_sight sights[VW_MAX_SCENE_CHANNELS];
        k = vw_look_around(scene, reduction, caster, k, on, sights, simple);
        for (int c = 0; c < vw_channel_count(scene, simple); c++) {
            const vw_channel *channel = &scene->channel[c];
            vw_ints page = sights[c].page;
            vw_mask moved = sights[c].shown & (page != caster->cursors[c].page);
            if (!vw_any(moved))
                continue;
            caster->cursors[c].page = vw_select_int(moved, page, caster->cursors[c].page);
            vw_mark(channel->ahead, page, moved);
            asked += vw_only(moved, vw_splat(1));
        }
        on &= (k < caster->ray.count) & (asked < scene->lookahead);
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
    for (int c = 0; c < vw_channel_count(scene, simple); c++) {
        vw_start_cursor(scene, c, &caster.ray, &caster.cursors[c], simple);
    }
    caster.until = vw_splat(0);
    caster.going = on;
    caster.waiting = vw_all_lanes(false);

    if (simple)
        caster.waiting = vw_march(sampler, scene, reduction, caster.ray.count, on,
                                  &caster.cursors[0], &caster.tally);
    else
        vw_walk(sampler, scene, reduction, &caster);

    vw_scatter(scene->progress, pixel,
               vw_select(caster.waiting, caster.tally.k, vw_splat(VW_FINISHED)), on);
    vw_finish(scene, reduction, &caster.ray, &caster.tally, pixel, on & vw_not(caster.waiting),
              simple);
    if (vw_any(caster.waiting)) {
        vw_save_tally(scene, pixel, &caster.tally, caster.waiting);
        vw_scout(scene, reduction, &caster, simple);
    }
}
