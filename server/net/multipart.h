// Splits a multipart body that is whole in memory.
#pragma once

#include "protocol/status.h"

#include <stddef.h>

typedef struct vw_part {
    char file_name[1024]; // as the client gave it; empty for a part that is not a file
    const char *bytes;
    size_t size;
} vw_part;

typedef vw_status (*vw_part_visitor)(void *context, const vw_part *part);

// `content_type` is the header's whole value, with the boundary.
vw_status vw_each_part(const char *content_type, const char *body, size_t size,
                       vw_part_visitor visit, void *context);
