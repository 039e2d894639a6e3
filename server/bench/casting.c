// Times the ray caster against the plain caster, on the same rays, and compares their pictures.
#include "gpu/plain.h"
#include "server/bench/bench.h"
#include "server/render/lane.h"
#include "server/volume/engine.h"

#include <stdio.h>
#include <stdlib.h>

enum { ANGLES = 8, MOST_REPEATS = 9 };

// The picture's extent over the volume's, across and up: 560 x 328 voxels of the reference volume.
static const double MARGIN[2] = {560.0 / 512, 328.0 / 300};

// Each opacity is that of one step. The projection's window takes in every value of a CT.
static const char *const cases[][2] = {
    {"bone", "{\"preset\": \"bone\", \"opacity\": [[200, 0], [600, 0.5]]}"},
    {"skin", "{\"preset\": \"skin\", \"opacity\": [[-500, 0], [-100, 0.5]]}"},
    {"translucent", "{\"preset\": \"soft-tissue\", \"opacity\": [[-200, 0], [600, 0.02]]}"},
    {"MIP", "{\"mode\": \"mip\", \"window\": [1024, 4096]}"},
};

typedef struct rig {
    int side, repeats;
    vw_device *device, *host;
    vw_lane lane;
    vw_sources sources;
    vw_source *source;
    vw_cache *cache;
    json_t *presets;
    uint16_t *texels;
    vw_plain *plain;
    uint8_t *pictures[2]; // ours, then the plain caster's
} rig;

// Sums over the angles, but the least ratio of signal to noise.
typedef struct outcome {
    double ms[2], psnr_db;
} outcome;

static size_t picture_bytes(const rig *r) {
    return (size_t)r->side * (size_t)r->side * 3;
}

static vw_status load_texels(rig *r, vw_domain domain) {
    const vw_shape *shape = r->source->shape;
    const uint32_t *dims = shape->dims;
    size_t slice = (size_t)dims[0] * dims[1];
    if (shape->channels != 1 || vw_type_bytes(shape->type) != sizeof *r->texels)
        return vw_fail(VW_UNSUPPORTED, "this benchmark takes a CT of 16-bit values");
    r->texels = malloc(slice * dims[2] * sizeof *r->texels);
    if (!r->texels)
        return vw_no_memory();
    const vw_read whole = {.box.size = {dims[0], dims[1], dims[2]}};
    VW_TRY(vw_read_box(r->source->file, r->lane.host_queue, &whole, r->texels));
    for (uint32_t z = 0; z < dims[2]; z++) {
        vw_ramp ramp = vw_ramp_of(domain, vw_slice_rescale(r->source->description, shape, 0, z));
        for (size_t i = z * slice; i < (z + 1) * slice; i++)
            r->texels[i] = (uint16_t)vw_ramp_texel(ramp, vw_stored_at(r->texels, shape->type, i));
    }
    return vw_plain_open(r->device, (const int32_t *)dims, r->texels, &r->plain);
}

static vw_status stage(const rig *r, const char *text, int angle, vw_view *view,
                       vw_staging *staging) {
    json_t *json = json_loads(text, 0, NULL);
    vw_status status = vw_view_read(json, r->presets, r->source, NULL, view);
    json_decref(json);
    VW_TRY(status);
    const vw_grid *grid = &r->source->grid;
    view->size[0] = view->size[1] = r->side;
    view->jitter = false;
    vw_camera_turn(&view->camera, angle * 360.0 / ANGLES, 0, 0);
    view->camera.height_mm = MARGIN[0] * grid->dims[0] * grid->voxel_mm[0];
    view->opacity_mm = view->step * vw_voxel_depth_mm(&view->camera, grid);
    VW_TRY(vw_stage_view(view, r->source, NULL, false, staging));
    // No view can ask for pixels that are not square.
    double squeeze = MARGIN[1] * grid->dims[2] * grid->voxel_mm[2] / view->camera.height_mm;
    for (int axis = 0; axis < 3; axis++)
        staging->scene.channel[0].down[axis] *= (float)squeeze;
    return vw_ok();
}

static double psnr_db(const rig *r) {
    double squares = 0;
    for (size_t i = 0; i < picture_bytes(r); i++) {
        double error = r->pictures[0][i] - r->pictures[1][i];
        squares += error * error;
    }
    return 10 * log10(255.0 * 255 * (double)picture_bytes(r) / squares);
}

