// One kernel codes the restart intervals of all images, and leaves each wherever there is room. A
// second joins them into whole files, straight into the host's memory.
#include "gpu/cuda/device.cuh"
#include "gpu/cuda/jpeg/interval.cuh"

#include <stdlib.h>

static constexpr uint32_t JOIN_THREADS = 512, JOIN_STEP = sizeof(uint4);
static constexpr size_t FIRST_ROOM = 1 << 20, MOST_ROOM = 1U << 31;

struct piece {
    uint64_t at;
    uint32_t size, start; // `start` is its place in the file
};

struct picture {
    vw_image image;
    uint32_t first_piece;
};

struct batch {
    const vw_jpeg_headers *headers;
    const picture *pictures;
    piece *pieces;
    unsigned long long *used; // of `coded`, and of `files`; either may pass `room`
    size_t room;
    uint8_t *coded;
    uint8_t *files; // pinned, as is the next
    piece *results;
};

struct vw_cuda_jpeg {
    vw_queue *queue;
    vw_jpeg_headers *headers;
    piece *results;
    uint8_t *files;
    size_t room;
};

// Copies an interval out, with a 0 after each 0xff, and then the marker that ends it.
VW_JPEG_INLINE void store_interval(const batch &job, vw_interval_space &space, uint32_t bytes,
                                   uint8_t marker, piece *own) {
    __shared__ uint64_t place;
    auto byte = [&](uint32_t i) { return ((const uint8_t *)space.words)[i ^ 3]; };
    uint32_t share = VW_CEIL_DIV(bytes, VW_INTERVAL_BLOCKS),
             first = min(threadIdx.x * share, bytes);
    uint32_t end = min(first + share, bytes), size = end - first, start = 0, total = 0;
    for (uint32_t i = first; i < end; i++)
        size += byte(i) == 0xff;
    vw_interval_space::scan(space.scanning).ExclusiveSum(size, start, total);
    if (threadIdx.x == 0) {
        place = atomicAdd(&job.used[0], total + 2);
        *own = {place, total + 2, 0};
    }
    __syncthreads();
    if (place + total + 2 <= job.room) {
        uint8_t *out = job.coded + place + start;
        for (uint32_t i = first; i < end; i++)
            if ((*out++ = byte(i)) == 0xff)
                *out++ = 0;
        if (threadIdx.x == VW_INTERVAL_BLOCKS - 1)
            out[0] = 0xff, out[1] = marker;
    }
    __syncthreads();
}

// A row of blocks for each image, which share its intervals.
static __global__ void __launch_bounds__(VW_INTERVAL_BLOCKS, 6)
    code_intervals(const __grid_constant__ batch job) {
    enum { FIRST_RESTART = 0xd0, END_OF_IMAGE = 0xd9 };
    __shared__ vw_interval_space space;
    const picture own = job.pictures[blockIdx.y];
    vw_load_tables(*job.headers, own.image.quality, space);
    for (uint32_t i = blockIdx.x, count = vw_interval_count(own.image); i < count; i += gridDim.x) {
        uint32_t bytes = vw_code_interval(own.image, i, space);
        store_interval(job, space, bytes, i + 1 < count ? FIRST_RESTART + i % 8 : END_OF_IMAGE,
                       &job.pieces[own.first_piece + i]);
    }
}

VW_JPEG_INLINE uint8_t header_byte(const vw_jpeg_headers &headers, const vw_image &image,
                                   uint32_t at) {
    uint32_t dimensions = image.height << 16 | image.width, into = at - headers.dimensions_at;
    return into < 4 ? dimensions >> (24 - 8 * into) : headers.of[image.quality - 1][at];
}

// Sixteen bytes of a file, so that they cross to the host in whole lines.
VW_JPEG_INLINE uint4 file_bytes(const batch &job, const vw_image &image, const piece *pieces,
                                uint32_t count, uint32_t at, uint32_t size) {
    for (; count > 1; count -= count / 2)
        pieces += pieces[count / 2].start <= at ? count / 2 : 0;
    piece from = *pieces;
    uint32_t words[4] = {0};
    VW_UNROLL
    for (uint32_t i = 0; i < JOIN_STEP; i++, at++) {
        if (at >= size)
            break;
        if (at == from.start + from.size)
            from = *++pieces;
        uint32_t byte = at < from.start ? header_byte(*job.headers, image, at)
                                        : job.coded[from.at + (at - from.start)];
        words[i / 4] |= byte << i % 4 * 8;
    }
    return {words[0], words[1], words[2], words[3]};
}

// A block for each image.
static __global__ void __launch_bounds__(JOIN_THREADS)
    join_intervals(const __grid_constant__ batch job) {
    typedef cub::BlockScan<uint32_t, JOIN_THREADS, cub::BLOCK_SCAN_WARP_SCANS> scan;
    __shared__ scan::TempStorage scanning;
    __shared__ uint64_t place;
    const picture own = job.pictures[blockIdx.x];
    piece *pieces = job.pieces + own.first_piece;
    uint32_t count = vw_interval_count(own.image), size = job.headers->size;
    for (uint32_t i = threadIdx.x; i - threadIdx.x < count; i += JOIN_THREADS) {
        uint32_t start = 0, total = 0;
        scan(scanning).ExclusiveSum(i < count ? pieces[i].size : 0, start, total);
        if (i < count)
            pieces[i].start = size + start;
        size += total;
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        place = atomicAdd(&job.used[1], VW_ROUND_UP(size, 128));
        job.results[blockIdx.x] = {place, size, 0};
    }
    __syncthreads();
    if (job.used[0] > job.room || place + VW_ROUND_UP(size, 128) > job.room)
        return;
    for (uint32_t at = JOIN_STEP * threadIdx.x; at < size; at += JOIN_STEP * JOIN_THREADS)
        *(uint4 *)(job.files + place + at) = file_bytes(job, own.image, pieces, count, at, size);
}

