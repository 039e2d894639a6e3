// A CUDA device: a queue is a stream, and memory comes from the device's stream-ordered pool.
#include "gpu/cuda/device.cuh"

#include "gpu/stream.h"

#include <stdio.h>
#include <stdlib.h>

// Freed memory up to this much stays in the pool, since mapping it again takes milliseconds.
static const uint64_t KEPT_BYTES = 512U << 20;

vw_status vw_cuda_status(cudaError_t error) {
    if (error == cudaSuccess)
        return vw_ok();
    (void)cudaGetLastError(); // or the next launch would report it again
    if (error == cudaErrorMemoryAllocation)
        return vw_fail(VW_NO_MEMORY, "the GPU is out of memory");
    return vw_fail(VW_DEVICE, "the GPU failed: %s", cudaGetErrorString(error));
}

static void enter(const vw_device *device) {
    (void)cudaSetDevice(((const vw_cuda_device *)device)->ordinal);
}

vw_cuda_queue *vw_cuda_enter(vw_queue *queue) {
    enter(queue->device);
    return (vw_cuda_queue *)queue;
}

void *vw_cuda_stream(vw_queue *queue) {
    return vw_cuda_enter(queue)->stream;
}

static void close_device(vw_device *device) {
    free(device);
}

static uint64_t free_bytes(const vw_device *device) {
    size_t available = 0, total = 0;
    enter(device);
    (void)cudaMemGetInfo(&available, &total);
    return available;
}

static vw_status pinned_alloc(vw_device *device, size_t bytes, void **memory) {
    enter(device);
    return vw_cuda_status(cudaHostAlloc(memory, bytes, cudaHostAllocPortable));
}

static void pinned_free(void *memory) {
    (void)cudaFreeHost(memory);
}

static void queue_close(vw_queue *queue) {
    vw_cuda_queue *own = vw_cuda_enter(queue);
    if (own->stream) {
        (void)cudaStreamSynchronize(own->stream);
        (void)cudaStreamDestroy(own->stream);
    }
    (void)cudaFreeHost(own->damaged);
    (void)cudaFreeHost(queue->staging);
    free(own);
}

static vw_status queue_open(vw_device *device, vw_queue **queue) {
    vw_cuda_queue *own = (vw_cuda_queue *)calloc(1, sizeof *own);
    if (!own)
        return vw_no_memory();
    own->base.device = device;
    vw_status status = pinned_alloc(device, sizeof *own->damaged, (void **)&own->damaged);
    if (!VW_FAILED(status))
        status = pinned_alloc(device, VW_STAGING_BYTES, (void **)&own->base.staging);
    if (!VW_FAILED(status))
        status = vw_cuda_status(cudaStreamCreateWithFlags(&own->stream, cudaStreamNonBlocking));
    if (VW_FAILED(status)) {
        queue_close(&own->base);
        return status;
    }
    *own->damaged = 0;
    *queue = &own->base;
    return vw_ok();
}

static vw_status queue_alloc(vw_queue *queue, size_t bytes, void **memory) {
    return vw_cuda_status(cudaMallocAsync(memory, VW_MAX(bytes, 1), vw_cuda_enter(queue)->stream));
}

static void queue_free(vw_queue *queue, void *memory) {
    (void)cudaFreeAsync(memory, vw_cuda_enter(queue)->stream);
}

static vw_status copy(vw_queue *queue, void *to, const void *from, size_t bytes) {
    return vw_cuda_status(
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, vw_cuda_enter(queue)->stream));
}

static vw_status wait_for(vw_queue *queue, bool *damaged) {
    vw_cuda_queue *own = vw_cuda_enter(queue);
    VW_CUDA_TRY(cudaStreamSynchronize(own->stream));
    *damaged = *own->damaged != 0;
    *own->damaged = 0;
    return vw_ok();
}

static const vw_backend backend = {
    .close = close_device,
    .free_bytes = free_bytes,
    .pinned_alloc = pinned_alloc,
    .pinned_free = pinned_free,
    .queue_open = queue_open,
    .queue_close = queue_close,
    .alloc = queue_alloc,
    .free = queue_free,
    .copy = copy,
    .decode = vw_cuda_decode,
    .wait = wait_for,
};

int vw_cuda_device_count(void) {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

vw_status vw_cuda_open(int ordinal, vw_device **device) {
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess)
        return vw_fail(VW_UNSUPPORTED, "there is no usable CUDA device: %s",
                       cudaGetErrorString(error));
    if (ordinal >= count)
        return vw_fail(VW_UNSUPPORTED, "there is no CUDA device %d: this machine has %d", ordinal,
                       count);
    cudaDeviceProp properties;
    VW_CUDA_TRY(cudaGetDeviceProperties(&properties, ordinal));
    if (properties.major * 10 + properties.minor < 75)
        return vw_fail(VW_UNSUPPORTED, "the %s is older than compute capability 7.5",
                       properties.name);

    cudaMemPool_t pool;
    uint64_t kept = KEPT_BYTES;
    VW_CUDA_TRY(cudaSetDevice(ordinal));
    VW_CUDA_TRY(cudaDeviceGetDefaultMemPool(&pool, ordinal));
    VW_CUDA_TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));

    VW_TRY(vw_cuda_prepare_decoder());

    vw_cuda_device *opened = (vw_cuda_device *)calloc(1, sizeof *opened);
    if (!opened)
        return vw_no_memory();
    opened->base.backend = &backend;
    opened->ordinal = ordinal;
    opened->multiprocessors = properties.multiProcessorCount;
    (void)snprintf(opened->base.model, sizeof opened->base.model, "%s", properties.name);
    *device = &opened->base;
    return vw_ok();
}
