// Queues on the devices that this machine has.
#pragma once

#include "gpu/device.h"
#include "tests/unit/support.h"

#include <string.h>

// Skips the test where there is no such device.
static inline vw_queue *open_queue(const char *name) {
    vw_device *device = NULL;
    vw_queue *queue = NULL;
    if (strcmp(name, "cuda") == 0 && vw_cuda_device_count() == 0)
        skip();
    assert_ok(vw_device_open(name, &device));
    assert_ok(vw_queue_open(device, &queue));
    return queue;
}

static inline void close_queue(vw_queue *queue) {
    vw_device *device = vw_queue_device(queue);
    vw_queue_close(queue);
    vw_device_close(device);
}

static inline uint8_t *upload(vw_queue *queue, const void *bytes, size_t size) {
    void *memory = NULL;
    assert_ok(vw_queue_alloc(queue, size, &memory));
    assert_ok(vw_queue_upload(queue, memory, bytes, size));
    return memory;
}
