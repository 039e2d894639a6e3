#include "protocol/container.h"

#include "protocol/codec/values.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static const uint64_t MAGIC = 0x0a1a0a0d57585689; // \x89 V X W \r \n \x1a \n
static const uint64_t MAX_FILE_BYTES = 1ULL << (63 - VW_SIZE_BITS);

_Static_assert(sizeof(vw_bank) == 184, "a bank is stored as it lies in memory");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "numbers are stored as they lie in memory");

uint32_t vw_checksum(const void *bytes, size_t size, uint64_t offset) {
    return (uint32_t)XXH3_64bits_withSeed(bytes, size, offset);
}

static void put(uint8_t **at, uint64_t value, size_t bytes) {
    vw_store(*at, value, bytes);
    *at += bytes;
}

static uint64_t get(const uint8_t **at, size_t bytes) {
    *at += bytes;
    return vw_load(*at - bytes, bytes);
}

void vw_write_header(const vw_header *header, uint8_t bytes[VW_HEADER_BYTES]) {
    uint8_t *at = bytes;
    put(&at, MAGIC, 8);
    put(&at, VW_FORMAT_VERSION, 2);
    put(&at, header->shape.type, 1);
    put(&at, header->shape.labels, 1);
    for (int axis = 0; axis < 3; axis++)
        put(&at, header->shape.dims[axis], 4);
    put(&at, header->shape.channels, 4);
    put(&at, header->shape.times, 4);
    put(&at, header->description_bytes, 4);
    put(&at, header->table_bytes, 4);
    put(&at, header->stream_bytes, 8);
    put(&at, header->file_bytes, 8);
    put(&at, header->identity_bytes, 4);
    put(&at, header->segment_count, 4);
    put(&at, header->front_checksum, 4);
    put(&at, vw_checksum(bytes, VW_HEADER_BYTES - VW_CHECKSUM_BYTES, 0), VW_CHECKSUM_BYTES);
}

// Readers allocate by these numbers, so each must be backed by bytes of the file.
static bool sizes_agree(const vw_header *header) {
    uint64_t bricks = vw_brick_count(&header->shape);
    return header->description_bytes <= VW_MAX_JSON_BYTES && header->table_bytes >= 2 * bricks &&
           header->table_bytes <= VW_MAX_RECORD_BYTES * bricks &&
           header->segment_count <= VW_MAX_SEGMENTS * bricks &&
           vw_front_bytes(header) + header->segment_count <= header->stream_bytes &&
           header->stream_bytes <= header->file_bytes && header->file_bytes < MAX_FILE_BYTES &&
           header->identity_bytes <= header->file_bytes - header->stream_bytes;
}

const char *vw_read_header(const uint8_t bytes[VW_HEADER_BYTES], vw_header *header) {
    const uint8_t *at = bytes;
    if (get(&at, 8) != MAGIC)
        return "this is not a .vxw file";
    if (get(&at, 2) != VW_FORMAT_VERSION)
        return "the file is damaged, or needs a newer voxwire: its format version is unknown";
    header->shape.type = (vw_type)get(&at, 1);
    uint64_t flags = get(&at, 1);
    header->shape.labels = flags & 1;
    for (int axis = 0; axis < 3; axis++)
        header->shape.dims[axis] = (uint32_t)get(&at, 4);
    header->shape.channels = (uint32_t)get(&at, 4);
    header->shape.times = (uint32_t)get(&at, 4);
    header->description_bytes = (uint32_t)get(&at, 4);
    header->table_bytes = (uint32_t)get(&at, 4);
    header->stream_bytes = get(&at, 8);
    header->file_bytes = get(&at, 8);
    header->identity_bytes = (uint32_t)get(&at, 4);
    header->segment_count = (uint32_t)get(&at, 4);
    header->front_checksum = (uint32_t)get(&at, 4);
    if (get(&at, VW_CHECKSUM_BYTES) != vw_checksum(bytes, VW_HEADER_BYTES - VW_CHECKSUM_BYTES, 0))
        return "the file is damaged: its header fails its checksum";
    const char *problem = vw_shape_problem(&header->shape);
    if (!problem && (flags > 1 || !sizes_agree(header)))
        problem = "the file is damaged: its header contradicts itself";
    return problem;
}

uint32_t vw_bank_count(const vw_shape *shape) {
    return vw_brick_count(shape) / vw_bricks_per_slab(shape);
}

uint64_t vw_front_bytes(const vw_header *header) {
    return VW_HEADER_BYTES + (uint64_t)header->description_bytes +
           (uint64_t)vw_bank_count(&header->shape) * sizeof(vw_bank) + header->table_bytes;
}

vw_type vw_layer_type(const vw_shape *shape, uint32_t layer) {
    return layer % vw_layers_per_channel(shape) ? VW_U32 : vw_brick_type(shape->type);
}

// Processors differ in what they make of a NaN, so a NaN predicts nothing.
static uint64_t widened(uint32_t bits) {
    double value = vw_float_of(bits);
    uint64_t wide = 0;
    if (!__builtin_isnan(value))
        __builtin_memcpy(&wide, &value, sizeof wide);
    return wide;
}

