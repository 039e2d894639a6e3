// The CUDA half of gpu/image.h: a baseline JPEG encoder for a batch of images.
#pragma once

#include "gpu/image.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { VW_INTERVAL_BLOCKS = 96, VW_JPEG_HEADER_ROOM = 640 };

// What libjpeg-turbo writes before the data at each quality, and where its parts lie. The GPU codes
// with the tables in it. Each restart interval has VW_INTERVAL_BLOCKS blocks.
typedef struct vw_jpeg_headers {
    uint8_t of[100][VW_JPEG_HEADER_ROOM];
    uint32_t size, dimensions_at;
    uint32_t steps_at[2];      // luma and chroma, in zigzag order
    uint32_t codes[2][2][256]; // likewise, DC and AC: a symbol's code above its length's byte
} vw_jpeg_headers;

// NULL when out of memory.
const vw_jpeg_headers *vw_get_jpeg_headers(void);

typedef struct vw_cuda_jpeg vw_cuda_jpeg;

vw_status vw_cuda_jpeg_open(vw_queue *queue, vw_cuda_jpeg **jpeg);
void vw_cuda_jpeg_close(vw_cuda_jpeg *jpeg);
vw_status vw_cuda_jpeg_encode(vw_cuda_jpeg *jpeg, const vw_image *images, uint32_t count,
                              vw_jpeg *jpegs);

#ifdef __cplusplus
}
#endif
