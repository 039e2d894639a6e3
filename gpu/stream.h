// Lets a CUDA library, such as FFmpeg's decoder, work in the order of one of our queues.
#pragma once

#include "gpu/device.h"

#ifdef __cplusplus
extern "C" {
#endif

// The queue's cudaStream_t, or NULL on the CPU.
void *vw_queue_stream(vw_queue *queue);

void *vw_cuda_stream(vw_queue *queue); // for device.c

#ifdef __cplusplus
}
#endif
