// What the CUDA back end's files share.
#pragma once

#include "gpu/backend.h"

#include <cuda_runtime.h>

typedef struct vw_cuda_device {
    vw_device base;
    int ordinal;
    int multiprocessors;
} vw_cuda_device;

typedef struct vw_cuda_queue {
    vw_queue base;
    cudaStream_t stream;
    uint32_t *damaged; // mapped host memory; a kernel sets it when a brick does not decode
} vw_cuda_queue;

// Running out of memory gives VW_NO_MEMORY and leaves the device usable; the rest give VW_DEVICE.
vw_status vw_cuda_status(cudaError_t error);

#define VW_CUDA_TRY(call) VW_TRY(vw_cuda_status(call))

// Makes the queue's device current on this thread. Each entry point starts with it.
vw_cuda_queue *vw_cuda_enter(vw_queue *queue);

// Loads the decoder's kernels and tables on the current device.
vw_status vw_cuda_prepare_decoder(void);
vw_status vw_cuda_decode(vw_queue *queue, const vw_batch *batch, const vw_target *targets,
                         uint32_t count, const vw_output *output);
