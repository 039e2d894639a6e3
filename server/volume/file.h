// An open .vxw file. It never changes, so any number of threads may read it at once.
#pragma once

#include "protocol/index.h"
#include "server/volume/description.h"

#define VW_WHOLE_FILE UINT64_MAX

typedef struct vw_file vw_file;

// Reads and checks the header and the description; the brick index is read on first use.
// With a `byte_limit` it uses only that prefix, and the file may be cut short. With VW_WHOLE_FILE a
// cut file is an error. Messages do not name the path: add it where the user may see it.
vw_status vw_file_open(const char *path, uint64_t byte_limit, vw_file **file);
void vw_file_close(vw_file *file);

const vw_shape *vw_file_shape(const vw_file *file);
const vw_description *vw_file_description(const vw_file *file);

// The length of the prefix that ends with the last plane. It holds no patient identifiers, and it
// is what the planes channel sends.
uint64_t vw_file_stream_bytes(const vw_file *file);

// Whether decoding with this threshold, inside the byte limit, gives every stored value.
vw_status vw_file_is_exact(vw_file *file, double threshold, bool *exact);

// The lowest and highest stored value of `count` bricks from `first`. NaN and infinity are left
// out; a brick of nothing else has its lowest above its highest.
vw_status vw_file_brick_ranges(vw_file *file, uint32_t first, uint32_t count, double (*ranges)[2]);

// Where the bricks' segments lie, and the last place up to which the byte limit lets them be read.
vw_status vw_file_index(vw_file *file, const vw_index **index, uint64_t *end);

// Reads whole blocks of one of the index's planes, from the file's byte `offset`, and checks them.
vw_status vw_file_read_blocks(const vw_file *file, uint32_t plane, uint64_t offset, size_t size,
                              uint8_t *bytes);

// A new reference to what vw_writer_finish was given; an empty object if that is past the limit.
vw_status vw_file_identity(const vw_file *file, json_t **identity);

// Visits the source's headers in the order that they were added.
typedef vw_status (*vw_header_visitor)(void *context, const char *kind, const void *bytes,
                                       size_t size);
vw_status vw_file_each_header(const vw_file *file, vw_header_visitor visit, void *context);
