// Orbits a volume far larger than the memory budget, tiled from the one that was given.
#include "server/bench/bench.h"
#include "server/bench/request.h"
#include "server/disk/disk.h"
#include "server/volume/bricks.h"
#include "server/volume/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 2048, FRAMES = 120 };

static const uint64_t BUDGET_BYTES = 4000000000;

static const struct {
    const char *name;
    int iso;
} surfaces[] = {{"skin", -400}, {"bone", 300}};

static void tile_slice(const vw_shape *shape, const char *slice, char *tiled) {
    size_t voxel_bytes = (size_t)vw_type_bytes(shape->type) * shape->channels;
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x += shape->dims[0])
            memcpy(tiled + (y * SIDE + x) * voxel_bytes,
                   slice + y % shape->dims[1] * shape->dims[0] * voxel_bytes,
                   VW_MIN(shape->dims[0], SIDE - x) * voxel_bytes);
}

// `voxels` has room for the file's, and `tiled` for a slice of the result.
static vw_status write_tiles(vw_file *file, vw_queue *queue, char *voxels, char *tiled,
                             const char *path) {
    const vw_shape *shape = vw_file_shape(file);
    const uint32_t *dims = shape->dims;
    VW_TRY(vw_read_box(file, queue, &(vw_read){.box.size = {dims[0], dims[1], dims[2]}}, voxels));
    vw_writer *writer = NULL;
    VW_TRY(vw_writer_open(
        path, &(vw_shape){{SIDE, SIDE, SIDE}, shape->channels, 1, shape->type, false}, &writer));
    size_t slice_bytes = (size_t)dims[0] * dims[1] * shape->channels * vw_type_bytes(shape->type);
    vw_status status = vw_ok();
    for (uint32_t z = 0; z < SIDE && !VW_FAILED(status); z++) {
        tile_slice(shape, voxels + z % dims[2] * slice_bytes, tiled);
        status = vw_writer_add_slices(writer, tiled, 1);
    }
    vw_description description = *vw_file_description(file);
    description.positions_mm = NULL;
    description.slice_rescale = NULL;
    if (!VW_FAILED(status))
        status = vw_writer_finish(writer, &description, NULL);
    vw_writer_close(writer);
    return status;
}

static vw_status tile_file(vw_file *file, const char *path) {
    const vw_shape *shape = vw_file_shape(file);
    size_t voxel_bytes = (size_t)vw_type_bytes(shape->type) * shape->channels;
    char *voxels = malloc(voxel_bytes * shape->dims[0] * shape->dims[1] * shape->dims[2]);
    char *tiled = malloc(voxel_bytes * SIDE * SIDE);
    vw_device *host = NULL;
    vw_queue *queue = NULL;
    vw_status status = vw_device_open("cpu", &host);
    if (!VW_FAILED(status))
        status = vw_queue_open(host, &queue);
    if (!VW_FAILED(status))
        status = voxels && tiled ? write_tiles(file, queue, voxels, tiled, path) : vw_no_memory();
    vw_queue_close(queue);
    vw_device_close(host);
    free(voxels);
    free(tiled);
    return status;
}

// The first picture is reported apart: the others start from the bricks of the one before.
static vw_status orbit(vw_engine *engine, const char *path, size_t surface) {
    vw_cost first = {0}, sum = {0};
    double slowest_ms = 0;
    vw_engine_forget(engine, path);
    for (int frame = 0; frame <= FRAMES; frame++) {
        vw_cost cost;
        VW_TRY(vw_time_picture(
            engine, path, json_pack("{ss si}", "mode", "surface", "iso", surfaces[surface].iso),
            frame * 360.0 / FRAMES, frame ? &cost : &first));
        if (frame == 0)
            continue;
        sum.ms += cost.ms;
        sum.cast_ms += cost.cast_ms;
        sum.decoded_bricks += cost.decoded_bricks;
        sum.passes += cost.passes;
        slowest_ms = VW_MAX(slowest_ms, cost.ms);
    }
    const char *name = surfaces[surface].name;
    vw_report(first.ms, "ms", "large %s, first picture", name);
    vw_report(1e3 * FRAMES / sum.ms, "pictures/s", "large %s, orbiting", name);
    vw_report(slowest_ms, "ms", "large %s, slowest picture", name);
    vw_report(sum.cast_ms / FRAMES, "ms", "large %s, rays of a picture", name);
    vw_report((double)sum.decoded_bricks / FRAMES, "bricks", "large %s, decoded for a picture",
              name);
    vw_report((double)sum.passes / FRAMES, "passes", "large %s, for a picture", name);
    return vw_ok();
}

static vw_status tile_and_orbit(const char *tile, const char *device, const char *folder) {
    char path[PATH_MAX];
    vw_file *file = NULL;
    VW_TRY(vw_path(path, "%s/large.vxw", folder));
    VW_TRY(vw_file_open(tile, VW_WHOLE_FILE, &file));
    vw_status status = tile_file(file, path);
    vw_file_close(file);
    VW_TRY(status);

    vw_engine *engine = NULL;
    VW_TRY(vw_engine_open(&(vw_engine_options){device, BUDGET_BYTES, 1}, &engine));
    printf("Orbiting %d^3 voxels in %.0f GB, %.0f degrees a picture, at %d x %d\n", SIDE,
           (double)BUDGET_BYTES / 1e9, 360.0 / FRAMES, vw_timed_side(engine),
           vw_timed_side(engine));
    for (size_t i = 0; i < VW_COUNT(surfaces) && !VW_FAILED(status); i++)
        status = orbit(engine, path, i);
    vw_engine_close(engine);
    return status;
}

vw_status vw_bench_large(const char *path, const char *device) {
    char folder[PATH_MAX];
    VW_TRY(vw_scratch_open(NULL, folder));
    vw_status status = tile_and_orbit(path, device, folder);
    vw_scratch_close(folder);
    return status;
}
