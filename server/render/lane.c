#include "server/render/lane.h"

#include <time.h>

enum {
    ALIGNMENT = 256,
    USUAL_BYTES = 40 << 20, // a picture of 1024 x 1024
    KEPT_BYTES = 160 << 20,
    USUAL_PINNED_BYTES = 2 << 20,
    MOST_LOOKAHEAD = 6,
};

// Where each part lies in the lane's memory. Those before `pixels` have a twin in pinned memory.
typedef struct layout {
    size_t tables[2], stall, needed[VW_MAX_SCENE_CHANNELS], ahead[VW_MAX_SCENE_CHANNELS];
    size_t pixels, depths, progress, end;
} layout;

typedef struct drawing {
    vw_lane *lane;
    vw_cache *cache;
    vw_staging *staging;
    layout at;
    vw_demand demands[VW_MAX_SCENE_CHANNELS];
    uint64_t pages; // of all its fields
} drawing;

static void release_memory(vw_lane *lane) {
    vw_queue_free(lane->queue, lane->memory);
    lane->memory = NULL;
    lane->memory_bytes = 0;
}

static vw_status reserve(vw_lane *lane, size_t bytes, size_t pinned_bytes) {
    vw_device *device = vw_queue_device(lane->queue);
    if (bytes > lane->memory_bytes) {
        release_memory(lane);
        VW_TRY(vw_queue_alloc(lane->queue, bytes, (void **)&lane->memory));
        lane->memory_bytes = bytes;
    }
    if (pinned_bytes > lane->pinned_bytes) {
        vw_pinned_free(device, lane->pinned);
        lane->pinned = NULL;
        lane->pinned_bytes = 0;
        VW_TRY(vw_pinned_alloc(device, pinned_bytes, (void **)&lane->pinned));
        lane->pinned_bytes = pinned_bytes;
    }
    return vw_ok();
}

vw_status vw_lane_open(vw_device *device, vw_device *host, vw_lane *lane) {
    *lane = (vw_lane){0};
    vw_status status = vw_queue_open(device, &lane->queue);
    if (!VW_FAILED(status))
        status = vw_queue_open(host, &lane->host_queue);
    if (!VW_FAILED(status))
        status = vw_image_encoder_open(lane->queue, &lane->encoder);
    if (!VW_FAILED(status) && !vw_device_is_cpu(device))
        status = reserve(lane, USUAL_BYTES, USUAL_PINNED_BYTES);
    if (VW_FAILED(status))
        vw_lane_close(lane);
    return status;
}

void vw_lane_close(vw_lane *lane) {
    vw_image_encoder_close(lane->encoder);
    if (lane->queue) {
        vw_queue_free(lane->queue, lane->memory);
        vw_pinned_free(vw_queue_device(lane->queue), lane->pinned);
    }
    vw_queue_close(lane->queue);
    vw_queue_close(lane->host_queue);
    *lane = (vw_lane){0};
}

vw_status vw_lane_reserve(vw_lane *lane, size_t bytes) {
    return reserve(lane, bytes, 0);
}

void vw_lane_trim(vw_lane *lane) {
    if (lane->memory_bytes > KEPT_BYTES)
        release_memory(lane);
}

vw_status vw_lane_starve(vw_lane *lane) {
    // A GPU is really asked for too much. The host's kernel might grant it.
    if (!vw_device_is_cpu(vw_queue_device(lane->queue)))
        VW_TRY(reserve(lane, (size_t)1 << 44, 0));
    return vw_no_memory();
}

static size_t take(size_t *end, size_t bytes) {
    size_t start = *end;
    *end += VW_ROUND_UP(bytes, ALIGNMENT);
    return start;
}

static layout lay_out(const drawing *job) {
    const vw_scene *scene = &job->staging->scene;
    size_t pixels = (size_t)scene->width * (size_t)scene->height;
    layout at = {0};
    for (int i = 0; i <= scene->channels - scene->colors; i++)
        at.tables[i] = take(&at.end, vw_table_bytes(&job->staging->transfers[i]));
    at.stall = take(&at.end, sizeof(vw_stall));
    for (int c = 0; c < scene->channels; c++) {
        at.needed[c] = take(&at.end, job->demands[c].field->pages);
        at.ahead[c] = take(&at.end, job->demands[c].field->pages);
    }
    at.pixels = take(&at.end, pixels * 3);
    at.depths = take(&at.end, pixels * sizeof(float));
    at.progress = take(&at.end, pixels * sizeof(float) * VW_PROGRESS_PLANES);
    return at;
}

