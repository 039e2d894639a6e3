// The CUDA half of gpu/image.h.
#pragma once

#include "gpu/image.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct vw_cuda_jpeg vw_cuda_jpeg;

vw_status vw_cuda_jpeg_open(vw_queue *queue, vw_cuda_jpeg **jpeg);
void vw_cuda_jpeg_close(vw_cuda_jpeg *jpeg);
vw_status vw_cuda_jpeg_encode(vw_cuda_jpeg *jpeg, const vw_image *image, uint8_t **bytes,
                              size_t *size);

#ifdef __cplusplus
}
#endif