static vw_status launch(vw_cuda_jpeg *jpeg, const picture *pictures, uint32_t count,
                        uint32_t pieces, uint8_t *memory) {
    cudaStream_t stream = vw_cuda_enter(jpeg->queue)->stream;
    batch job = {jpeg->headers, NULL, NULL,        (unsigned long long *)memory,
                 jpeg->room,    NULL, jpeg->files, jpeg->results};
    job.pictures = (const picture *)(job.used + 2);
    job.pieces = (piece *)(job.pictures + count);
    job.coded = (uint8_t *)(job.pieces + pieces);
    VW_CUDA_TRY(cudaMemsetAsync(job.used, 0, 2 * sizeof *job.used, stream));
    VW_TRY(vw_queue_upload(jpeg->queue, (void *)job.pictures, pictures, count * sizeof *pictures));
    // In a large batch, a block that takes several intervals spends less on its tables.
    uint32_t per_block = VW_CLAMP(pieces / 4096, 1, 4);
    code_intervals<<<dim3(VW_CEIL_DIV(pieces, count * per_block), count), VW_INTERVAL_BLOCKS, 0,
                     stream>>>(job);
    join_intervals<<<count, JOIN_THREADS, 0, stream>>>(job);
    return vw_cuda_status(cudaGetLastError());
}

// The files are whole if they needed no more room than there is.
static vw_status try_encoding(vw_cuda_jpeg *jpeg, const picture *pictures, uint32_t count,
                              uint32_t pieces, size_t *needed) {
    void *memory = NULL;
    VW_TRY(vw_queue_alloc(jpeg->queue,
                          2 * sizeof(uint64_t) + count * sizeof(picture) + pieces * sizeof(piece) +
                              jpeg->room,
                          &memory));
    vw_status status = launch(jpeg, pictures, count, pieces, (uint8_t *)memory);
    vw_queue_free(jpeg->queue, memory);
    VW_TRY(status);
    VW_TRY(vw_queue_wait(jpeg->queue));
    *needed = 0;
    for (uint32_t i = 0; i < count; i++)
        *needed += VW_ROUND_UP(jpeg->results[i].size, 128);
    return vw_ok();
}

static vw_status make_room(vw_cuda_jpeg *jpeg, size_t bytes) {
    if (bytes > MOST_ROOM)
        return vw_fail(VW_LIMIT, "a batch of pictures is over 1 GiB");
    vw_device *device = vw_queue_device(jpeg->queue);
    void *files = NULL;
    VW_TRY(vw_pinned_alloc(device, bytes, &files));
    vw_pinned_free(device, jpeg->files);
    jpeg->files = (uint8_t *)files;
    jpeg->room = bytes;
    return vw_ok();
}

vw_status vw_cuda_jpeg_encode(vw_cuda_jpeg *jpeg, const vw_image *images, uint32_t count,
                              vw_jpeg *jpegs) {
    picture *pictures = (picture *)malloc(count * sizeof *pictures);
    if (!pictures)
        return vw_no_memory();
    uint32_t pieces = 0;
    for (uint32_t i = 0; i < count; pieces += vw_interval_count(images[i++]))
        pictures[i] = {images[i], pieces};
    size_t needed = 0;
    vw_status status = try_encoding(jpeg, pictures, count, pieces, &needed);
    while (!VW_FAILED(status) && needed > jpeg->room) {
        status = make_room(jpeg, 2 * needed);
        if (!VW_FAILED(status))
            status = try_encoding(jpeg, pictures, count, pieces, &needed);
    }
    free(pictures);
    for (uint32_t i = 0; i < count && !VW_FAILED(status); i++)
        jpegs[i] = {jpeg->files + jpeg->results[i].at, jpeg->results[i].size};
    return status;
}

static vw_status prepare(vw_cuda_jpeg *jpeg) {
    const vw_jpeg_headers *headers = vw_get_jpeg_headers();
    if (!headers)
        return vw_no_memory();
    VW_TRY(vw_pinned_alloc(vw_queue_device(jpeg->queue), VW_MAX_BATCH_IMAGES * sizeof(piece),
                           (void **)&jpeg->results));
    VW_TRY(make_room(jpeg, FIRST_ROOM));
    VW_TRY(vw_queue_alloc(jpeg->queue, sizeof *headers, (void **)&jpeg->headers));
    VW_TRY(vw_queue_upload(jpeg->queue, jpeg->headers, headers, sizeof *headers));
    // Coding any pixel loads the kernels, which the first picture would wait for.
    vw_image pixel = {jpeg->headers->of[0], 1, 1, VW_JPEG, 85};
    vw_jpeg unused;
    return vw_cuda_jpeg_encode(jpeg, &pixel, 1, &unused);
}

vw_status vw_cuda_jpeg_open(vw_queue *queue, vw_cuda_jpeg **jpeg) {
    vw_cuda_jpeg *own = (vw_cuda_jpeg *)calloc(1, sizeof *own);
    if (!own)
        return vw_no_memory();
    own->queue = queue;
    vw_status status = prepare(own);
    if (VW_FAILED(status))
        vw_cuda_jpeg_close(own);
    else
        *jpeg = own;
    return status;
}

void vw_cuda_jpeg_close(vw_cuda_jpeg *jpeg) {
    if (!jpeg)
        return;
    vw_queue_free(jpeg->queue, jpeg->headers);
    vw_pinned_free(vw_queue_device(jpeg->queue), jpeg->results);
    vw_pinned_free(vw_queue_device(jpeg->queue), jpeg->files);
    free(jpeg);
}
