#include "server/volume/bricks.h"

#include "gpu/cpu/parallel.h"
#include "server/disk/disk.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PIECE_BYTES = 64 * VW_BLOCK_BYTES, HALF_STAGING = VW_STAGING_BYTES / 2, ALIGNMENT = 64 };

struct vw_bricks {
    vw_batch batch;
    void *memory;
};

// Consecutive blocks of one plane, and their place in the batch's data.
typedef struct piece {
    uint64_t offset, place;
    uint32_t size, plane;
} piece;

// A batch lies in one allocation: its tables, its data, and the slack.
typedef struct plan {
    uint8_t *tables;
    size_t table_bytes;
    vw_segment *segments;
    vw_brick *bricks;
    uint32_t count;
    vw_bank *banks;
    piece *pieces;
    size_t piece_count;
    uint64_t data_bytes;
} plan;

static vw_status plan_tables(const vw_index *index, uint64_t end, const uint32_t *list,
                             uint32_t count, int lowest, plan *p) {
    size_t segments = 0, banks = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (list[i] >= vw_brick_count(&index->header.shape) || (i > 0 && list[i] <= list[i - 1]))
            return vw_fail(VW_INVALID, "the list of bricks does not ascend inside the volume");
        segments += vw_segment_count(&index->bricks[list[i]]);
        banks += i == 0 || index->bricks[list[i]].bank != index->bricks[list[i - 1]].bank;
    }
    p->table_bytes = VW_ROUND_UP(segments * sizeof(vw_segment) + count * sizeof(vw_brick) +
                                     banks * sizeof(vw_bank) + 1,
                                 ALIGNMENT);
    p->tables = calloc(1, p->table_bytes);
    if (!p->tables)
        return vw_no_memory();
    p->segments = (vw_segment *)p->tables;
    p->bricks = (vw_brick *)(p->segments + segments);
    p->banks = (vw_bank *)(p->bricks + count);
    segments = banks = 0;
    for (uint32_t i = 0; i < count; i++) {
        vw_brick brick = index->bricks[list[i]];
        if (i == 0 || brick.bank != index->bricks[list[i - 1]].bank)
            p->banks[banks++] = index->banks[brick.bank];
        brick.bank = banks - 1;
        brick.first_segment = segments;
        brick.received = vw_usable_segments(index, list[i], end, lowest);
        segments += brick.received;
        p->bricks[p->count++] = brick;
    }
    return vw_ok();
}

// Adds the blocks from `from` up to `to` to the data.
static vw_status add_blocks(plan *p, uint32_t plane, uint64_t from, uint64_t to) {
    while (from < to) {
        piece *last = p->piece_count ? &p->pieces[p->piece_count - 1] : NULL;
        if (!last || last->offset + last->size != from || last->size == MAX_PIECE_BYTES) {
            if (!vw_grow(&p->pieces, p->piece_count, sizeof *p->pieces))
                return vw_no_memory();
            last = &p->pieces[p->piece_count++];
            *last = (piece){from, p->data_bytes, 0, plane};
        }
        uint32_t size = VW_MIN(to - from, MAX_PIECE_BYTES - last->size);
        last->size += size;
        p->data_bytes += size;
        from += size;
    }
    return vw_ok();
}

static vw_status plan_plane(const vw_index *index, uint32_t number, const uint32_t *list, plan *p) {
    const vw_plane *plane = &index->planes[number];
    uint64_t held = 0; // the data so far ends with this plane's bytes up to here
    for (uint32_t i = 0; i < p->count; i++) {
        const vw_brick *brick = &p->bricks[i];
        uint32_t k = (uint32_t)(vw_top_plane(brick) - plane->number);
        if (k >= brick->received)
            continue;
        vw_segment segment = index->segments[index->bricks[list[i]].first_segment + k];
        uint64_t start = vw_segment_offset(segment) - plane->data_at;
        uint64_t end = start + vw_segment_size(segment);
        if (end > held) {
            uint64_t from = VW_MAX(held, start - start % VW_BLOCK_BYTES);
            held = VW_MIN(VW_ROUND_UP(end, VW_BLOCK_BYTES), plane->data_bytes);
            VW_TRY(add_blocks(p, number, plane->data_at + from, plane->data_at + held));
        }
        p->segments[brick->first_segment + k] =
            vw_segment_at(p->data_bytes - (held - start), vw_segment_size(segment));
    }
    return vw_ok();
}

