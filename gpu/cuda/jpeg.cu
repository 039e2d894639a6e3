// JPEG from device memory, through nvJPEG.
#include "gpu/cuda/jpeg.h"

#include "gpu/cuda/device.cuh"

#include <initializer_list>
#include <nvjpeg.h>
#include <stdlib.h>

enum { WARM_SIDE = 1024 };

struct vw_cuda_jpeg {
    vw_queue *queue;
    nvjpegHandle_t library;
    nvjpegEncoderState_t state;
    nvjpegEncoderParams_t parameters;
    int quality; // that `parameters` holds
};

static vw_status status_of(nvjpegStatus_t result) {
    if (result == NVJPEG_STATUS_SUCCESS)
        return vw_ok();
    VW_CUDA_TRY(cudaGetLastError());
    if (result == NVJPEG_STATUS_ALLOCATOR_FAILURE)
        return vw_cuda_status(cudaErrorMemoryAllocation);
    return vw_fail(result == NVJPEG_STATUS_EXECUTION_FAILED ? VW_DEVICE : VW_UNSUPPORTED,
                   "nvJPEG failed with status %d", (int)result);
}

#define NVJPEG_TRY(call) VW_TRY(status_of(call))

vw_status vw_cuda_jpeg_encode(vw_cuda_jpeg *jpeg, const vw_image *image, uint8_t **bytes,
                              size_t *size) {
    cudaStream_t stream = vw_cuda_enter(jpeg->queue)->stream;
    if (jpeg->quality != image->quality) {
        jpeg->quality = 0;
        NVJPEG_TRY(nvjpegEncoderParamsSetQuality(jpeg->parameters, image->quality, stream));
        NVJPEG_TRY(nvjpegEncoderParamsSetSamplingFactors(
            jpeg->parameters,
            image->quality < VW_FULL_CHROMA_QUALITY ? NVJPEG_CSS_420 : NVJPEG_CSS_444, stream));
        jpeg->quality = image->quality;
    }
    nvjpegImage_t source = {{(uint8_t *)image->pixels}, {(size_t)image->width * 3}};
    NVJPEG_TRY(nvjpegEncodeImage(jpeg->library, jpeg->state, jpeg->parameters, &source,
                                 NVJPEG_INPUT_RGBI, image->width, image->height, stream));
    NVJPEG_TRY(nvjpegEncodeRetrieveBitstream(jpeg->library, jpeg->state, NULL, size, stream));
    VW_TRY(vw_queue_wait(jpeg->queue));

    uint8_t *encoded = (uint8_t *)malloc(*size);
    if (!encoded)
        return vw_no_memory();
    vw_status status =
        status_of(nvjpegEncodeRetrieveBitstream(jpeg->library, jpeg->state, encoded, size, stream));
    if (!VW_FAILED(status))
        status = vw_queue_wait(jpeg->queue);
    if (VW_FAILED(status))
        free(encoded);
    else
        *bytes = encoded;
    return status;
}

// nvJPEG loads its kernels and takes its buffers during the first picture of a size.
static vw_status warm_up(vw_cuda_jpeg *jpeg) {
    cudaStream_t stream = vw_cuda_enter(jpeg->queue)->stream;
    NVJPEG_TRY(nvjpegCreateSimple(&jpeg->library));
    NVJPEG_TRY(nvjpegEncoderStateCreate(jpeg->library, &jpeg->state, stream));
    NVJPEG_TRY(nvjpegEncoderParamsCreate(jpeg->library, &jpeg->parameters, stream));

    const size_t bytes = (size_t)WARM_SIDE * WARM_SIDE * 3;
    void *pixels = NULL;
    VW_TRY(vw_queue_alloc(jpeg->queue, bytes, &pixels));
    vw_status status = vw_cuda_status(cudaMemsetAsync(pixels, 0, bytes, stream));
    for (int quality : {100, 85}) {
        vw_image image = {(const uint8_t *)pixels, WARM_SIDE, WARM_SIDE, VW_JPEG, quality};
        uint8_t *encoded = NULL;
        size_t size = 0;
        if (!VW_FAILED(status))
            status = vw_cuda_jpeg_encode(jpeg, &image, &encoded, &size);
        free(encoded);
    }
    vw_queue_free(jpeg->queue, pixels);
    return status;
}

vw_status vw_cuda_jpeg_open(vw_queue *queue, vw_cuda_jpeg **jpeg) {
    vw_cuda_jpeg *own = (vw_cuda_jpeg *)calloc(1, sizeof *own);
    if (!own)
        return vw_no_memory();
    own->queue = queue;
    vw_status status = warm_up(own);
    if (VW_FAILED(status))
        vw_cuda_jpeg_close(own);
    else
        *jpeg = own;
    return status;
}

void vw_cuda_jpeg_close(vw_cuda_jpeg *jpeg) {
    if (!jpeg)
        return;
    (void)vw_cuda_enter(jpeg->queue);
    if (jpeg->parameters)
        (void)nvjpegEncoderParamsDestroy(jpeg->parameters);
    if (jpeg->state)
        (void)nvjpegEncoderStateDestroy(jpeg->state);
    if (jpeg->library)
        (void)nvjpegDestroy(jpeg->library);
    free(jpeg);
}
