// vw_read_box: decodes a box a chunk of bricks at a time.
#include "server/volume/bricks.h"

#include "protocol/codec/values.h"

#include <string.h>

// A chunk's voxels fit in a queue's staging memory.
enum { CHUNK_BRICKS = VW_STAGING_BYTES / sizeof(uint32_t) / VW_BRICK_VOXELS };

typedef struct box_reader {
    vw_file *file;
    vw_queue *queue;
    const vw_shape *shape;
    const vw_read *read;
    uint8_t *voxels;
    uint32_t parts; // layers to decode for each channel
    size_t scratch_bytes;
    void *scratch; // on the device
} box_reader;

typedef struct chunk {
    vw_box bricks;
    vw_box cover;  // the bricks' voxels
    vw_box wanted; // those of them inside the box
} chunk;

static uint32_t side(const box_reader *r, int axis) {
    return vw_brick_side(axis) >> r->read->level;
}

static size_t volume_of(const vw_box *box) {
    return (size_t)box->size[0] * box->size[1] * box->size[2];
}

static size_t index_in(const vw_box *box, uint32_t x, uint32_t y, uint32_t z) {
    return ((size_t)(z - box->origin[2]) * box->size[1] + (y - box->origin[1])) * box->size[0] +
           (x - box->origin[0]);
}

// Decodes a channel of the chunk into `voxels`, which hold `frame` once for each part.
static vw_status decode_chunk(const box_reader *r, const chunk *c, uint32_t channel, void *voxels,
                              const vw_box *frame) {
    uint32_t list[CHUNK_BRICKS], count = 0, layer = vw_layer(r->shape, r->read->time, channel);
    vw_target targets[CHUNK_BRICKS];
    const uint32_t *first = c->bricks.origin, *size = c->bricks.size;
    for (uint32_t part = 0; part < r->parts; part++) {
        for (size_t i = 0; i < volume_of(&c->bricks); i++, count++) {
            uint32_t x = first[0] + i % size[0], y = first[1] + i / size[0] % size[1];
            uint32_t z = first[2] + i / size[0] / size[1];
            list[count] = vw_brick_at(r->shape, layer + part, x, y, z);
            size_t offset = index_in(frame, x * side(r, 0), y * side(r, 1), z * side(r, 2));
            targets[count] = (vw_target){part * volume_of(frame) + offset, count};
        }
    }
    vw_bricks *bricks = NULL;
    VW_TRY(vw_bricks_load(r->file, r->queue, list, count, r->read->threshold, &bricks));
    vw_output output = {voxels, frame->size[0], (uint64_t)frame->size[0] * frame->size[1],
                        r->read->level};
    vw_status status = vw_queue_decode(r->queue, vw_bricks_batch(bricks), targets, count, &output);
    vw_bricks_free(r->queue, bricks);
    return status;
}

static void copy_row(const box_reader *r, const uint8_t *from, size_t part_stride, size_t count,
                     uint8_t *to) {
    size_t bytes = vw_type_bytes(r->shape->type), step = bytes * r->shape->channels;
    if (r->shape->type == VW_F64) {
        for (size_t x = 0; x < count; x++) {
            const uint32_t *first = (const uint32_t *)from + x;
            double nearest = vw_float_of(*first);
            if (r->parts == 1)
                memcpy(to + x * step, &nearest, 8);
            else
                vw_store(to + x * step,
                         vw_join_double(
                             (uint32_t[3]){*first, first[part_stride], first[2 * part_stride]}),
                         8);
        }
    } else if (step == bytes) {
        memcpy(to, from, count * bytes);
    } else {
        for (size_t x = 0; x < count; x++)
            for (size_t i = 0; i < bytes; i++)
                to[x * step + i] = from[x * bytes + i];
    }
}

static void copy_wanted(const box_reader *r, const chunk *c, uint32_t channel,
                        const uint8_t *cover) {
    size_t bytes = vw_type_bytes(r->shape->type),
           coded = vw_type_bytes(vw_brick_type(r->shape->type));
    const uint32_t *first = c->wanted.origin, *size = c->wanted.size;
    for (uint32_t z = first[2]; z < first[2] + size[2]; z++) {
        for (uint32_t y = first[1]; y < first[1] + size[1]; y++) {
            size_t to = index_in(&r->read->box, first[0], y, z) * r->shape->channels + channel;
            copy_row(r, cover + index_in(&c->cover, first[0], y, z) * coded, volume_of(&c->cover),
                     size[0], r->voxels + to * bytes);
        }
    }
}