static vw_status make_plan(vw_file *file, const uint32_t *list, uint32_t count, double threshold,
                           plan *p) {
    const vw_index *index = NULL;
    uint64_t end = 0;
    VW_TRY(vw_file_index(file, &index, &end));
    VW_TRY(plan_tables(index, end, list, count, vw_lowest_plane(threshold), p));
    for (uint32_t plane = 0; plane < index->planes_added; plane++)
        VW_TRY(plan_plane(index, plane, list, p));
    return vw_ok();
}

static uint64_t planned_bytes(const plan *p) {
    return p->table_bytes + p->data_bytes + VW_BATCH_SLACK;
}

static void free_plan(plan *p) {
    free(p->tables);
    free(p->pieces);
}

vw_status vw_bricks_measure(vw_file *file, const uint32_t *list, uint32_t count, double threshold,
                            uint64_t *bytes) {
    plan p = {0};
    vw_status status = make_plan(file, list, count, threshold, &p);
    *bytes = planned_bytes(&p);
    free_plan(&p);
    return status;
}

typedef struct reading {
    const vw_file *file;
    const piece *pieces;
    uint8_t *bytes; // for the first piece
} reading;

static vw_status read_piece(void *context, size_t index) {
    const reading *job = context;
    const piece *own = &job->pieces[index];
    return vw_file_read_blocks(job->file, own->plane, own->offset, own->size,
                               job->bytes + (own->place - job->pieces[0].place));
}

// One half of the staging memory is read into while the other is uploaded.
static vw_status read_data(const vw_file *file, vw_queue *queue, const plan *p, uint8_t *data) {
    uint8_t *staging = vw_queue_staging(queue);
    if (!staging)
        return vw_parallel(p->piece_count, read_piece, &(reading){file, p->pieces, data});
    VW_TRY(vw_queue_wait(queue));
    for (size_t first = 0, half = 0; first < p->piece_count; half ^= HALF_STAGING) {
        size_t count = 0, size = 0;
        while (first + count < p->piece_count &&
               size + p->pieces[first + count].size <= HALF_STAGING)
            size += p->pieces[first + count++].size;
        VW_TRY(vw_parallel(count, read_piece, &(reading){file, p->pieces + first, staging + half}));
        VW_TRY(vw_queue_wait(queue));
        VW_TRY(vw_queue_upload(queue, data + p->pieces[first].place, staging + half, size));
        first += count;
    }
    return vw_queue_wait(queue);
}

static vw_status load(const vw_file *file, vw_queue *queue, const plan *p, vw_bricks *bricks) {
    static const uint8_t slack[VW_BATCH_SLACK];
    VW_TRY(vw_queue_alloc(queue, planned_bytes(p), &bricks->memory));
    uint8_t *memory = bricks->memory, *data = memory + p->table_bytes;
    bricks->batch = (vw_batch){
        .type = vw_brick_type(vw_file_shape(file)->type),
        .bricks = (const vw_brick *)(memory + ((uint8_t *)p->bricks - p->tables)),
        .segments = (const vw_segment *)memory,
        .banks = (const vw_bank *)(memory + ((uint8_t *)p->banks - p->tables)),
        .data = data,
    };
    for (uint32_t i = 0; i < p->count; i++) {
        const vw_brick *brick = &p->bricks[i];
        vw_batch *batch = &bricks->batch;
        batch->most_planes = VW_MAX(batch->most_planes, VW_MIN(brick->received, brick->planes));
        batch->has_wide |= vw_kind(brick) == VW_WIDE;
        batch->has_runs |= vw_kind(brick) == VW_RUNS;
        batch->has_tails |= (brick->flags & VW_TAIL) != 0;
    }
    VW_TRY(vw_queue_upload(queue, memory, p->tables, p->table_bytes));
    VW_TRY(vw_queue_upload(queue, data + p->data_bytes, slack, sizeof slack));
    return read_data(file, queue, p, data);
}

vw_status vw_bricks_load(vw_file *file, vw_queue *queue, const uint32_t *list, uint32_t count,
                         double threshold, vw_bricks **bricks) {
    vw_bricks *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return vw_no_memory();
    plan p = {0};
    vw_status status = make_plan(file, list, count, threshold, &p);
    if (!VW_FAILED(status))
        status = load(file, queue, &p, loaded);
    free_plan(&p);
    if (VW_FAILED(status))
        vw_bricks_free(queue, loaded);
    else
        *bricks = loaded;
    return status;
}

void vw_bricks_free(vw_queue *queue, vw_bricks *bricks) {
    if (bricks)
        vw_queue_free(queue, bricks->memory);
    free(bricks);
}

const vw_batch *vw_bricks_batch(const vw_bricks *bricks) {
    return &bricks->batch;
}
