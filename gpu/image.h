// Encodes pictures that lie in a device's memory. JPEG is made on the GPU where there is one.
//
// An encoder works on one queue, and belongs to that queue's thread.
#pragma once

#include "gpu/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum vw_image_format { VW_JPEG, VW_PNG, VW_RGB, VW_IMAGE_FORMAT_COUNT } vw_image_format;

// Below this quality a JPEG keeps its colour at half resolution.
enum { VW_FULL_CHROMA_QUALITY = 92 };
enum { VW_MAX_BATCH_IMAGES = 4096 };

typedef struct vw_image {
    const uint8_t *pixels; // rows of 8-bit red, green and blue, with nothing between them
    int width, height;
    vw_image_format format;
    int quality; // of a JPEG, 1 to 100
} vw_image;

typedef struct vw_image_encoder vw_image_encoder;

// Slow on a GPU: it also sets up all that the first picture would wait for.
vw_status vw_image_encoder_open(vw_queue *queue, vw_image_encoder **encoder);
void vw_image_encoder_close(vw_image_encoder *encoder);

// Waits for the queue. `bytes` comes from malloc.
vw_status vw_image_encode(vw_image_encoder *encoder, const vw_image *image, uint8_t **bytes,
                          size_t *size);

typedef struct vw_jpeg {
    const uint8_t *bytes;
    size_t size;
} vw_jpeg;

// Encodes a batch of JPEG images, each of its own size and quality, and waits for the queue. The
// results lie in the encoder's host memory until it is next used.
vw_status vw_image_encode_batch(vw_image_encoder *encoder, const vw_image *images, uint32_t count,
                                vw_jpeg *jpegs);

#ifdef __cplusplus
}
#endif
