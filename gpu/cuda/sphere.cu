// Panoramas on a GPU: the sphere is a texture, and one launch cuts all viewports.
#include "gpu/cuda/device.cuh"
#include "gpu/kernels/lanes.h"

#include <stdlib.h>

typedef cudaTextureObject_t vw_texels;
typedef vw_vector vw_colour; // 0..1

VW_LANES_INLINE vw_colour vw_fetch(vw_texels texels, float x, float y) {
    float4 found = tex2D<float4>(texels, x, y);
    return {found.x, found.y, found.z};
}

VW_LANES_INLINE vw_colour vw_blend(vw_colour a, vw_colour b, float share) {
    return vw_along(a, share, vw_minus(b, a));
}

VW_LANES_INLINE vw_vector vw_parts_of(vw_colour colour) {
    return {255 * colour.x, 255 * colour.y, 255 * colour.z};
}

VW_LANES_INLINE vw_colour vw_colour_of(vw_vector parts) {
    const float unit = 1.0F / 255;
    return {__saturatef(unit * parts.x), __saturatef(unit * parts.y), __saturatef(unit * parts.z)};
}

#include "gpu/kernels/viewport.h"

static constexpr int TILE = 32, THREADS = 256;

struct cuda_sphere {
    vw_sphere base;
    int ordinal;
    cudaArray_t array;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
};

// Adding 2^23 rounds a float and leaves the result in its low bits.
VW_LANES_INLINE uint32_t packed(vw_colour colour) {
    auto byte = [](float part) { return __float_as_uint(255 * part + 8388608.0F); };
    return __byte_perm(__byte_perm(byte(colour.x), byte(colour.y), 0x40), byte(colour.z), 0x5410);
}

VW_LANES_INLINE float sample_at(const vw_frame &frame, int number, int x, int y) {
    const vw_frame_part &part = frame.parts[number];
    const uint8_t *at = part.first + (ptrdiff_t)y * part.row_bytes + x * part.sample_bytes;
    return frame.bits > 8 ? *(const uint16_t *)at : *at;
}

VW_LANES_INLINE float chroma_at(const vw_frame &frame, int number, int x, int y) {
    float across = vw_clamp(vw_chroma_place(&frame, 0, x), 0, vw_chroma_samples(&frame, 0) - 1);
    float down = vw_clamp(vw_chroma_place(&frame, 1, y), 0, vw_chroma_samples(&frame, 1) - 1);
    auto row = [&](int at) {
        float left = sample_at(frame, number, across, at);
        return left +
               (across - floorf(across)) * (sample_at(frame, number, ceilf(across), at) - left);
    };
    float upper = row(down);
    return upper + (down - floorf(down)) * (row(ceilf(down)) - upper);
}

// A thread for each texel of a level, border included.
static __global__ void fill_level(const __grid_constant__ cuda_sphere sphere,
                                  const __grid_constant__ vw_frame_colours colours, int number) {
    const vw_level &level = sphere.base.levels.at[number];
    int to_x = blockIdx.x * blockDim.x + threadIdx.x - VW_SPHERE_BORDER, x = to_x;
    int to_y = blockIdx.y * blockDim.y + threadIdx.y - VW_SPHERE_BORDER, y = to_y;
    if (x >= level.width + VW_SPHERE_BORDER || y >= level.height + VW_SPHERE_BORDER)
        return;
    if (x < 0 || y < 0 || x >= level.width || y >= level.height)
        vw_wrap_texel(&level, &x, &y);
    const vw_frame &frame = colours.frame;
    vw_colour colour =
        number ? vw_reduce(sphere.texture, &sphere.base.levels, number, x, y)
               : vw_convert(&colours, {sample_at(frame, 0, x, y), chroma_at(frame, 1, x, y),
                                       chroma_at(frame, 2, x, y)});
    surf2Dwrite(packed(colour), sphere.surface, 4 * (level.left + to_x), level.top + to_y);
}

// A warp fetches 32x4 pixels in compact patches, and then stores them four to a thread.
template <vw_sphere_filter FILTER>
VW_LANES_INLINE void cut_tile(const cuda_sphere &sphere, const vw_lens &lens, int left, int top,
                              uint32_t (*rows)[TILE + 8]) {
    int lane = threadIdx.x % 32, x = lane % 2 + lane / 4 % 4 * 2, y = lane / 2 % 2 + lane / 16 * 2;
    top += threadIdx.x / 32 * 4;
    VW_UNROLL
    for (int patch = 0; patch < TILE; patch += 8) {
        float across = left + patch + x, down = top + y;
        float wanted =
            lens.middle_level > 0 ? vw_level_for(&sphere.base.levels, &lens, across, down) : 0;
        vw_place place = vw_place_of(vw_ray_of(&lens, across, down));
        rows[y][patch + x] = packed(
            wanted > 0 ? vw_sample(sphere.texture, &sphere.base.levels.at[(int)wanted],
                                   wanted - floorf(wanted), place, FILTER)
                       : vw_sample_level(sphere.texture, sphere.base.levels.at, place, FILTER));
    }
    __syncwarp();
    x = lane % 8 * 4, y = lane / 8;
    uint8_t *out = lens.pixels + 3 * ((top + y) * lens.width + left + x);
    int count = top + y < lens.height ? lens.width - left - x : 0;
    if (count >= 4 && (uintptr_t)out % 4 == 0) {
        uint4 four = *(const uint4 *)&rows[y][x];
        ((uint32_t *)out)[0] = __byte_perm(four.x, four.y, 0x4210);
        ((uint32_t *)out)[1] = __byte_perm(four.y, four.z, 0x5421);
        ((uint32_t *)out)[2] = __byte_perm(four.z, four.w, 0x6542);
    } else {
        for (int i = 0; i < 3 * VW_MIN(count, 4); i++)
            out[i] = rows[y][x + i / 3] >> i % 3 * 8;
    }
    __syncwarp();
}

