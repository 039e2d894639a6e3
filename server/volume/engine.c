#include "server/volume/engine.h"

#include "gpu/cpu/parallel.h"
#include "server/render/pick.h"
#include "server/source/kept.h"
#include "server/source/kind.h"
#include "server/volume/slice.h"

#include <stdlib.h>

enum { MAX_LANES = 8 };

struct vw_engine {
    vw_device *device, *host;
    vw_queue *own_queue; // for the cache's housekeeping, which takes turns
    vw_sources sources;
    vw_cache *cache;
    json_t *presets;
    vw_workshop workshop;
    void *kinds[VW_MAX_KINDS]; // the state of each
    atomic_int fault;
    atomic_ullong answers[VW_ASK_VIEWPORTS + 1], failures; // by vw_question

    int lane_count;
    vw_lane lanes[MAX_LANES];
    pthread_mutex_t lock; // guards the stack of idle lanes
    pthread_cond_t lane_freed;
    vw_lane *idle[MAX_LANES];
    int idle_count;
};

static vw_status start(vw_engine *engine, const vw_engine_options *options) {
    VW_TRY(vw_device_open(options->device ? options->device : "auto", &engine->device));
    VW_TRY(vw_device_open("cpu", &engine->host));
    // With the quarter on top that molecules may take, the default is half of what is free.
    uint64_t budget = options->budget_bytes ? options->budget_bytes
                                            : vw_device_free_bytes(engine->device) / 5 * 2;
    VW_TRY(vw_queue_open(engine->device, &engine->own_queue));
    VW_TRY(vw_cache_open(engine->own_queue, &engine->sources, budget, &engine->cache));
    // On the CPU each request uses every core, and more lanes only keep light ones from waiting.
    int lanes = vw_device_is_cpu(engine->device) ? VW_MAX(vw_thread_count(), 3) : MAX_LANES;
    lanes = VW_MIN(options->lanes > 0 ? options->lanes : lanes, (int)MAX_LANES);
    for (; engine->lane_count < lanes; engine->lane_count++) {
        vw_lane *lane = &engine->lanes[engine->lane_count];
        VW_TRY(vw_lane_open(engine->device, engine->host, lane));
        engine->idle[engine->idle_count++] = lane;
    }
    engine->presets = vw_presets();
    if (!engine->presets)
        return vw_no_memory();
    engine->workshop =
        (vw_workshop){engine->device, engine->cache, &engine->sources, engine->presets, budget};
    for (int i = 0; vw_kinds[i]; i++)
        VW_TRY(vw_kinds[i]->open(&engine->workshop, &engine->kinds[i]));
    return vw_ok();
}

vw_status vw_engine_open(const vw_engine_options *options, vw_engine **opened) {
    vw_engine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return vw_no_memory();
    engine->sources = VW_NO_SOURCES;
    engine->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    engine->lane_freed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    vw_status status = start(engine, options);
    if (VW_FAILED(status))
        vw_engine_close(engine);
    else
        *opened = engine;
    return status;
}

void vw_engine_close(vw_engine *engine) {
    if (!engine)
        return;
    for (int i = 0; i < VW_MAX_KINDS && engine->kinds[i]; i++)
        vw_kinds[i]->close(engine->kinds[i]);
    for (int i = 0; i < engine->lane_count; i++)
        vw_lane_close(&engine->lanes[i]);
    vw_cache_close(engine->cache, engine->own_queue);
    vw_sources_forget(&engine->sources, NULL);
    vw_queue_close(engine->own_queue);
    vw_device_close(engine->host);
    vw_device_close(engine->device);
    json_decref(engine->presets);
    free(engine);
}

int vw_engine_lanes(const vw_engine *engine) {
    return engine->lane_count;
}

bool vw_engine_is_cpu(const vw_engine *engine) {
    return vw_device_is_cpu(engine->device);
}

json_t *vw_engine_report(vw_engine *engine) {
    json_t *report = json_pack(
        "{ss si sI sI sI sI}", "model", vw_device_model(engine->device), "lanes",
        engine->lane_count, "pictures", (json_int_t)engine->answers[VW_ASK_PICTURE], "slices",
        (json_int_t)engine->answers[VW_ASK_SLICE], "picks",
        (json_int_t)engine->answers[VW_ASK_PICK], "failures", (json_int_t)engine->failures);
    vw_cache_report(engine->cache, report);
    return report;
}

static vw_lane *take_lane(vw_engine *engine) {
    pthread_mutex_lock(&engine->lock);
    while (engine->idle_count == 0)
        pthread_cond_wait(&engine->lane_freed, &engine->lock);
    vw_lane *lane = engine->idle[--engine->idle_count];
    pthread_mutex_unlock(&engine->lock);
    return lane;
}

static void return_lane(vw_engine *engine, vw_lane *lane) {
    vw_lane_trim(lane);
    pthread_mutex_lock(&engine->lock);
    engine->idle[engine->idle_count++] = lane;
    pthread_cond_signal(&engine->lane_freed);
    pthread_mutex_unlock(&engine->lock);
}

