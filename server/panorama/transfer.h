// Brings a decoded frame into a device's memory, and says how its colours are stored. For video.c.
#pragma once

#include "gpu/sphere.h"
#include "server/panorama/media.h"

// Starts zeroed but for the queue.
typedef struct vw_transfer_buffers {
    vw_queue *queue;
    uint8_t *pinned, *memory;
    size_t size;
    struct SwsContext *scaler; // for the few layouts that a sphere does not take
    struct AVFrame *converted;
} vw_transfer_buffers;

void vw_transfer_buffers_free(vw_transfer_buffers *buffers);

// `frame` is the left eye. It lasts while `decoded` does, and until the buffers are next used.
vw_status vw_transfer_frame(vw_transfer_buffers *buffers, const struct AVFrame *decoded,
                            const vw_media_facts *facts, vw_frame *frame);
