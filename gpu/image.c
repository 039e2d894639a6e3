#include "gpu/image.h"

#include "gpu/cpu/parallel.h"
#include "gpu/cuda/jpeg.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <turbojpeg.h>
#include <zlib.h>

enum { MAX_JPEG_SIDE = 8192 };

struct vw_image_encoder {
    vw_queue *queue;
    vw_cuda_jpeg *cuda; // or NULL
    // The CPU's last batch.
    const vw_image *images;
    uint32_t count;
    vw_jpeg jpegs[VW_MAX_BATCH_IMAGES];
};

typedef struct buffer {
    uint8_t *bytes;
    size_t size, capacity;
} buffer;

static size_t raw_size(const vw_image *image) {
    return (size_t)image->width * (size_t)image->height * 3;
}

static int subsampling_of(const vw_image *image) {
    return image->quality < VW_FULL_CHROMA_QUALITY ? TJSAMP_420 : TJSAMP_444;
}

static vw_status write_jpeg(const vw_image *image, buffer *out) {
    tjhandle turbo = tj3Init(TJINIT_COMPRESS);
    vw_status status = vw_ok();
    out->size = out->capacity;
    if (!turbo || tj3Set(turbo, TJPARAM_NOREALLOC, 1) ||
        tj3Set(turbo, TJPARAM_QUALITY, image->quality) ||
        tj3Set(turbo, TJPARAM_SUBSAMP, subsampling_of(image)) ||
        tj3Compress8(turbo, image->pixels, image->width, 0, image->height, TJPF_RGB, &out->bytes,
                     &out->size))
        status = vw_fail(VW_NO_MEMORY, "cannot encode the JPEG: %s", tj3GetErrorStr(turbo));
    tj3Destroy(turbo);
    return status;
}

static void append_png(png_structp png, png_bytep bytes, size_t size) {
    buffer *out = png_get_io_ptr(png);
    if (size > out->capacity - out->size)
        png_longjmp(png, 1);
    memcpy(out->bytes + out->size, bytes, size);
    out->size += size;
}

static void flush_png(png_structp png) {
    (void)png;
}

static void write_png_rows(png_structp png, png_infop info, const vw_image *image) {
    png_set_IHDR(png, info, (png_uint_32)image->width, (png_uint_32)image->height, 8,
                 PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_set_filter(png, 0, PNG_FILTER_UP);
    png_set_compression_level(png, Z_BEST_SPEED);
    png_set_compression_buffer_size(png, 1 << 16);
    png_write_info(png, info);
    for (int y = 0; y < image->height; y++)
        png_write_row(png, image->pixels + (size_t)y * (size_t)image->width * 3);
    png_write_end(png, NULL);
}

static vw_status write_png(const vw_image *image, buffer *out) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    if (!info || setjmp(png_jmpbuf(png))) {
        png_destroy_write_struct(&png, &info);
        return vw_no_memory();
    }
    png_set_write_fn(png, out, append_png, flush_png);
    write_png_rows(png, info, image);
    png_destroy_write_struct(&png, &info);
    return vw_ok();
}

// `image` lies in host memory.
static vw_status compress_image(const vw_image *image, uint8_t **bytes, size_t *size) {
    bool jpeg = image->format == VW_JPEG;
    buffer out = {.capacity =
                      jpeg ? tj3JPEGBufSize(image->width, image->height, subsampling_of(image))
                           : raw_size(image) * 9 / 8 + (size_t)image->height * 2 + 4096};
    out.bytes = malloc(out.capacity);
    if (!out.bytes)
        return vw_no_memory();
    vw_status status = jpeg ? write_jpeg(image, &out) : write_png(image, &out);
    if (VW_FAILED(status)) {
        free(out.bytes);
        return status;
    }
    uint8_t *trimmed = realloc(out.bytes, VW_MAX(out.size, 1));
    *bytes = trimmed ? trimmed : out.bytes;
    *size = out.size;
    return vw_ok();
}

static vw_status compress_one(void *context, size_t index) {
    vw_image_encoder *encoder = context;
    uint8_t *bytes = NULL;
    vw_status status = compress_image(&encoder->images[index], &bytes, &encoder->jpegs[index].size);
    encoder->jpegs[index].bytes = bytes;
    return status;
}

