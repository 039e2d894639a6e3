#include "server/volume/spill.h"

#include "protocol/codec/bits.h"
#include "server/disk/disk.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COPY_BYTES = 64 * VW_BLOCK_BYTES, WRITE_BACK_BYTES = 4 << 20 };

// One slab's share of one plane.
typedef struct share {
    int plane;
    uint32_t size_bytes;
    uint64_t data_at, data_bytes; // in the temporary file
} share;

typedef struct slab {
    vw_bank bank;
    uint32_t table_bytes;
    uint32_t share_count, written, sizes_at; // the first share not yet written, and its sizes
    share *shares;                           // from the top plane down
    uint8_t *bytes;                          // the bricks' records, then each share's sizes
} slab;

struct vw_spill {
    vw_shape shape;
    int descriptor;
    uint64_t size;
    uint32_t segment_count, slab_count;
    slab slabs[];
};

vw_status vw_spill_open(const vw_shape *shape, int descriptor, vw_spill **spill) {
    *spill = calloc(1, sizeof **spill + vw_bank_count(shape) * sizeof(slab));
    if (!*spill)
        return vw_no_memory();
    (*spill)->shape = *shape;
    (*spill)->descriptor = descriptor;
    (*spill)->slab_count = vw_bank_count(shape);
    return vw_ok();
}

void vw_spill_close(vw_spill *spill) {
    for (uint32_t i = 0; spill && i < spill->slab_count; i++) {
        free(spill->slabs[i].shares);
        free(spill->slabs[i].bytes);
    }
    free(spill);
}

// Where each plane's share starts while a slab is sorted, at [plane - VW_LOWEST_PLANE].
typedef struct cursors {
    uint64_t data[VW_FILE_PLANES];
    uint32_t sizes[VW_FILE_PLANES];
} cursors;

// Moves the cursors over all segments, and copies them if there is somewhere to copy to.
static void sort_segments(const vw_coded_brick *bricks, uint32_t count, cursors *at, uint8_t *sizes,
                          uint8_t *data) {
    for (const vw_coded_brick *coded = bricks; coded < bricks + count; coded++) {
        int plane = vw_top_plane(&coded->brick) - VW_LOWEST_PLANE;
        for (uint32_t k = 0, done = 0; k < vw_segment_count(&coded->brick); k++, plane--) {
            uint8_t unused[VW_MAX_VARINT_BYTES];
            at->sizes[plane] +=
                vw_write_varint(coded->sizes[k], data ? sizes + at->sizes[plane] : unused);
            if (data)
                memcpy(data + at->data[plane], coded->bytes + done, coded->sizes[k]);
            at->data[plane] += coded->sizes[k];
            done += coded->sizes[k];
        }
    }
}

vw_status vw_spill_add(vw_spill *spill, uint32_t layer, uint32_t z, const vw_bank *bank,
                       vw_coded_brick *bricks) {
    slab *own = &spill->slabs[layer * vw_bricks_along(&spill->shape, 2) + z];
    uint32_t count = vw_bricks_per_slab(&spill->shape);
    vw_type type = vw_layer_type(&spill->shape, layer);
    own->bank = *bank;
    for (uint32_t i = 0; i < count; i++) {
        if (layer % vw_layers_per_channel(&spill->shape))
            bricks[i].brick.flags |= VW_REST;
        uint8_t unused[VW_MAX_RECORD_BYTES];
        own->table_bytes += vw_write_record(&bricks[i].brick, type, unused);
        spill->segment_count += vw_segment_count(&bricks[i].brick);
    }
    cursors at = {0};
    sort_segments(bricks, count, &at, NULL, NULL);
    share shares[VW_FILE_PLANES];
    uint64_t data_bytes = 0;
    uint32_t bytes = own->sizes_at = own->table_bytes, used = 0;
    for (int i = VW_FILE_PLANES - 1; i >= 0; i--) {
        if (!at.sizes[i])
            continue;
        share next = {i + VW_LOWEST_PLANE, at.sizes[i], spill->size + data_bytes, at.data[i]};
        shares[used++] = next;
        at.sizes[i] = bytes;
        at.data[i] = data_bytes;
        bytes += next.size_bytes;
        data_bytes += next.data_bytes;
    }
    uint8_t *data = malloc(data_bytes + 1);
    own->bytes = malloc(bytes + 1);
    own->shares = malloc(used * sizeof(share) + 1);
    vw_status status = data && own->bytes && own->shares ? vw_ok() : vw_no_memory();
    if (data && own->bytes && own->shares) {
        memcpy(own->shares, shares, used * sizeof(share));
        own->share_count = used;
        for (size_t i = 0, done = 0; i < count; i++)
            done += vw_write_record(&bricks[i].brick, type, own->bytes + done);
        sort_segments(bricks, count, &at, own->bytes, data);
        status = vw_disk_write(spill->descriptor, data, data_bytes);
        spill->size += data_bytes;
    }
    free(data);
    return status;
}

static vw_status write_at(int descriptor, const void *bytes, size_t size, uint64_t offset) {
    if (lseek(descriptor, (off_t)offset, SEEK_SET) < 0)
        return vw_fail_errno("cannot write");
    return vw_disk_write(descriptor, bytes, size);
}

