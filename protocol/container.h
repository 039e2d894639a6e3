// The layout of a .vxw file: its header, its table of bricks, and the head of each plane.
//
// These functions only read and write memory that the caller owns. One that can fail returns what
// is wrong as a constant string, or NULL. docs/format.md specifies the bytes.
#pragma once

#include "protocol/codec/brick.h"

enum {
    VW_FORMAT_VERSION = 1,
    VW_HEADER_BYTES = 72,
    VW_CHECKSUM_BYTES = 4,
    VW_BLOCK_BYTES = 4096, // of a plane's data, under one checksum
    VW_FILE_PLANES = VW_RUNS_PLANE - VW_LOWEST_PLANE + 1,
    VW_MAX_RECORD_BYTES = 21,
    VW_MAX_VARINT_BYTES = 3,
    VW_MAX_JSON_BYTES = 256 << 20, // of the description, and of the identity
    VW_MAX_SOURCE_HEADER_BYTES = 1 << 30,
};

typedef struct vw_header {
    vw_shape shape;
    uint32_t description_bytes, table_bytes, identity_bytes;
    uint32_t segment_count;
    uint32_t front_checksum; // of the description, the banks and the table
    uint64_t stream_bytes;   // up to the end of the last plane
    uint64_t file_bytes;
} vw_header;

// Seeded with the place in the file, so that sound bytes in the wrong place fail too.
uint32_t vw_checksum(const void *bytes, size_t size, uint64_t offset);

void vw_write_header(const vw_header *header, uint8_t bytes[VW_HEADER_BYTES]);
const char *vw_read_header(const uint8_t bytes[VW_HEADER_BYTES], vw_header *header);

// A bank for each slab of each layer.
uint32_t vw_bank_count(const vw_shape *shape);

// Where the first plane starts. All before it is needed to decode anything.
uint64_t vw_front_bytes(const vw_header *header);

// The type that a layer's bricks are coded as.
vw_type vw_layer_type(const vw_shape *shape, uint32_t layer);

// A double as a float and two integers that restore it, and back.
void vw_split_double(uint64_t bits, uint32_t parts[3]);
uint64_t vw_join_double(const uint32_t parts[3]);

// These return the bytes written.
size_t vw_write_record(const vw_brick *brick, vw_type type, uint8_t *out);
size_t vw_write_varint(uint32_t value, uint8_t *out);

// Reads a brick's record at *at, and moves past it. False where it makes no sense.
bool vw_read_record(const uint8_t **at, const uint8_t *end, vw_type type, vw_brick *brick);
bool vw_read_varint(const uint8_t **at, const uint8_t *end, uint32_t *value);

// The size of a plane's head: that size, its segments' sizes, and the checksums.
uint64_t vw_plane_head_bytes(uint64_t size_bytes, uint64_t data_bytes);
