#include "server/render/scene.h"

// Pixels times the samples of the longest ray.
static const double MOST_SAMPLES = 0x1p35;
static const double MOST_STEPS = 0x1p23; // floats count exactly this far

static vw_sampling sampling_of(const vw_view *view, const vw_grid *grid) {
    const vw_camera *camera = &view->camera;
    vw_sampling sampling = {.pixel_mm = camera->height_mm / view->size[1],
                            .step_mm = view->step * vw_voxel_depth_mm(camera, grid),
                            .eye_mm = camera->fov_deg > 0 ? camera->height_mm / 2 /
                                                                tan(camera->fov_deg * M_PI / 360)
                                                          : INFINITY};
    if (view->mode == VW_MODE_SLICE && view->slab_mm > sampling.step_mm)
        sampling.step_mm = view->slab_mm / ceil(view->slab_mm / sampling.step_mm);
    return sampling;
}

static vw_status set_depths(const vw_view *view, const vw_grid *grid, const vw_sampling *sampling,
                            vw_scene *scene) {
    double longest = ceil(grid->diagonal_mm / sampling->step_mm) + 2;
    scene->spread = (float)(sampling->step_mm / sampling->eye_mm);
    scene->pixel_steps = (float)fmin(sampling->pixel_mm / sampling->step_mm, 1e12);
    scene->nearest = (float)-fmin(sampling->eye_mm / sampling->step_mm, 1e9);
    scene->farthest = 1e9F;
    scene->phase = 0.25F; // keeps the samples of a view along an axis off the volume's faces
    if (view->mode == VW_MODE_SLICE) {
        double samples = fmin(fmax(round(view->slab_mm / sampling->step_mm), 1), 2e9);
        scene->farthest = (float)(samples / 2 - 0.25);
        scene->nearest = -scene->farthest;
        scene->phase = fmod(samples, 2) == 0 ? 0.5F : 0;
        longest = fmin(longest, samples);
    }
    if (!(longest <= MOST_STEPS && longest * scene->width * scene->height <= MOST_SAMPLES))
        return vw_fail(VW_LIMIT, "the picture would take too many samples: use a smaller size or a "
                                 "larger step");
    scene->longest = (float)longest;
    return vw_ok();
}

static void set_options(const vw_view *view, const vw_grid *grid, const vw_sampling *sampling,
                        vw_scene *scene) {
    bool solid = view->mode >= VW_MODE_VOLUME;
    scene->jitter = view->jitter && view->mode == VW_MODE_VOLUME && !scene->picking;
    scene->shading = view->shading && !scene->picking;
    // A surface is cut only where it lies before the first sample. A volume fades in from 2 voxels.
    scene->cut_fade[0] = view->mode == VW_MODE_SURFACE ? 1e6F : (float)view->step / 4;
    scene->cut_fade[1] = view->mode == VW_MODE_SURFACE ? 1 : -0.5F;
    if (view->occlusion && solid && !scene->picking)
        scene->occlusion_radius = (float)VW_CLAMP(grid->diagonal_mm / 25 / sampling->pixel_mm, 2,
                                                  view->size[1] / 6.0 + 2);
    for (int i = 0; i < 3; i++)
        scene->background[i] = (float)(view->background[i] * 255);
    scene->planes = view->planes;
    for (int i = 0; i < view->planes; i++)
        vw_plane_in_grid(grid, view->clip[i], scene->plane[i]);
    double box[2][3];
    vw_grid_box(grid, view->crop[0], view->crop[1], box);
    for (int i = 0; i < 6; i++)
        scene->channel[0].box[i / 3][i % 3] = (float)box[i / 3][i % 3];
}

vw_status vw_stage_view(const vw_view *view, const vw_source *source, const vw_source *overlay,
                        bool picking, vw_staging *staging) {
    if (picking &&
        (view->pixel[0] < 0 || view->pixel[0] >= view->size[0] || view->pixel[1] >= view->size[1]))
        return vw_fail(VW_INVALID, "a pick needs a pixel [x, y] inside the picture");
    vw_sampling sampling = sampling_of(view, &source->grid);
    *staging =
        (vw_staging){sampling, .transfers = {{view, source, false, picking, sampling.step_mm},
                                             {view, overlay, true, picking, sampling.step_mm}}};
    vw_scene *scene = &staging->scene;
    scene->reduction = vw_reduction_for(&staging->transfers[0]);
    scene->picking = picking;
    scene->colors = source->shape->channels >= 3 && !source->shape->labels ? 3 : 1;
    scene->channels = scene->colors + (overlay != NULL);
    scene->width = picking ? 1 : view->size[0];
    scene->height = picking ? 1 : view->size[1];
    scene->left = (float)((picking ? view->pixel[0] : 0) + 0.5 - view->size[0] / 2.0);
    scene->top = (float)((picking ? view->pixel[1] : 0) + 0.5 - view->size[1] / 2.0);
    for (int c = 0; c < scene->channels; c++) {
        const vw_transfer *transfer = &staging->transfers[c == scene->colors];
        vw_aim_channel(&transfer->source->grid, &view->camera, &sampling, vw_noise_for(transfer),
                       &scene->channel[c]);
    }
    set_options(view, &source->grid, &sampling, scene);
    return set_depths(view, &source->grid, &sampling, scene);
}
