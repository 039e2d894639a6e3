// Times viewports of 480x480 and 90 degrees, all different and moving in every batch.
#include "gpu/cpu/parallel.h"
#include "gpu/image.h"
#include "server/bench/bench.h"

#include <math.h>
#include <stdio.h>

enum { SIDE = 480, PICTURE_BYTES = 3 * SIDE * SIDE, GPU_BATCH = 1000, CPU_BATCH = 64 };

typedef struct cutting {
    vw_queue *queue;
    const vw_sphere *sphere;
    vw_image_encoder *encoder;
    uint8_t *pixels;
    uint32_t count, turns;
    vw_viewport like;
    bool encodes;
    vw_viewport viewports[GPU_BATCH];
    vw_image images[GPU_BATCH];
    vw_jpeg jpegs[GPU_BATCH];
} cutting;

// The views are spread evenly over the whole sphere, poles included.
static vw_status cut(void *context) {
    cutting *job = context;
    for (uint32_t i = 0; i < job->count; i++, job->turns++) {
        vw_viewport *view = &job->viewports[i];
        *view = job->like;
        view->yaw_deg = 360 * fmod(job->turns * 0.7548776662, 1);
        view->pitch_deg = asin(2 * fmod(job->turns * 0.5698402910, 1) - 1) * 180 / M_PI;
        view->pixels = job->pixels + (size_t)i * PICTURE_BYTES;
        job->images[i] = (vw_image){view->pixels, SIDE, SIDE, VW_JPEG, 85};
    }
    VW_TRY(vw_sphere_cut(job->queue, job->sphere, job->viewports, job->count));
    return job->encodes ? vw_image_encode_batch(job->encoder, job->images, job->count, job->jpegs)
                        : vw_queue_wait(job->queue);
}

static vw_status run_trials(cutting *job, const char *where) {
    static const struct {
        const char *name;
        vw_sphere_filter filter;
        bool aliased, encodes;
    } trials[] = {
        {"extraction, bilinear without the prefilter", VW_BILINEAR, true, false},
        {"extraction, default filter", VW_BILINEAR, false, false},
        {"extraction, bicubic", VW_BICUBIC, false, false},
        {"extraction and JPEG, default filter", VW_BILINEAR, false, true},
    };
    for (size_t i = 0; i < VW_COUNT(trials); i++) {
        job->like =
            (vw_viewport){.fov_deg = 90, SIDE, SIDE, trials[i].filter, trials[i].aliased, NULL};
        job->encodes = trials[i].encodes;
        double ms = 0;
        VW_TRY(vw_median_ms(cut, job, &ms));
        vw_report(job->count / ms * 1e3, "viewports/s", "%s %s", where, trials[i].name);
    }
    double bytes = 0;
    for (uint32_t i = 0; i < job->count; i++)
        bytes += (double)job->jpegs[i].size;
    vw_report(bytes / job->count / 1e3, "KB", "Mean size of a JPEG at quality 85");
    return vw_ok();
}

vw_status vw_bench_sphere(vw_queue *queue, const vw_sphere *sphere) {
    bool is_cpu = vw_device_is_cpu(vw_queue_device(queue));
    cutting job = {queue, sphere, .count = is_cpu ? CPU_BATCH : GPU_BATCH};
    printf("%s\n", vw_device_model(vw_queue_device(queue)));
    VW_TRY(vw_image_encoder_open(queue, &job.encoder));
    vw_status status =
        vw_queue_alloc(queue, (size_t)job.count * PICTURE_BYTES, (void **)&job.pixels);
    vw_limit_threads(1);
    if (!VW_FAILED(status))
        status = run_trials(&job, is_cpu ? "One core:" : "GPU");
    vw_limit_threads(0);
    vw_queue_free(queue, job.pixels);
    vw_image_encoder_close(job.encoder);
    return status;
}
