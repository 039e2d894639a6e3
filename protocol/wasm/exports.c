// The WebAssembly decoder: one .vxw stream at a time, decoded while its bytes arrive.
//
// Put the header at header_pointer() and call open(). Then put the stream, header included, at
// stream_pointer(), and call advance() with the number of bytes there. A function that can fail
// returns 0, or the address of a message that ends with a 0 byte.
#include "protocol/codec/decode.h"
#include "protocol/index.h"

#define EXPORT(name) __attribute__((export_name(#name)))

enum { PAGE_BYTES = 1 << 16, ALIGNMENT = 64 };

static const char NO_MEMORY[] = "there is not enough memory for the volume";

extern uint8_t heap_base __asm__("__heap_base");

static uint8_t first_bytes[VW_HEADER_BYTES];
static vw_header header;
static vw_index stream_index;
static uint8_t *stream;
static void *index_memory;
static uint64_t heap_end;
static uint64_t checked; // all planes' data up to here has passed its checksums
static bool indexed;

// Memory that lasts until the next open(), or 0.
static void *allocate(uint64_t bytes) {
    uint64_t start = VW_ROUND_UP(heap_end, ALIGNMENT),
             pages = VW_CEIL_DIV(start + bytes, PAGE_BYTES);
    uint64_t held = __builtin_wasm_memory_size(0);
    if (pages >= PAGE_BYTES ||
        (pages > held && __builtin_wasm_memory_grow(0, (size_t)(pages - held)) == SIZE_MAX))
        return NULL;
    heap_end = start + bytes;
    return &heap_base + (start - (uintptr_t)&heap_base);
}

EXPORT(reserve) void *reserve(uint32_t bytes) {
    return allocate(bytes);
}

EXPORT(header_bytes) uint32_t header_bytes(void) {
    return VW_HEADER_BYTES;
}

EXPORT(header_pointer) uint8_t *header_pointer(void) {
    return first_bytes;
}

EXPORT(open) const char *open_stream(void) {
    if (!heap_end)
        vw_fill_tables();
    heap_end = (uintptr_t)&heap_base;
    indexed = false;
    checked = 0;
    stream = NULL;
    const char *problem = vw_read_header(first_bytes, &header);
    if (problem)
        return problem;
    index_memory = allocate(vw_index_bytes(&header));
    stream = index_memory ? allocate(header.stream_bytes + VW_BATCH_SLACK) : NULL;
    return stream ? NULL : NO_MEMORY;
}

// x, y, z, channels, times, type, labels, the stream's bytes, and the description's.
EXPORT(field) double field(uint32_t which) {
    const vw_shape *shape = &header.shape;
    const uint64_t fields[] = {shape->dims[0],  shape->dims[1],      shape->dims[2],
                               shape->channels, shape->times,        shape->type,
                               shape->labels,   header.stream_bytes, header.description_bytes};
    return which < VW_COUNT(fields) ? (double)fields[which] : 0;
}

EXPORT(stream_pointer) uint8_t *stream_pointer(void) {
    return stream;
}

static const char *add_planes(uint64_t held) {
    vw_index *index = &stream_index;
    while (index->planes_added < index->plane_count && index->next_plane_at + 4 <= held) {
        uint32_t bytes = 0;
        const char *problem = vw_next_head_bytes(index, stream + index->next_plane_at, &bytes);
        if (problem || index->next_plane_at + bytes > held)
            return problem;
        problem = vw_add_plane(index, stream + index->next_plane_at, bytes);
        if (problem)
            return problem;
    }
    return NULL;
}

static const char *check_planes(uint64_t end) {
    for (uint32_t i = 0; i < stream_index.planes_added; i++) {
        const vw_plane *plane = &stream_index.planes[i];
        uint64_t from = VW_MAX(checked, plane->data_at);
        uint64_t to = VW_MIN(end, plane->data_at + plane->data_bytes);
        if (from >= to)
            continue;
        uint64_t sums =
            plane->sums_at + (from - plane->data_at) / VW_BLOCK_BYTES * VW_CHECKSUM_BYTES;
        const char *problem = vw_check_blocks(stream + from, to - from, from, stream + sums);
        if (problem)
            return problem;
        checked = to;
    }
    checked = VW_MAX(checked, end); // the last planes may have heads but no data
    return NULL;
}

EXPORT(advance) const char *advance(uint32_t held) {
    if (!stream || held < vw_front_bytes(&header))
        return NULL;
    const char *problem = NULL;
    if (!indexed) {
        problem = vw_check_front(&header, stream + VW_HEADER_BYTES);
        if (!problem)
            problem =
                vw_start_index(&stream_index, &header, stream + VW_HEADER_BYTES, index_memory);
        indexed = !problem;
    }
    if (!problem)
        problem = add_planes(held);
    return problem ? problem : check_planes(vw_checkable_end(&stream_index, held));
}

// Whether the functions below may be called.
EXPORT(ready) bool ready(void) {
    return indexed;
}

static bool are_bricks(uint32_t first, uint32_t count) {
    return indexed && (uint64_t)first + count <= vw_brick_count(&header.shape);
}

// The segments of these bricks that have arrived.
EXPORT(progress) uint32_t progress(uint32_t first, uint32_t count) {
    uint32_t segments = 0;
    for (uint32_t i = 0; i < count && are_bricks(first, count); i++)
        segments += vw_usable_segments(&stream_index, first + i, checked, VW_LOWEST_PLANE);
    return segments;
}

EXPORT(exact) bool exact(uint32_t first, uint32_t count) {
    if (!are_bricks(first, count))
        return false;
    uint32_t segments = 0;
    for (uint32_t i = 0; i < count; i++)
        segments += vw_segment_count(&stream_index.bricks[first + i]);
    return progress(first, count) == segments;
}

// Decodes bricks of one slab into their places in it. `slab` is its first voxel at that level.
EXPORT(decode)
const char *decode(uint32_t first, uint32_t count, int level, double threshold, void *slab) {
    const vw_shape *shape = &header.shape;
    if (!are_bricks(first, count) || level < 0 || level > VW_MAX_LEVEL)
        return "there are no such bricks";
    vw_batch batch = {.type = vw_brick_type(shape->type),
                      .segments = stream_index.segments,
                      .banks = stream_index.banks,
                      .data = stream};
    uint64_t width = vw_at_level(shape->dims[0], level);
    vw_output output = {slab, width, width * vw_at_level(shape->dims[1], level), level};
    int lowest = threshold > 0 ? vw_lowest_plane(threshold) : VW_LOWEST_PLANE;
    for (uint32_t i = first; i < first + count; i++) {
        vw_brick brick = stream_index.bricks[i];
        brick.received = (uint8_t)vw_usable_segments(&stream_index, i, checked, lowest);
        vw_box box = vw_brick_box(shape, i);
        if (!vw_decode_brick(vw_usable_routines(0), &batch, &brick, &output,
                             (box.origin[1] >> level) * width + (box.origin[0] >> level)))
            return "the volume is damaged: a brick does not decode";
    }
    return NULL;
}
