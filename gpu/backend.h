// What a back end supplies to device.c. Each back end's device and queue start with these structs.
#pragma once

#include "gpu/device.h"

typedef struct vw_backend {
    void (*close)(vw_device *device);
    uint64_t (*free_bytes)(const vw_device *device);
    vw_status (*pinned_alloc)(vw_device *device, size_t bytes, void **memory);
    void (*pinned_free)(void *memory);
    vw_status (*queue_open)(vw_device *device, vw_queue **queue);
    void (*queue_close)(vw_queue *queue);
    vw_status (*alloc)(vw_queue *queue, size_t bytes, void **memory);
    void (*free)(vw_queue *queue, void *memory);
    vw_status (*copy)(vw_queue *queue, void *to, const void *from, size_t bytes);
    vw_status (*decode)(vw_queue *queue, const vw_batch *batch, const vw_target *targets,
                        uint32_t count, const vw_output *output);
    vw_status (*wait)(vw_queue *queue, bool *damaged);
} vw_backend;

struct vw_device {
    const vw_backend *backend;
    bool is_cpu;
    char model[256];
};

struct vw_queue {
    vw_device *device;
    uint8_t *staging;
};

#ifdef __cplusplus
extern "C" {
#endif

vw_status vw_cpu_open(vw_device **device);
vw_status vw_cuda_open(int ordinal, vw_device **device);

#ifdef __cplusplus
}
#endif