static void drop_batch(vw_image_encoder *encoder) {
    for (uint32_t i = 0; i < encoder->count; i++) {
        free((void *)encoder->jpegs[i].bytes);
        encoder->jpegs[i].bytes = NULL;
    }
    encoder->count = 0;
}

vw_status vw_image_encode_batch(vw_image_encoder *encoder, const vw_image *images, uint32_t count,
                                vw_jpeg *jpegs) {
    if (count > VW_MAX_BATCH_IMAGES)
        return vw_fail(VW_LIMIT, "a batch has at most %d pictures", VW_MAX_BATCH_IMAGES);
    for (const vw_image *image = images; image < images + count; image++)
        if (image->format != VW_JPEG || image->quality < 1 || image->quality > 100 ||
            image->width < 1 || image->height < 1 || image->width > MAX_JPEG_SIDE ||
            image->height > MAX_JPEG_SIDE)
            return vw_fail(VW_INVALID,
                           "a JPEG has a quality of 1 to 100, and 1 to %d pixels each way",
                           MAX_JPEG_SIDE);
    if (count == 0)
        return vw_queue_wait(encoder->queue);
#ifdef VW_HAVE_CUDA
    if (encoder->cuda)
        return vw_cuda_jpeg_encode(encoder->cuda, images, count, jpegs);
#endif
    drop_batch(encoder);
    encoder->images = images;
    encoder->count = count;
    VW_TRY(vw_parallel(count, compress_one, encoder));
    memcpy(jpegs, encoder->jpegs, count * sizeof *jpegs);
    return vw_ok();
}

static vw_status encode_on_gpu(vw_image_encoder *encoder, const vw_image *image, uint8_t **bytes,
                               size_t *size) {
    vw_jpeg jpeg = {0};
    VW_TRY(vw_image_encode_batch(encoder, image, 1, &jpeg));
    *bytes = jpeg.bytes ? malloc(jpeg.size) : NULL;
    if (!*bytes)
        return vw_no_memory();
    memcpy(*bytes, jpeg.bytes, jpeg.size);
    *size = jpeg.size;
    return vw_ok();
}

vw_status vw_image_encode(vw_image_encoder *encoder, const vw_image *image, uint8_t **bytes,
                          size_t *size) {
    if (encoder->cuda && image->format == VW_JPEG)
        return encode_on_gpu(encoder, image, bytes, size);
    if (image->format != VW_RGB && vw_device_is_cpu(vw_queue_device(encoder->queue)))
        return compress_image(image, bytes, size);

    uint8_t *pixels = malloc(raw_size(image));
    if (!pixels)
        return vw_no_memory();
    vw_status status = vw_queue_download(encoder->queue, pixels, image->pixels, raw_size(image));
    if (!VW_FAILED(status))
        status = vw_queue_wait(encoder->queue);
    if (!VW_FAILED(status) && image->format == VW_RGB) {
        *bytes = pixels;
        *size = raw_size(image);
        return status;
    }
    vw_image downloaded = *image;
    downloaded.pixels = pixels;
    if (!VW_FAILED(status))
        status = compress_image(&downloaded, bytes, size);
    free(pixels);
    return status;
}

vw_status vw_image_encoder_open(vw_queue *queue, vw_image_encoder **encoder) {
    vw_image_encoder *own = calloc(1, sizeof *own);
    if (!own)
        return vw_no_memory();
    own->queue = queue;
    vw_status status = vw_ok();
#ifdef VW_HAVE_CUDA
    if (!vw_device_is_cpu(vw_queue_device(queue)))
        status = vw_cuda_jpeg_open(queue, &own->cuda);
#endif
    if (VW_FAILED(status))
        vw_image_encoder_close(own);
    else
        *encoder = own;
    return status;
}

void vw_image_encoder_close(vw_image_encoder *encoder) {
    if (!encoder)
        return;
#ifdef VW_HAVE_CUDA
    vw_cuda_jpeg_close(encoder->cuda);
#endif
    drop_batch(encoder);
    free(encoder);
}