// Completes the scene with its fields, its tables and the lane's memory.
static vw_status furnish(drawing *job) {
    vw_scene *scene = &job->staging->scene;
    layout at = job->at = lay_out(job);
    VW_TRY(reserve(job->lane, at.end, at.pixels));
    char *memory = job->lane->memory, *pinned = job->lane->pinned;
    for (int c = 0; c < scene->channels; c++) {
        vw_channel *channel = &scene->channel[c];
        vw_demand *demand = &job->demands[c];
        int role = c == scene->colors;
        bool banded = vw_build_tables(&job->staging->transfers[role], pinned + at.tables[role],
                                      memory + at.tables[role], channel);
        if (banded && scene->reduction == VW_COMPOSITE)
            scene->reduction = VW_BANDED;
        channel->field = demand->field->field;
        channel->stations = demand->field->stations;
        channel->needed = (uint8_t *)memory + at.needed[c];
        channel->ahead = (uint8_t *)memory + at.ahead[c];
        demand->needed = (const uint8_t *)pinned + at.needed[c];
        demand->ahead = (const uint8_t *)pinned + at.ahead[c];
        job->pages += demand->field->pages;
    }
    scene->stall = (vw_stall *)(memory + at.stall);
    scene->pixels = (uint8_t *)memory + at.pixels;
    scene->progress = (float *)(memory + at.progress);
    if (scene->picking || scene->occlusion_radius > 0)
        scene->depths = (float *)(memory + at.depths);
    return vw_queue_upload(job->lane->queue, memory, pinned, at.stall);
}

// Rays through a large volume name few pages at first, since most end at one of them.
static float lookahead_for(const drawing *job, int pass) {
    bool slice = job->staging->transfers[0].view->mode == VW_MODE_SLICE;
    if (slice || (vw_cache_is_roomy_for(job->cache, job->pages) && !job->staging->scene.picking))
        return INFINITY;
    return (float)(job->staging->scene.channels * VW_MIN(2 + pass, (int)MOST_LOOKAHEAD));
}

static vw_status cast_pass(const drawing *job, const vw_atlas *atlas) {
    const vw_lane *lane = job->lane;
    size_t first = job->at.stall, bytes = job->at.pixels - first;
    VW_TRY(vw_queue_clear(lane->queue, lane->memory + first, bytes));
    VW_TRY(vw_queue_cast(lane->queue, atlas, &job->staging->scene));
    VW_TRY(vw_queue_download(lane->queue, lane->pinned + first, lane->memory + first, bytes));
    return vw_queue_wait(lane->queue);
}

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static vw_status cast_until_finished(drawing *job, vw_effort *effort) {
    vw_scene *scene = &job->staging->scene;
    const vw_stall *stall = (const vw_stall *)(job->lane->pinned + job->at.stall);
    scene->resume = false;
    do {
        const vw_atlas *atlas = NULL;
        VW_TRY(vw_check_wanted(scene));
        VW_TRY(vw_cache_begin_cast(job->cache, job->lane->queue, job->demands,
                                   scene->resume ? scene->channels : 0, &effort->decoded_bricks,
                                   &atlas));
        scene->lookahead = lookahead_for(job, effort->passes++);
        double start = now_ms();
        vw_status status = cast_pass(job, atlas);
        effort->cast_ms += now_ms() - start;
        vw_cache_end_cast(job->cache, job->demands, VW_FAILED(status) ? 0 : scene->channels);
        VW_TRY(status);
        for (int c = 0; c < scene->channels; c++)
            job->demands[c].urgent = stall->pages[c];
        scene->resume = true;
    } while (stall->stalled);
    return scene->occlusion_radius > 0 ? vw_queue_occlude(job->lane->queue, scene) : vw_ok();
}

vw_status vw_lane_draw(vw_lane *lane, vw_cache *cache, vw_staging *staging, vw_effort *effort) {
    const vw_scene *scene = &staging->scene;
    drawing job = {lane, cache, .staging = staging};
    vw_status status = vw_ok();
    for (int c = 0; c < scene->channels && !VW_FAILED(status); c++) {
        const vw_transfer *transfer = &staging->transfers[c == scene->colors];
        const vw_view *view = transfer->view;
        vw_field_key key = {(vw_source *)transfer->source,
                            (uint32_t)(transfer->overlay ? view->overlay.time : view->time),
                            transfer->overlay ? 0 : (uint32_t)c, vw_domain_for(transfer)};
        status = vw_cache_acquire(cache, lane->queue, &key, &job.demands[c].field);
    }
    if (!VW_FAILED(status))
        status = furnish(&job);
    if (!VW_FAILED(status))
        status = cast_until_finished(&job, effort);
    for (int c = 0; c < scene->channels; c++)
        if (job.demands[c].field)
            vw_cache_release(cache, lane->queue, job.demands[c].field);
    return status;
}
