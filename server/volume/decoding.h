// A .vxw file with a queue of its own to decode it on. One thread at a time may use it.
#pragma once

#include "server/volume/bricks.h"

typedef struct vw_decoding {
    vw_file *file;
    vw_device *device;
    vw_queue *queue;
} vw_decoding;

// The arguments are those of vw_file_open and vw_device_open.
vw_status vw_decoding_open(const char *path, uint64_t byte_limit, const char *device,
                           vw_decoding *decoding);
// It may be called again, or on one that is all zero.
void vw_decoding_close(vw_decoding *decoding);