// A row of blocks for each viewport, which share its tiles.
static __global__ void __launch_bounds__(THREADS)
    cut_viewports(const __grid_constant__ cuda_sphere sphere, const vw_lens *__restrict__ lenses) {
    __shared__ __align__(16) uint32_t rows[TILE][TILE + 8];
    const vw_lens lens = lenses[blockIdx.y];
    uint32_t across = VW_CEIL_DIV(lens.width, TILE),
             tiles = across * VW_CEIL_DIV(lens.height, TILE);
    for (uint32_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        auto own = rows + threadIdx.x / 32 * 4;
        if (lens.filter == VW_BICUBIC)
            cut_tile<VW_BICUBIC>(sphere, lens, tile % across * TILE, tile / across * TILE, own);
        else
            cut_tile<VW_BILINEAR>(sphere, lens, tile % across * TILE, tile / across * TILE, own);
    }
}

static void close_sphere(vw_sphere *sphere) {
    cuda_sphere *own = (cuda_sphere *)sphere;
    (void)cudaSetDevice(own->ordinal);
    if (own->texture)
        (void)cudaDestroyTextureObject(own->texture);
    if (own->surface)
        (void)cudaDestroySurfaceObject(own->surface);
    (void)cudaFreeArray(own->array);
    free(own);
}

static vw_status make_texture(cuda_sphere *own, const vw_levels *levels) {
    VW_CUDA_TRY(cudaSetDevice(own->ordinal));
    cudaChannelFormatDesc format = cudaCreateChannelDesc<uchar4>();
    VW_CUDA_TRY(cudaMallocArray(&own->array, &format, levels->width, levels->height,
                                cudaArraySurfaceLoadStore));
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = own->array;
    cudaTextureDesc texture = {};
    texture.addressMode[0] = texture.addressMode[1] = cudaAddressModeClamp;
    texture.filterMode = cudaFilterModeLinear;
    texture.readMode = cudaReadModeNormalizedFloat;
    VW_CUDA_TRY(cudaCreateTextureObject(&own->texture, &resource, &texture, NULL));
    return vw_cuda_status(cudaCreateSurfaceObject(&own->surface, &resource));
}

static vw_status open_sphere(vw_device *device, const vw_levels *levels, vw_sphere **sphere) {
    cuda_sphere *own = (cuda_sphere *)calloc(1, sizeof *own);
    if (!own)
        return vw_no_memory();
    own->ordinal = ((const vw_cuda_device *)device)->ordinal;
    vw_status status = make_texture(own, levels);
    if (VW_FAILED(status))
        close_sphere(&own->base);
    else
        *sphere = &own->base;
    return status;
}

static vw_status load(vw_queue *queue, vw_sphere *sphere, const vw_frame_colours *colours) {
    cudaStream_t stream = vw_cuda_enter(queue)->stream;
    for (int number = 0; number < sphere->levels.count; number++) {
        const vw_level &level = sphere->levels.at[number];
        dim3 threads(32, 8), blocks(VW_CEIL_DIV(level.width + 2 * VW_SPHERE_BORDER, threads.x),
                                    VW_CEIL_DIV(level.height + 2 * VW_SPHERE_BORDER, threads.y));
        fill_level<<<blocks, threads, 0, stream>>>(*(const cuda_sphere *)sphere, *colours, number);
    }
    return vw_cuda_status(cudaGetLastError());
}

static vw_status cut(vw_queue *queue, const vw_sphere *sphere, const vw_lens *lenses,
                     uint32_t count) {
    size_t tiles = 0;
    for (uint32_t i = 0; i < count; i++)
        tiles += VW_CEIL_DIV(lenses[i].width, TILE) * VW_CEIL_DIV(lenses[i].height, TILE);
    // In a large batch, a block that takes several tiles spends less on getting started.
    size_t per_block = VW_CLAMP(tiles / 8192, 1, 5);
    vw_lens *uploaded = NULL;
    VW_TRY(vw_queue_alloc(queue, count * sizeof *lenses, (void **)&uploaded));
    vw_status status = vw_queue_upload(queue, uploaded, lenses, count * sizeof *lenses);
    if (!VW_FAILED(status)) {
        dim3 blocks(VW_CEIL_DIV(tiles, count * per_block), count);
        cut_viewports<<<blocks, THREADS, 0, vw_cuda_enter(queue)->stream>>>(
            *(const cuda_sphere *)sphere, uploaded);
        status = vw_cuda_status(cudaGetLastError());
    }
    vw_queue_free(queue, uploaded);
    return status;
}

const vw_sphere_backend *vw_cuda_sphere_backend(void) {
    static const vw_sphere_backend backend = {open_sphere, close_sphere, load, cut};
    return &backend;
}
