// Times what encodes: a whole volume in memory, and exact slices from a file that is not yet open.
#include "gpu/cpu/parallel.h"
#include "server/bench/bench.h"
#include "server/volume/bricks.h"
#include "server/volume/slice.h"
#include "server/volume/writer.h"

#include <stdlib.h>

typedef struct encoding {
    const char *path;
    vw_device *device;
    vw_queue *queue;
    vw_file *file;
    vw_shape shape; // of the first time point
    void *voxels;
    int axis;
    size_t size;
} encoding;

static vw_status run_with(const char *path, const char *device, vw_status (*run)(encoding *job)) {
    encoding job = {.path = path};
    vw_status status = vw_device_open(device, &job.device);
    if (!VW_FAILED(status))
        status = vw_queue_open(job.device, &job.queue);
    if (!VW_FAILED(status))
        status = vw_file_open(path, VW_WHOLE_FILE, &job.file);
    if (!VW_FAILED(status)) {
        job.shape = *vw_file_shape(job.file);
        job.shape.times = 1;
        status = run(&job);
    }
    free(job.voxels);
    vw_file_close(job.file);
    vw_queue_close(job.queue);
    vw_device_close(job.device);
    return status;
}

static vw_status encode(void *context) {
    encoding *job = context;
    uint8_t *bytes = NULL;
    vw_status status = vw_encode_stream(&job->shape, job->voxels, &bytes, &job->size);
    free(bytes);
    return status;
}

static vw_status time_encoding(encoding *job) {
    const uint32_t *dims = job->shape.dims;
    size_t count = (size_t)dims[0] * dims[1] * dims[2] * job->shape.channels;
    job->voxels = malloc(count * vw_type_bytes(job->shape.type));
    if (!job->voxels)
        return vw_no_memory();
    VW_TRY(vw_read_box(job->file, job->queue, &(vw_read){.box.size = {dims[0], dims[1], dims[2]}},
                       job->voxels));
    for (int limit = 1; limit >= 0; limit--) {
        double ms = 0;
        vw_limit_threads(limit);
        VW_TRY(vw_median_ms(encode, job, &ms));
        vw_report((double)count / ms / 1e3, "Mvoxel/s", "CPU encode, %s",
                  limit ? "one core" : "all cores");
    }
    vw_report(8.0 * (double)vw_file_stream_bytes(job->file) / (double)count /
                  vw_file_shape(job->file)->times,
              "bits/voxel", "Size without the source's headers");
    return vw_ok();
}

vw_status vw_bench_encode(const char *path, const char *device) {
    return run_with(path, device, time_encoding);
}

static vw_status slice(void *context) {
    encoding *job = context;
    vw_file *file = NULL;
    VW_TRY(vw_file_open(job->path, VW_WHOLE_FILE, &file));
    json_t *parameters =
        json_pack("{si si}", "axis", job->axis, "index", job->shape.dims[job->axis] / 2);
    vw_answer answer = {0};
    vw_status status = vw_slice_answer(file, job->queue, parameters, &answer);
    job->size = answer.size;
    vw_answer_free(&answer);
    json_decref(parameters);
    vw_file_close(file);
    return status;
}

static vw_status time_slices(encoding *job) {
    for (job->axis = 0; job->axis < 3; job->axis++) {
        double ms = 0;
        VW_TRY(vw_median_ms(slice, job, &ms));
        vw_report(ms, "ms", "%s exact slice across %c, cold, of %zu KB",
                  vw_device_is_cpu(job->device) ? "CPU" : "GPU", "xyz"[job->axis],
                  job->size / 1000);
    }
    return vw_ok();
}

vw_status vw_bench_slices(const char *path, const char *device) {
    return run_with(path, device, time_slices);
}