static vw_status write_front(const vw_spill *spill, const char *description, int descriptor,
                             vw_header *header) {
    *header = (vw_header){.shape = spill->shape, .segment_count = spill->segment_count};
    if (strlen(description) > VW_MAX_JSON_BYTES)
        return vw_fail(VW_LIMIT, "the volume's description is over 256 MiB");
    header->description_bytes = strlen(description);
    for (uint32_t i = 0; i < spill->slab_count; i++)
        header->table_bytes += spill->slabs[i].table_bytes;
    header->stream_bytes = vw_front_bytes(header);
    size_t size = header->stream_bytes - VW_HEADER_BYTES;
    uint8_t *front = malloc(size);
    if (!front)
        return vw_no_memory();
    uint8_t *next = mempcpy(front, description, header->description_bytes);
    for (uint32_t i = 0; i < spill->slab_count; i++)
        next = mempcpy(next, &spill->slabs[i].bank, sizeof(vw_bank));
    for (uint32_t i = 0; i < spill->slab_count; i++)
        next = mempcpy(next, spill->slabs[i].bytes, spill->slabs[i].table_bytes);
    header->front_checksum = vw_checksum(front, size, VW_HEADER_BYTES);
    vw_status status = write_at(descriptor, front, size, VW_HEADER_BYTES);
    free(front);
    return status;
}

// A plane's data on its way out, and the place for its next checksum.
typedef struct plane_writer {
    int descriptor;
    uint64_t offset;
    uint8_t *sums;
    size_t held;
    uint8_t buffer[COPY_BYTES];
} plane_writer;

static vw_status flush(plane_writer *out) {
    for (size_t done = 0; done < out->held; done += VW_BLOCK_BYTES, out->sums += VW_CHECKSUM_BYTES)
        vw_store(out->sums,
                 vw_checksum(out->buffer + done, VW_MIN(out->held - done, VW_BLOCK_BYTES),
                             out->offset + done),
                 VW_CHECKSUM_BYTES);
    VW_TRY(write_at(out->descriptor, out->buffer, out->held, out->offset));
    // The disk starts now, so that the sync at the end has less to wait for.
    if (out->offset / WRITE_BACK_BYTES != (out->offset + out->held) / WRITE_BACK_BYTES)
        (void)sync_file_range(out->descriptor, 0, (off_t)VW_ROUND_UP(out->offset, WRITE_BACK_BYTES),
                              SYNC_FILE_RANGE_WRITE);
    out->offset += out->held;
    out->held = 0;
    return vw_ok();
}

static const share *next_share(const slab *own, int plane) {
    bool has = own->written < own->share_count && own->shares[own->written].plane == plane;
    return has ? &own->shares[own->written] : NULL;
}

static vw_status copy_shares(vw_spill *spill, int plane, uint8_t *sizes, plane_writer *out) {
    for (slab *own = spill->slabs; own < spill->slabs + spill->slab_count; own++) {
        const share *part = next_share(own, plane);
        if (!part)
            continue;
        sizes = mempcpy(sizes, own->bytes + own->sizes_at, part->size_bytes);
        own->sizes_at += part->size_bytes;
        own->written++;
        for (uint64_t done = 0; done < part->data_bytes;) {
            size_t size = VW_MIN(part->data_bytes - done, COPY_BYTES - out->held);
            VW_TRY(vw_disk_read(spill->descriptor, out->buffer + out->held, size,
                                part->data_at + done));
            done += size;
            out->held += size;
            if (out->held == COPY_BYTES)
                VW_TRY(flush(out));
        }
    }
    return flush(out);
}

static vw_status write_plane(vw_spill *spill, int plane, plane_writer *out) {
    uint64_t size_bytes = 0, data_bytes = 0, head_at = out->offset;
    for (uint32_t i = 0; i < spill->slab_count; i++) {
        const share *part = next_share(&spill->slabs[i], plane);
        size_bytes += part ? part->size_bytes : 0;
        data_bytes += part ? part->data_bytes : 0;
    }
    if (!size_bytes)
        return vw_ok();
    size_t head_bytes = vw_plane_head_bytes(size_bytes, data_bytes);
    uint8_t *head = malloc(head_bytes);
    if (!head)
        return vw_no_memory();
    vw_store(head, head_bytes, 4);
    out->offset += head_bytes;
    out->sums = head + 4 + size_bytes;
    vw_status status = copy_shares(spill, plane, head + 4, out);
    if (!VW_FAILED(status)) {
        vw_store(out->sums, vw_checksum(head, head_bytes - VW_CHECKSUM_BYTES, head_at),
                 VW_CHECKSUM_BYTES);
        status = write_at(out->descriptor, head, head_bytes, head_at);
    }
    free(head);
    return status;
}

vw_status vw_spill_write(vw_spill *spill, const char *description, int descriptor,
                         vw_header *header) {
    VW_TRY(write_front(spill, description, descriptor, header));
    plane_writer out;
    out.descriptor = descriptor;
    out.offset = header->stream_bytes;
    out.held = 0;
    for (int plane = VW_RUNS_PLANE; plane >= VW_LOWEST_PLANE; plane--)
        VW_TRY(write_plane(spill, plane, &out));
    header->file_bytes = header->stream_bytes = out.offset;
    return vw_ok();
}