static vw_status read_chunk(box_reader *r, const chunk *c) {
    uint8_t *staging = vw_queue_staging(r->queue);
    if (!staging && vw_layer(r->shape, 1, 0) == 1 &&
        volume_of(&c->wanted) == volume_of(&c->cover)) {
        VW_TRY(decode_chunk(r, c, 0, r->voxels, &r->read->box));
        return vw_queue_wait(r->queue);
    }
    if (!r->scratch)
        VW_TRY(vw_queue_alloc(r->queue, r->scratch_bytes, &r->scratch));
    size_t bytes = r->parts * volume_of(&c->cover) * vw_type_bytes(vw_brick_type(r->shape->type));
    for (uint32_t channel = 0; channel < r->shape->channels; channel++) {
        VW_TRY(decode_chunk(r, c, channel, r->scratch, &c->cover));
        if (staging)
            VW_TRY(vw_queue_download(r->queue, staging, r->scratch, bytes));
        VW_TRY(vw_queue_wait(r->queue));
        copy_wanted(r, c, channel, staging ? staging : r->scratch);
    }
    return vw_ok();
}

// The chunk at `index` of those that divide `all` into boxes of `step` bricks.
static chunk chunk_at(const box_reader *r, const vw_box *all, const uint32_t step[3],
                      size_t index) {
    const vw_box *box = &r->read->box;
    chunk c;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t along = VW_CEIL_DIV(all->size[axis], step[axis]),
                 skipped = index % along * step[axis];
        index /= along;
        c.bricks.origin[axis] = all->origin[axis] + skipped;
        c.bricks.size[axis] = VW_MIN(step[axis], all->size[axis] - skipped);
        uint32_t start = c.bricks.origin[axis] * side(r, axis);
        uint32_t end = VW_MIN(start + c.bricks.size[axis] * side(r, axis),
                              vw_at_level(r->shape->dims[axis], r->read->level));
        c.cover.origin[axis] = start;
        c.cover.size[axis] = end - start;
        c.wanted.origin[axis] = VW_MAX(start, box->origin[axis]);
        c.wanted.size[axis] =
            VW_MIN(end, box->origin[axis] + box->size[axis]) - c.wanted.origin[axis];
    }
    return c;
}

static bool lies_inside(const vw_shape *shape, const vw_read *read) {
    bool inside = read->time < shape->times && read->level >= 0 && read->level <= VW_MAX_LEVEL;
    for (int axis = 0; inside && axis < 3; axis++)
        inside =
            read->box.size[axis] > 0 && (uint64_t)read->box.origin[axis] + read->box.size[axis] <=
                                            vw_at_level(shape->dims[axis], read->level);
    return inside;
}

vw_status vw_read_box(vw_file *file, vw_queue *queue, const vw_read *read, void *voxels) {
    box_reader r = {file, queue, vw_file_shape(file), read, voxels, 1, 0, NULL};
    if (!lies_inside(r.shape, read))
        return vw_fail(VW_INVALID, "the box does not lie inside the volume");
    bool exact = false;
    VW_TRY(vw_file_is_exact(file, read->threshold, &exact));
    if (exact && read->level == 0)
        r.parts = vw_layers_per_channel(r.shape);

    vw_box all;
    uint32_t step[3], room = CHUNK_BRICKS / r.parts;
    size_t chunks = 1;
    r.scratch_bytes = r.parts * vw_type_bytes(vw_brick_type(r.shape->type));
    for (int axis = 0; axis < 3; axis++) {
        all.origin[axis] = read->box.origin[axis] / side(&r, axis);
        all.size[axis] =
            VW_CEIL_DIV(read->box.origin[axis] + read->box.size[axis], side(&r, axis)) -
            all.origin[axis];
        step[axis] = VW_MIN(all.size[axis], room);
        room /= step[axis];
        chunks *= VW_CEIL_DIV(all.size[axis], step[axis]);
        r.scratch_bytes *= step[axis] * side(&r, axis);
    }
    vw_status status = vw_ok();
    for (size_t i = 0; i < chunks && !VW_FAILED(status); i++) {
        chunk c = chunk_at(&r, &all, step, i);
        status = read_chunk(&r, &c);
    }
    vw_queue_free(queue, r.scratch);
    return status;
}
