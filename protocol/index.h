// Where each brick's segments lie in a .vxw file, learnt from its front and its planes' heads.
//
// The caller reads the bytes, from a file or as they arrive, and owns all memory. Failures are as
// in container.h. Any thread may read an index while no plane is being added.
#pragma once

#include "protocol/container.h"

typedef struct vw_plane {
    int number;
    uint32_t segments;
    uint64_t sums_at; // the checksums of its blocks
    uint64_t data_at, data_bytes;
} vw_plane;

typedef struct vw_index {
    vw_header header;
    vw_segment *segments; // brick by brick; offsets are into the file
    vw_brick *bricks;
    vw_bank *banks;
    vw_plane planes[VW_FILE_PLANES]; // in file order
    uint32_t plane_count, planes_added;
    uint64_t next_plane_at;
} vw_index;

// The memory that an index needs besides its struct, aligned to 8 bytes.
uint64_t vw_index_bytes(const vw_header *header);

// Checks the front: `front` holds the bytes after the header, up to vw_front_bytes.
const char *vw_check_front(const vw_header *header, const uint8_t *front);

// Starts an index from a front that was checked.
const char *vw_start_index(vw_index *index, const vw_header *header, const uint8_t *front,
                           void *memory);

// Reads the size of the next plane's head from its first four bytes.
const char *vw_next_head_bytes(const vw_index *index, const uint8_t first[4], uint32_t *bytes);

// Adds the plane whose head lies at next_plane_at.
const char *vw_add_plane(vw_index *index, const uint8_t *head, uint32_t bytes);

// The last place at or before `limit` where a block of the added planes ends.
uint64_t vw_checkable_end(const vw_index *index, uint64_t limit);

// Checks `size` bytes of a plane from the start of a block, against that block's checksum onward.
const char *vw_check_blocks(const uint8_t *data, uint64_t size, uint64_t offset,
                            const uint8_t *sums);

// The lowest plane that a threshold keeps.
int vw_lowest_plane(double threshold);

// How many of a brick's segments end by `end` and lie in planes from `lowest` up.
uint32_t vw_usable_segments(const vw_index *index, uint32_t brick, uint64_t end, int lowest);
