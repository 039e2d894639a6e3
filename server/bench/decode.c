// Times decoding, from compressed bytes in the device's memory to voxels there.
#include "gpu/cpu/parallel.h"
#include "server/bench/bench.h"
#include "server/volume/bricks.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct trial {
    const char *name;
    double threshold;
    int level;
    double share; // of the bricks: those with the highest values, as an opacity function picks them
} trial;

static const trial trials[] = {
    {"lossless", 0, 0, 1},           {"threshold 1", 1, 0, 1},     {"threshold 2", 2, 0, 1},
    {"threshold 8", 8, 0, 1},        {"threshold 64", 64, 0, 1},   {"50% of bricks", 0, 0, 0.5},
    {"25% of bricks", 0, 0, 0.25},   {"5% of bricks", 0, 0, 0.05}, {"half resolution", 0, 1, 1},
    {"quarter resolution", 0, 2, 1},
};

typedef struct decoding {
    vw_file *file;
    vw_queue *queue;
    uint32_t total, count;
    double (*ranges)[2];
    uint32_t *list;
    vw_target *targets;
    vw_bricks *bricks;
    vw_output output;
} decoding;

static int highest_first(const void *a, const void *b, void *ranges) {
    double first = ((double (*)[2])ranges)[*(const uint32_t *)a][1];
    double second = ((double (*)[2])ranges)[*(const uint32_t *)b][1];
    return (first < second) - (first > second);
}

static int ascending(const void *a, const void *b) {
    return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

static void choose_bricks(decoding *job, const trial *t) {
    const vw_shape *shape = vw_file_shape(job->file);
    for (uint32_t i = 0; i < job->total; i++)
        job->list[i] = i;
    job->count = VW_MAX((uint32_t)(t->share * job->total), 1);
    qsort_r(job->list, job->total, sizeof *job->list, highest_first, job->ranges);
    qsort(job->list, job->count, sizeof *job->list, ascending);
    vw_output *out = &job->output;
    out->level = t->level;
    out->row_stride = vw_at_level(shape->dims[0], t->level);
    out->slice_stride = out->row_stride * vw_at_level(shape->dims[1], t->level);
    for (uint32_t i = 0; i < job->count; i++) {
        vw_box box = vw_brick_box(shape, job->list[i]);
        uint64_t offset =
            box.origin[0] + box.origin[1] * out->row_stride + box.origin[2] * out->slice_stride;
        job->targets[i] = (vw_target){offset >> t->level, i};
    }
}

static vw_status decode(void *context) {
    decoding *job = context;
    VW_TRY(vw_queue_decode(job->queue, vw_bricks_batch(job->bricks), job->targets, job->count,
                           &job->output));
    return vw_queue_wait(job->queue);
}

static vw_status load(void *context) {
    decoding *job = context;
    vw_bricks *bricks = NULL;
    VW_TRY(vw_bricks_load(job->file, job->queue, job->list, job->count, 0, &bricks));
    vw_bricks_free(job->queue, bricks);
    return vw_ok();
}

static vw_status time_trial(decoding *job, const trial *t, double *ms) {
    choose_bricks(job, t);
    VW_TRY(
        vw_bricks_load(job->file, job->queue, job->list, job->count, t->threshold, &job->bricks));
    vw_status status = vw_median_ms(decode, job, ms);
    vw_bricks_free(job->queue, job->bricks);
    return status;
}

static vw_status run_trials(decoding *job, double voxels) {
    const vw_device *device = vw_queue_device(job->queue);
    const char *name = vw_device_is_cpu(device) ? "CPU" : "GPU";
    double ms = 0;
    printf("%s\n", vw_device_model(device));
    for (size_t i = 0; i < VW_COUNT(trials); i++) {
        VW_TRY(time_trial(job, &trials[i], &ms));
        vw_report(ms, "ms", "%s decode, %s", name, trials[i].name);
    }
    VW_TRY(vw_median_ms(load, job, &ms));
    vw_report(ms, "ms", "%s load from the page cache, with checksums", name);
    if (!vw_device_is_cpu(device))
        return vw_ok();
    vw_limit_threads(1);
    vw_status status = time_trial(job, &trials[0], &ms);
    vw_limit_threads(0);
    VW_TRY(status);
    vw_report(voxels / ms / 1e3, "Mvoxel/s", "CPU decode, one core");
    return vw_ok();
}

static vw_status bench_on(vw_file *file, vw_device *device) {
    const vw_shape *shape = vw_file_shape(file);
    size_t voxels = (size_t)shape->dims[0] * shape->dims[1] * shape->dims[2];
    decoding job = {.file = file, .total = vw_bricks_per_layer(shape)};
    VW_TRY(vw_queue_open(device, &job.queue));
    job.ranges = calloc(job.total, sizeof *job.ranges);
    job.list = calloc(job.total, sizeof *job.list);
    job.targets = calloc(job.total, sizeof *job.targets);
    vw_status status = job.ranges && job.list && job.targets
                           ? vw_file_brick_ranges(file, 0, job.total, job.ranges)
                           : vw_no_memory();
    if (!VW_FAILED(status))
        status = vw_queue_alloc(job.queue, voxels * vw_type_bytes(vw_brick_type(shape->type)),
                                &job.output.voxels);
    if (!VW_FAILED(status))
        status = run_trials(&job, (double)voxels);
    vw_queue_free(job.queue, job.output.voxels);
    vw_queue_close(job.queue);
    free(job.ranges);
    free(job.list);
    free(job.targets);
    return status;
}

// A GPU is followed by the CPU, for comparison.
vw_status vw_bench_decode(const char *path, const char *device) {
    vw_file *file = NULL;
    VW_TRY(vw_file_open(path, VW_WHOLE_FILE, &file));
    vw_status status = vw_ok();
    for (bool was_cpu = false; !was_cpu && !VW_FAILED(status); device = "cpu") {
        vw_device *opened = NULL;
        status = vw_device_open(device, &opened);
        if (!VW_FAILED(status)) {
            was_cpu = vw_device_is_cpu(opened);
            status = bench_on(file, opened);
        }
        vw_device_close(opened);
    }
    vw_file_close(file);
    return status;
}