// Ours is the whole pass as the engine runs it, with the report of what its rays needed.
static vw_status cast_once(rig *r, bool plainly, vw_staging *staging, double *ms) {
    if (!plainly) {
        vw_effort effort = {0};
        VW_TRY(vw_lane_draw(&r->lane, r->cache, staging, &effort));
        *ms = effort.cast_ms;
        return vw_ok();
    }
    double start = vw_now_ms();
    VW_TRY(vw_queue_cast_plainly(r->lane.queue, r->plain, &staging->scene));
    VW_TRY(vw_queue_wait(r->lane.queue));
    *ms = vw_now_ms() - start;
    return vw_ok();
}

static vw_status compare(rig *r, const char *text, int angle, outcome *sums) {
    vw_view view;
    vw_staging staging;
    VW_TRY(stage(r, text, angle, &view, &staging));
    if (!r->plain)
        VW_TRY(load_texels(r, vw_domain_for(&staging.transfers[0])));
    double times[MOST_REPEATS];
    VW_TRY(cast_once(r, false, &staging, times)); // decodes what this view needs
    for (int plainly = 0; plainly < 2; plainly++) {
        for (int i = 0; i < r->repeats; i++)
            VW_TRY(cast_once(r, plainly, &staging, &times[i]));
        sums->ms[plainly] += vw_median(times, r->repeats);
        VW_TRY(vw_queue_download(r->lane.queue, r->pictures[plainly], staging.scene.pixels,
                                 picture_bytes(r)));
        VW_TRY(vw_queue_wait(r->lane.queue));
    }
    sums->psnr_db = fmin(sums->psnr_db, psnr_db(r));
    return vw_ok();
}

static vw_status tabulate(rig *r) {
    printf("Ray casting at %d x %d on %s\n", r->side, r->side, vw_device_model(r->device));
    double product = 1;
    for (size_t i = 0; i < VW_COUNT(cases); i++) {
        outcome sums = {.psnr_db = INFINITY};
        for (int angle = 0; angle < ANGLES; angle++)
            VW_TRY(compare(r, cases[i][1], angle, &sums));
        vw_report(sums.ms[0] / ANGLES, "ms", "cast %s", cases[i][0]);
        vw_report(sums.ms[1] / ANGLES, "ms", "cast %s, plain caster", cases[i][0]);
        vw_report(sums.psnr_db, "dB", "cast %s, least PSNR between the two", cases[i][0]);
        product *= sums.ms[1] / sums.ms[0];
    }
    vw_report(exp(log(product) / (int)VW_COUNT(cases)), "times",
              "faster than the plain caster, geometric mean");
    return vw_ok();
}

static vw_status set_up(const char *path, const char *device, rig *r) {
    VW_TRY(vw_device_open(device, &r->device));
    VW_TRY(vw_device_open("cpu", &r->host));
    VW_TRY(vw_lane_open(r->device, r->host, &r->lane));
    VW_TRY(vw_cache_open(r->lane.queue, &r->sources, 1U << 30, &r->cache));
    VW_TRY(vw_source_open(&r->sources, path, &r->source));
    VW_TRY(r->source->drawable);
    bool cpu = vw_device_is_cpu(r->device);
    r->side = cpu ? 256 : 1024;
    r->repeats = cpu ? 1 : MOST_REPEATS;
    r->presets = vw_presets();
    r->pictures[0] = malloc(picture_bytes(r));
    r->pictures[1] = malloc(picture_bytes(r));
    return r->presets && r->pictures[0] && r->pictures[1] ? vw_ok() : vw_no_memory();
}

vw_status vw_bench_casting(const char *path, const char *device) {
    rig r = {.sources = VW_NO_SOURCES};
    vw_status status = set_up(path, device, &r);
    if (!VW_FAILED(status))
        status = tabulate(&r);
    free(r.pictures[0]);
    free(r.pictures[1]);
    json_decref(r.presets);
    vw_plain_close(r.plain);
    free(r.texels);
    vw_source_release(&r.sources, r.source);
    vw_cache_close(r.cache, r.lane.queue);
    vw_sources_forget(&r.sources, NULL);
    vw_lane_close(&r.lane);
    vw_device_close(r.host);
    vw_device_close(r.device);
    return status;
}
