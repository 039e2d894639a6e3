#include "protocol/index.h"

#include "protocol/codec/bits.h"

static const char BAD_TABLE[] = "the file is damaged: its table of bricks makes no sense";
static const char BAD_HEAD[] = "the file is damaged: the head of a plane makes no sense";

uint64_t vw_index_bytes(const vw_header *header) {
    return (uint64_t)header->segment_count * sizeof(vw_segment) +
           (uint64_t)vw_brick_count(&header->shape) * sizeof(vw_brick) +
           (uint64_t)vw_bank_count(&header->shape) * sizeof(vw_bank);
}

const char *vw_check_front(const vw_header *header, const uint8_t *front) {
    size_t size = (size_t)(vw_front_bytes(header) - VW_HEADER_BYTES);
    return vw_checksum(front, size, VW_HEADER_BYTES) == header->front_checksum
               ? NULL
               : "the file is damaged: its description or its table of bricks fails its checksum";
}

static bool bank_is_sound(const vw_bank *bank) {
    for (int band = 0; band < VW_BANDS; band++)
        for (int part = 0; part < 3; part++)
            if (bank->shift[band][part] > VW_MAX_SHIFT)
                return false;
    return true;
}

// Reads the bricks' records, and counts the segments in each plane, from the lowest.
static bool read_table(vw_index *index, const uint8_t *at, uint32_t counts[VW_FILE_PLANES]) {
    const vw_shape *shape = &index->header.shape;
    const uint8_t *end = at + index->header.table_bytes;
    uint32_t segments = 0, per_slab = vw_bricks_per_slab(shape), slabs = vw_bricks_along(shape, 2);
    for (uint32_t i = 0, count = vw_brick_count(shape); i < count; i++) {
        vw_brick *brick = &index->bricks[i];
        uint32_t layer = i / per_slab / slabs;
        if (!vw_read_record(&at, end, vw_layer_type(shape, layer), brick) ||
            (shape->labels && vw_has_wavelet(brick)))
            return false;
        if (layer % vw_layers_per_channel(shape))
            brick->flags |= VW_REST;
        vw_box box = vw_brick_box(shape, i);
        for (int axis = 0; axis < 3; axis++)
            brick->size[axis] = (uint8_t)box.size[axis];
        brick->bank = i / per_slab;
        brick->first_segment = segments;
        if (vw_kind(brick) == VW_RUNS) // any label but the background would be a wrong one
            brick->low = shape->labels ? 0 : (int32_t)brick->min;
        segments += vw_segment_count(brick);
        for (uint32_t k = 0; k < vw_segment_count(brick); k++)
            counts[vw_top_plane(brick) - VW_LOWEST_PLANE - k]++;
    }
    return at == end && segments == index->header.segment_count;
}

const char *vw_start_index(vw_index *index, const vw_header *header, const uint8_t *front,
                           void *memory) {
    uint32_t banks = vw_bank_count(&header->shape), counts[VW_FILE_PLANES] = {0};
    index->header = *header;
    index->segments = memory;
    index->bricks = (vw_brick *)(index->segments + header->segment_count);
    index->banks = (vw_bank *)(index->bricks + vw_brick_count(&header->shape));
    index->plane_count = index->planes_added = 0;
    index->next_plane_at = vw_front_bytes(header);
    __builtin_memset(index->segments, 0, header->segment_count * sizeof(vw_segment));
    front += header->description_bytes;
    __builtin_memcpy(index->banks, front, banks * sizeof(vw_bank));
    for (uint32_t i = 0; i < banks; i++)
        if (!bank_is_sound(&index->banks[i]))
            return BAD_TABLE;
    if (!read_table(index, front + banks * sizeof(vw_bank), counts))
        return BAD_TABLE;
    for (int i = VW_FILE_PLANES - 1; i >= 0; i--)
        if (counts[i])
            index->planes[index->plane_count++] =
                (vw_plane){.number = i + VW_LOWEST_PLANE, .segments = counts[i]};
    return index->plane_count == 0 && index->next_plane_at != header->stream_bytes ? BAD_TABLE
                                                                                   : NULL;
}