static vw_status encode_picture(vw_lane *lane, const vw_view *view, const vw_scene *scene,
                                const vw_effort *effort, vw_answer *answer) {
    const vw_image image = {scene->pixels, scene->width, scene->height,
                            (vw_image_format)view->format, view->quality};
    VW_TRY(vw_image_encode(lane->encoder, &image, &answer->bytes, &answer->size));
    answer->about = json_pack("{si si ss sI si sf so*}", "width", image.width, "height",
                              image.height, "format", vw_format_names[image.format],
                              "decoded_bricks", (json_int_t)effort->decoded_bricks, "passes",
                              effort->passes, "cast_ms", round(effort->cast_ms * 1e3) / 1e3, "view",
                              view->explain ? vw_view_explain(view) : NULL);
    return answer->about ? vw_ok() : vw_no_memory();
}

static vw_status answer_view(vw_engine *engine, vw_lane *lane, const vw_request *request,
                             const vw_source *source, const vw_source *overlay, vw_answer *answer) {
    VW_TRY(source->drawable);
    if (overlay)
        VW_TRY(vw_in_context(overlay->drawable, "overlay"));
    vw_view view;
    VW_TRY(vw_view_read(request->parameters, engine->presets, source, overlay, &view));
    if (overlay && !view.overlay.force)
        VW_TRY(vw_check_same_frame(source, overlay));
    bool picking = request->question == VW_ASK_PICK;
    vw_staging staging;
    vw_effort effort = {0};
    VW_TRY(vw_stage_view(&view, source, overlay, picking, &staging));
    staging.scene.abandoned = (const bool *)request->abandoned;
    VW_TRY(vw_lane_draw(lane, engine->cache, &staging, &effort));
    return picking ? vw_describe_pick(lane, &staging, &answer->about)
                   : encode_picture(lane, &view, &staging.scene, &effort, answer);
}

static vw_status answer_on(vw_engine *engine, vw_lane *lane, const vw_request *request,
                           vw_answer *answer) {
    vw_code fault = (vw_code)atomic_exchange(&engine->fault, VW_OK);
    if (fault == VW_DEVICE)
        return vw_queue_break(lane->queue);
    if (fault == VW_NO_MEMORY)
        return vw_lane_starve(lane);

    int kind = vw_kind_of(request->path);
    if (kind >= 0 && request->question != VW_ASK_SLICE)
        return vw_kinds[kind]->answer(engine->kinds[kind], lane, request, answer);
    if (vw_is_kept(request->path))
        return vw_fail(VW_UNSUPPORTED, kind < 0 ? "this build lacks that kind of source"
                                                : "only volumes have slices");

    vw_source *source = NULL, *overlay = NULL;
    vw_status status = vw_source_open(&engine->sources, request->path, &source);
    if (!VW_FAILED(status) && request->overlay_path)
        status = vw_in_context(vw_source_open(&engine->sources, request->overlay_path, &overlay),
                               "overlay");
    if (!VW_FAILED(status))
        status = request->question == VW_ASK_SLICE
                     ? vw_slice_answer(source->file, lane->host_queue, request->parameters, answer)
                     : answer_view(engine, lane, request, source, overlay, answer);
    vw_source_release(&engine->sources, overlay);
    vw_source_release(&engine->sources, source);
    return status;
}

vw_status vw_engine_answer(vw_engine *engine, const vw_request *request, vw_answer *answer) {
    *answer = (vw_answer){0};
    if ((size_t)request->question >= VW_COUNT(engine->answers))
        return vw_fail(VW_INVALID, "the request is not for a picture, a slice or a pick");
    vw_lane *lane = take_lane(engine);
    vw_status status = answer_on(engine, lane, request, answer);
    if (VW_FAILED(status)) {
        // Leaves no work and no news of damage on the lane for its next request.
        vw_status waited = vw_queue_wait(lane->queue);
        status = waited.code == VW_DEVICE ? waited : status;
        (void)vw_queue_wait(lane->host_queue);
        vw_answer_free(answer);
        engine->failures += !request->abandoned || !*request->abandoned;
    } else {
        engine->answers[request->question]++;
    }
    return_lane(engine, lane);
    return status;
}

void vw_answer_free(vw_answer *answer) {
    json_decref(answer->about);
    free(answer->bytes);
    *answer = (vw_answer){0};
}

void vw_engine_forget(vw_engine *engine, const char *path) {
    int kind = vw_kind_of(path);
    if (kind >= 0)
        vw_kinds[kind]->forget(engine->kinds[kind], path);
    vw_sources_forget(&engine->sources, path);
    vw_cache_sweep(engine->cache, engine->own_queue);
}

void vw_engine_inject_fault(vw_engine *engine, vw_code fault) {
    atomic_store(&engine->fault, (int)fault);
}
