// Seeded volumes of every type, shape and kind of content, and a .vxw file of each.
#pragma once

#include "server/disk/disk.h"
#include "server/volume/bricks.h"
#include "server/volume/writer.h"
#include "tests/unit/queues.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum content {
    SMOOTH,
    NOISE,
    EXTREMES,
    PADDED,
    REGIONS,
    SPARSE,
    STEPPED,
    FLAT,
    CONTENTS
} content;

typedef struct volume {
    vw_shape shape;
    size_t count, bytes;
    uint8_t *voxels;
    char folder[PATH_MAX], path[PATH_MAX];
} volume;

static inline void set_value(volume *v, size_t i, double value, uint64_t bits, bool use_bits) {
    size_t bytes = vw_type_bytes(v->shape.type);
    float single = (float)value;
    if (!use_bits)
        bits = (uint64_t)(int64_t)value;
    if (!use_bits && v->shape.type >= VW_F32)
        memcpy(&bits, v->shape.type == VW_F32 ? (void *)&single : (void *)&value, bytes);
    memcpy(v->voxels + i * bytes, &bits, bytes);
}

static inline void fill_volume(volume *v, content kind, uint64_t *seed) {
    int bits = 8 * (int)vw_type_bytes(v->shape.type);
    double height = ldexp(1, 2 + (int)(next_random(seed) % (VW_MIN(bits, 32) - 3)));
    double scale = v->shape.type >= VW_F32 ? ldexp(1, (int)(next_random(seed) % 200) - 150) : 1;
    uint32_t grain = 1 + next_random(seed) % 40;
    const uint32_t *dims = v->shape.dims;
    for (size_t i = 0; i < v->count; i++) {
        size_t at = i / v->shape.channels, x = at % dims[0], y = at / dims[0] % dims[1],
               z = at / dims[0] / dims[1];
        size_t channel = i % v->shape.channels, region = (x + z) / 23 * 7 + (y * y + x) / 400 % 3;
        uint64_t noise = (uint64_t)next_random(seed) << 32 | next_random(seed),
                 top = 1ULL << (bits - 1);
        double wave =
            height * (1 + sin(0.2 * x + 0.1 * z + channel) * cos(0.15 * y)) / 2 + noise % grain;
        const uint64_t extremes[] = {0, top - 1, top, UINT64_MAX, 0x7f800000, 0xff800000, 1};
        if (kind == NOISE || kind == EXTREMES)
            set_value(v, i, 0, kind == NOISE ? noise : extremes[noise % VW_COUNT(extremes)], true);
        else if (kind == PADDED)
            set_value(v, i, x + y < 20 || x > y + 30 ? 0 : 50 + wave / 4, 0, false);
        else if (kind == REGIONS)
            set_value(v, i, (double)region, 0, false);
        else if (kind == SPARSE)
            set_value(v, i, noise % 499 ? 0 : wave * scale, 0, false);
        else
            set_value(v, i,
                      scale * (kind == FLAT      ? height
                               : kind == STEPPED ? 8 * floor(wave / 8)
                                                 : wave),
                      0, false);
    }
}

// Case `number` of a sequence that goes through every type with every content.
static inline volume make_volume(int number) {
    static const uint32_t sides[] = {1, 2, 3, 5, 8, 15, 16, 17, 31, 32, 32, 32, 33, 47, 64, 64, 70};
    uint64_t seed = number;
    volume v = {.shape = {.channels = 1, .times = 1, .type = number % VW_TYPE_COUNT}};
    content kind = number / VW_TYPE_COUNT % CONTENTS;
    for (int axis = 0; axis < 3; axis++)
        v.shape.dims[axis] =
            number == 0 ? 1 : sides[next_random(&seed) % (VW_COUNT(sides) - 4 * (axis == 2))];
    v.shape.channels = next_random(&seed) % 7 ? 1 : 3;
    v.shape.times = next_random(&seed) % 7 ? 1 : 2;
    v.shape.labels = (kind == REGIONS || kind == NOISE) && next_random(&seed) % 3 == 0;
    v.count = (size_t)v.shape.dims[0] * v.shape.dims[1] * v.shape.dims[2] * v.shape.channels *
              v.shape.times;
    v.bytes = v.count * vw_type_bytes(v.shape.type);
    v.voxels = malloc(v.bytes);
    fill_volume(&v, kind, &seed);
    return v;
}

// Starts the file, and adds the slices in uneven helpings.
static inline vw_writer *start_file(volume *v) {
    assert_ok(vw_scratch_open(NULL, v->folder));
    assert_ok(vw_path(v->path, "%s/volume.vxw", v->folder));
    vw_writer *writer = NULL;
    assert_ok(vw_writer_open(v->path, &v->shape, &writer));
    uint64_t seed = v->count;
    for (uint32_t done = 0, slices = v->shape.dims[2] * v->shape.times; done < slices;) {
        uint32_t count = 1 + next_random(&seed) % (slices - done);
        assert_ok(vw_writer_add_slices(writer, v->voxels + v->bytes / slices * done, count));
        done += count;
    }
    return writer;
}

static inline void write_file(volume *v) {
    vw_writer *writer = start_file(v);
    vw_description description = vw_description_default();
    assert_ok(vw_writer_finish(writer, &description, NULL));
    vw_writer_close(writer);
}

static inline void free_volume(volume *v) {
    if (v->folder[0])
        vw_scratch_close(v->folder);
    free(v->voxels);
}

static inline vw_read whole(const vw_shape *shape, int level, double threshold) {
    vw_read read = {.level = level, .threshold = threshold};
    for (int axis = 0; axis < 3; axis++)
        read.box.size[axis] = vw_at_level(shape->dims[axis], level);
    return read;
}
