// The CPU or a CUDA device, behind one interface: memory, queues of work, and brick decoding.
//
// Any thread may use a device. A queue belongs to one thread at a time. Work on a queue runs in
// order and may still be running when a call returns; work on different queues overlaps.
#pragma once

#include "protocol/batch.h"
#include "protocol/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct vw_device vw_device;
typedef struct vw_queue vw_queue;

// `name` is "auto", "cpu", "cuda" or "cuda:N". Only "auto" falls back to the CPU.
vw_status vw_device_open(const char *name, vw_device **device);
void vw_device_close(vw_device *device);

// Starts the CUDA driver, so a process that will not compute should leave this to a child.
int vw_cuda_device_count(void);

bool vw_device_is_cpu(const vw_device *device);
const char *vw_device_model(const vw_device *device); // "NVIDIA H100 80GB HBM3", "CPU (AVX2)"
uint64_t vw_device_free_bytes(const vw_device *device);

// Pinned host memory, which copies to and from the device at full speed. Slow to allocate.
vw_status vw_pinned_alloc(vw_device *device, size_t bytes, void **memory);
void vw_pinned_free(vw_device *device, void *memory);

vw_status vw_queue_open(vw_device *device, vw_queue **queue);
void vw_queue_close(vw_queue *queue);
vw_device *vw_queue_device(const vw_queue *queue);

// Device memory, allocated and freed in the queue's order. Other queues may use it after a wait.
vw_status vw_queue_alloc(vw_queue *queue, size_t bytes, void **memory);
void vw_queue_free(vw_queue *queue, void *memory);

// VW_STAGING_BYTES of pinned memory for the queue's owner, or NULL where device memory is the
// host's.
enum { VW_STAGING_BYTES = 16 << 20 };
uint8_t *vw_queue_staging(const vw_queue *queue);

// Pinned host memory must stay as it is until the next wait; other memory is free on return.
vw_status vw_queue_upload(vw_queue *queue, void *device_memory, const void *host, size_t bytes);
vw_status vw_queue_download(vw_queue *queue, void *host, const void *device_memory, size_t bytes);

// Decodes a compact list of bricks. `targets` lies in host memory and is free on return.
vw_status vw_queue_decode(vw_queue *queue, const vw_batch *batch, const vw_target *targets,
                          uint32_t count, const vw_output *output);

// Waits for all work. Fails with VW_DAMAGED if a brick did not decode, or with VW_DEVICE.
vw_status vw_queue_wait(vw_queue *queue);

#ifdef __cplusplus
}
#endif
