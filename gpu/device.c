#include "gpu/backend.h"
#include "gpu/stream.h"

#include <stdlib.h>
#include <string.h>

#ifndef VW_HAVE_CUDA
int vw_cuda_device_count(void) {
    return 0;
}

vw_status vw_cuda_open(int ordinal, vw_device **device) {
    (void)ordinal;
    (void)device;
    return vw_fail(VW_UNSUPPORTED, "this voxwire was built without CUDA");
}
#endif

vw_status vw_device_open(const char *name, vw_device **device) {
    if (strcmp(name, "auto") == 0)
        return VW_FAILED(vw_cuda_open(0, device)) ? vw_cpu_open(device) : vw_ok();
    if (strcmp(name, "cpu") == 0)
        return vw_cpu_open(device);
    if (strcmp(name, "cuda") == 0)
        return vw_cuda_open(0, device);
    if (strncmp(name, "cuda:", 5) == 0) {
        char *end = NULL;
        long ordinal = strtol(name + 5, &end, 10);
        if (end != name + 5 && *end == '\0' && ordinal >= 0 && ordinal <= INT16_MAX)
            return vw_cuda_open((int)ordinal, device);
    }
    return vw_fail(VW_INVALID, "unknown device \"%s\": use auto, cpu, cuda or cuda:N", name);
}

void vw_device_close(vw_device *device) {
    if (device)
        device->backend->close(device);
}

bool vw_device_is_cpu(const vw_device *device) {
    return device->is_cpu;
}

const char *vw_device_model(const vw_device *device) {
    return device->model;
}

uint64_t vw_device_free_bytes(const vw_device *device) {
    return device->backend->free_bytes(device);
}

vw_status vw_pinned_alloc(vw_device *device, size_t bytes, void **memory) {
    return device->backend->pinned_alloc(device, bytes, memory);
}

void vw_pinned_free(vw_device *device, void *memory) {
    if (memory)
        device->backend->pinned_free(memory);
}

vw_status vw_queue_open(vw_device *device, vw_queue **queue) {
    return device->backend->queue_open(device, queue);
}

void vw_queue_close(vw_queue *queue) {
    if (queue)
        queue->device->backend->queue_close(queue);
}

vw_device *vw_queue_device(const vw_queue *queue) {
    return queue->device;
}

vw_status vw_queue_alloc(vw_queue *queue, size_t bytes, void **memory) {
    return queue->device->backend->alloc(queue, bytes, memory);
}

void vw_queue_free(vw_queue *queue, void *memory) {
    if (memory)
        queue->device->backend->free(queue, memory);
}

void *vw_queue_stream(__attribute__((unused)) vw_queue *queue) {
#ifdef VW_HAVE_CUDA
    if (!queue->device->is_cpu)
        return vw_cuda_stream(queue);
#endif
    return NULL;
}

uint8_t *vw_queue_staging(const vw_queue *queue) {
    return queue->staging;
}

vw_status vw_queue_upload(vw_queue *queue, void *device_memory, const void *host, size_t bytes) {
    return queue->device->backend->copy(queue, device_memory, host, bytes);
}

vw_status vw_queue_download(vw_queue *queue, void *host, const void *device_memory, size_t bytes) {
    return queue->device->backend->copy(queue, host, device_memory, bytes);
}

vw_status vw_queue_decode(vw_queue *queue, const vw_batch *batch, const vw_target *targets,
                          uint32_t count, const vw_output *output) {
    if (output->level < 0 || output->level > VW_MAX_LEVEL)
        return vw_fail(VW_INVALID, "the resolution level is 0, 1 or 2");
    return count ? queue->device->backend->decode(queue, batch, targets, count, output) : vw_ok();
}

vw_status vw_queue_wait(vw_queue *queue) {
    bool damaged = false;
    VW_TRY(queue->device->backend->wait(queue, &damaged));
    return damaged ? vw_fail(VW_DAMAGED, "the volume is damaged: a brick does not decode")
                   : vw_ok();
}