const char *vw_next_head_bytes(const vw_index *index, const uint8_t first[4], uint32_t *bytes) {
    uint64_t segments = index->planes[index->planes_added].segments;
    uint64_t left = index->header.stream_bytes - index->next_plane_at;
    *bytes = (uint32_t)vw_load(first, 4);
    return *bytes >= vw_plane_head_bytes(segments, 0) && *bytes <= left &&
                   *bytes <= vw_plane_head_bytes(VW_MAX_VARINT_BYTES * segments, left)
               ? NULL
               : BAD_HEAD;
}

const char *vw_add_plane(vw_index *index, const uint8_t *head, uint32_t bytes) {
    const uint8_t *at = head + 4, *end = head + bytes - VW_CHECKSUM_BYTES;
    if (vw_checksum(head, (size_t)(end - head), index->next_plane_at) !=
        vw_load(end, VW_CHECKSUM_BYTES))
        return "the file is damaged: the head of a plane fails its checksum";
    vw_plane *plane = &index->planes[index->planes_added];
    uint64_t offset = plane->data_at = index->next_plane_at + bytes;
    const vw_brick *last = index->bricks + vw_brick_count(&index->header.shape);
    for (const vw_brick *brick = index->bricks; brick < last; brick++) {
        uint32_t k = (uint32_t)(vw_top_plane(brick) - plane->number), size = 0;
        if (k >= vw_segment_count(brick))
            continue;
        if (!vw_read_varint(&at, end, &size) || size >> VW_SIZE_BITS ||
            size > index->header.stream_bytes - offset)
            return BAD_HEAD;
        index->segments[brick->first_segment + k] = vw_segment_at(offset, size);
        offset += size;
    }
    plane->sums_at = index->next_plane_at + (uint64_t)(at - head);
    plane->data_bytes = offset - plane->data_at;
    bool is_last = index->planes_added + 1 == index->plane_count;
    if (bytes != vw_plane_head_bytes((uint64_t)(at - head) - 4, plane->data_bytes) ||
        is_last != (offset == index->header.stream_bytes))
        return BAD_HEAD;
    index->next_plane_at = offset;
    index->planes_added++;
    return NULL;
}

uint64_t vw_checkable_end(const vw_index *index, uint64_t limit) {
    uint64_t end = 0;
    for (const vw_plane *plane = index->planes;
         plane < index->planes + index->planes_added && plane->data_at <= limit; plane++) {
        uint64_t held = limit - plane->data_at;
        end = plane->data_at +
              (held >= plane->data_bytes ? plane->data_bytes : held - held % VW_BLOCK_BYTES);
    }
    return end;
}

const char *vw_check_blocks(const uint8_t *data, uint64_t size, uint64_t offset,
                            const uint8_t *sums) {
    for (uint64_t done = 0; done < size; done += VW_BLOCK_BYTES, sums += VW_CHECKSUM_BYTES)
        if (vw_checksum(data + done, (size_t)VW_MIN(size - done, VW_BLOCK_BYTES), offset + done) !=
            vw_load(sums, VW_CHECKSUM_BYTES))
            return "the file is damaged: a plane fails its checksum";
    return NULL;
}

int vw_lowest_plane(double threshold) {
    int plane = VW_LOWEST_PLANE;
    double worth = 0x1p-211;
    for (; worth < threshold && plane < VW_RUNS_PLANE; plane++)
        worth *= 2;
    return plane;
}

uint32_t vw_usable_segments(const vw_index *index, uint32_t brick, uint64_t end, int lowest) {
    const vw_brick *record = &index->bricks[brick];
    const vw_segment *segments = index->segments + record->first_segment;
    int count = VW_CLAMP(vw_top_plane(record) - lowest + 1, 0, (int)vw_segment_count(record));
    while (count > 0 &&
           (!segments[count - 1].place ||
            vw_segment_offset(segments[count - 1]) + vw_segment_size(segments[count - 1]) > end))
        count--;
    return (uint32_t)count;
}