void vw_split_double(uint64_t bits, uint32_t parts[3]) {
    double value;
    __builtin_memcpy(&value, &bits, sizeof value);
    parts[0] = vw_bits_of((float)value);
    // Rounding errs either way, so the low word is offset to keep small errors together.
    uint64_t rest = bits - widened(parts[0]) + (1U << 31);
    parts[1] = (uint32_t)(rest >> 32);
    parts[2] = (uint32_t)rest;
}

uint64_t vw_join_double(const uint32_t parts[3]) {
    return widened(parts[0]) + ((uint64_t)parts[1] << 32 | parts[2]) - (1U << 31);
}

size_t vw_write_record(const vw_brick *brick, vw_type type, uint8_t *out) {
    uint8_t *at = out;
    put(&at, brick->flags & ~VW_REST, 1);
    put(&at, brick->min, vw_type_bytes(type));
    if (vw_kind(brick) != VW_CONSTANT)
        put(&at, brick->max, vw_type_bytes(type));
    if (vw_has_wavelet(brick)) {
        put(&at, brick->planes, 1);
        put(&at, brick->mean, 1);
    }
    if (brick->flags & VW_SCALED)
        put(&at, (uint16_t)brick->exponent, 2);
    if (brick->flags & (VW_PADDED | VW_FLOAT)) {
        put(&at, (uint32_t)brick->low, 4);
        put(&at, (uint32_t)brick->high, 4);
    }
    return (size_t)(at - out);
}

static bool wavelet_is_sound(const vw_brick *brick, vw_type type) {
    int bits = 8 * (int)vw_type_bytes(type);
    bool is_float = brick->flags & VW_FLOAT, wide = vw_kind(brick) == VW_WIDE;
    if (is_float != (type == VW_F32) || brick->planes > vw_depth(brick) + VW_MAX_SHIFT)
        return false;
    if (is_float ? brick->exponent <= VW_LOWEST_FLOAT_PLANE || brick->exponent > 127
                 : brick->exponent < 0 || brick->exponent >= bits)
        return false;
    if (brick->flags & VW_TAIL && (!wide || bits != 32))
        return false;
    if (brick->flags & VW_PADDED && (brick->flags & (VW_TAIL | VW_FLOAT) || brick->planes == 0))
        return false;
    return brick->low > -VW_WIDE_RANGE && brick->low <= brick->high &&
           brick->high < VW_WIDE_RANGE &&
           brick->high - brick->low < (wide ? VW_WIDE_RANGE : VW_NARROW_RANGE);
}

bool vw_read_record(const uint8_t **at, const uint8_t *end, vw_type type, vw_brick *brick) {
    uint8_t copy[VW_MAX_RECORD_BYTES] = {0};
    const uint8_t *start = *at;
    if (end - start < VW_MAX_RECORD_BYTES)
        start = __builtin_memcpy(copy, start, (size_t)(end - start));
    const uint8_t *next = start;
    uint32_t bytes = vw_type_bytes(vw_brick_type(type)), mask = UINT32_MAX >> (32 - 8 * bytes);
    *brick = (vw_brick){.flags = (uint8_t)get(&next, 1)};
    brick->max = brick->min = (uint32_t)get(&next, bytes);
    if (vw_kind(brick) != VW_CONSTANT)
        brick->max = (uint32_t)get(&next, bytes);
    if (vw_has_wavelet(brick)) {
        brick->planes = (uint8_t)get(&next, 1);
        brick->mean = (uint8_t)get(&next, 1);
    }
    if (brick->flags & VW_SCALED)
        brick->exponent = (int16_t)get(&next, 2);
    if (brick->flags & (VW_PADDED | VW_FLOAT)) {
        brick->low = (int32_t)get(&next, 4);
        brick->high = (int32_t)get(&next, 4);
    } else {
        brick->high = (int32_t)(((brick->max - brick->min) & mask) >> (brick->exponent & 31));
    }
    if (next - start > end - *at)
        return false;
    *at += next - start;
    return vw_has_wavelet(brick) ? brick->flags < 2 * VW_SCALED && wavelet_is_sound(brick, type)
                                 : brick->flags <= VW_KIND_MASK;
}

size_t vw_write_varint(uint32_t value, uint8_t *out) {
    size_t count = 0;
    for (; value >= 0x80; value >>= 7)
        out[count++] = (uint8_t)(value | 0x80);
    out[count++] = (uint8_t)value;
    return count;
}

bool vw_read_varint(const uint8_t **at, const uint8_t *end, uint32_t *value) {
    *value = 0;
    for (int i = 0; i < VW_MAX_VARINT_BYTES && *at < end; i++) {
        uint8_t byte = *(*at)++;
        *value |= (uint32_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80)
            return true;
    }
    return false;
}

uint64_t vw_plane_head_bytes(uint64_t size_bytes, uint64_t data_bytes) {
    return 4 + size_bytes + (VW_CEIL_DIV(data_bytes, VW_BLOCK_BYTES) + 1) * VW_CHECKSUM_BYTES;
}
