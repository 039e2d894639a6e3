// What follows the planes in a .vxw file: the identity, then the source's headers, as zstd frames.
#pragma once

#include "protocol/container.h"
#include "server/volume/file.h"

typedef struct vw_trailer vw_trailer;

// Collects headers in `descriptor`, an empty file that stays the caller's.
vw_status vw_trailer_open(int descriptor, vw_trailer **trailer);
void vw_trailer_close(vw_trailer *trailer);

vw_status vw_trailer_add(vw_trailer *trailer, const char *kind, const void *bytes, size_t size);

// Appends both parts to the stream that `header` describes, and adds them to it.
vw_status vw_trailer_write(vw_trailer *trailer, const json_t *identity, int descriptor,
                           vw_header *header);

vw_status vw_trailer_identity(int descriptor, const vw_header *header, json_t **identity);
vw_status vw_trailer_each_header(int descriptor, const vw_header *header, vw_header_visitor visit,
                                 void *context);
