// The atlas on CUDA: one 3D array, written through a surface and read through a texture.
#include "gpu/cuda/render.cuh"

#include <stdlib.h>

enum { THREADS = 256, MAX_ARRAY_SIDE = 16384 };

// The first is in bytes.
static __device__ int3 surface_place(int3 corner, int x, int y, int z) {
    int3 place = make_int3(VW_TURNED(corner.x + x, corner.y + y, corner.z + z));
    place.x *= (int)sizeof(uint16_t);
    return place;
}

static __device__ void put_texel(const vw_sampler *sampler, int3 corner, int x, int y, int z,
                                 uint16_t texel) {
    int3 place = surface_place(corner, x, y, z);
    surf3Dwrite(texel, sampler->surface, place.x, place.y, place.z);
}

// A block for each brick.
static __global__ void __launch_bounds__(THREADS)
    install_bricks(const vw_sampler sampler, const vw_field field, const vw_conversion conversion,
                   const vw_delivery delivery) {
    vw_arrival arrival = delivery.arrivals[blockIdx.x];
    int32_t origin[3];
    vw_page_origin(&field, arrival.page, origin);
    int3 corner = vw_slot_corner(&sampler, (int32_t)arrival.slot);
    int x = (int)threadIdx.x % VW_BRICK_X;
    int rows = min(VW_BRICK_Y, field.dims[1] - origin[1]);
    if (origin[0] + x >= field.dims[0])
        return;
    for (int z = 0; z < min(VW_BRICK_Z, field.dims[2] - origin[2]); z++) {
        vw_ramp ramp = conversion.ramps[origin[2] + z];
        for (int y = (int)threadIdx.x / VW_BRICK_X; y < rows; y += THREADS / VW_BRICK_X) {
            size_t index = (size_t)blockIdx.x * VW_BRICK_VOXELS + (z * VW_BRICK_Y + y) * VW_BRICK_X;
            double stored = vw_stored_at(delivery.voxels, conversion.type, index + x);
            put_texel(&sampler, corner, x + VW_APRON, y + VW_APRON, z + VW_APRON,
                      (uint16_t)vw_texel(&conversion, ramp, stored));
        }
    }
}

// A block for each page. It gathers the whole slot, and writes back what is not its own brick.
static __global__ void __launch_bounds__(THREADS)
    seal_pages(const vw_sampler sampler, const vw_field field, const uint32_t *pages) {
    __shared__ uint16_t texels[VW_SLOT_Z][VW_SLOT_Y][VW_SLOT_X];
    __shared__ uint32_t page_lowest, page_highest;
    uint32_t page = pages[blockIdx.x];
    int32_t origin[3], own = field.slots[page] & VW_SLOT_MASK;
    vw_page_origin(&field, page, origin);
    if (threadIdx.x == 0) {
        page_lowest = VW_TOP_TEXEL;
        page_highest = 0;
    }
    for (int column = (int)threadIdx.x; column < VW_SLOT_X * VW_SLOT_Y; column += THREADS) {
        int x = column % VW_SLOT_X, y = column / VW_SLOT_X;
        uint32_t borrowed = 0;
        VW_UNROLL
        for (int z = 0; z < VW_SLOT_Z; z++) {
            int32_t at[3] = {x, y, z};
            int32_t slot = vw_apron_source(&field, origin, at);
            int3 place = surface_place(vw_slot_corner(&sampler, slot), at[0], at[1], at[2]);
            texels[z][y][x] = surf3Dread<uint16_t>(sampler.surface, place.x, place.y, place.z);
            borrowed |= (uint32_t)(slot != own || at[0] != x || at[1] != y || at[2] != z) << z;
        }
        for (; borrowed; borrowed &= borrowed - 1) {
            int z = __ffs((int)borrowed) - 1;
            put_texel(&sampler, vw_slot_corner(&sampler, own), x, y, z, texels[z][y][x]);
        }
    }
    __syncthreads();

    const int team = THREADS / VW_PAGE_CELLS, side = VW_CELL + 1; // threads and texels of a cell
    int cell = (int)threadIdx.x / team;
    int x = VW_APRON + cell % VW_CELLS_X * VW_CELL;
    int y = VW_APRON + cell / VW_CELLS_X % VW_CELLS_Y * VW_CELL;
    int z = VW_APRON + cell / (VW_CELLS_X * VW_CELLS_Y) * VW_CELL;
    uint32_t lowest = VW_TOP_TEXEL, highest = 0;
    for (int row = (int)threadIdx.x % team; row < side * side; row += team)
        for (int i = 0; i < side; i++) {
            uint32_t texel = texels[z + row / side][y + row % side][x + i];
            lowest = min(lowest, texel);
            highest = max(highest, texel);
        }
    for (int other = 1; other < team; other *= 2) {
        lowest = min(lowest, __shfl_xor_sync(~0U, lowest, other));
        highest = max(highest, __shfl_xor_sync(~0U, highest, other));
    }
    if (threadIdx.x % team == 0) {
        field.cell_ranges[(size_t)page * VW_PAGE_CELLS + cell] = vw_texel_range(lowest, highest);
        atomicMin(&page_lowest, lowest);
        atomicMax(&page_highest, highest);
    }
    __syncthreads();
    if (threadIdx.x == 0)
        field.page_ranges[page] = vw_texel_range(page_lowest, page_highest);
}

static __global__ void trap(void) {
    __trap();
}

void vw_cuda_close_texture(vw_cuda_atlas *atlas) {
    if (atlas->sampler.texture)
        (void)cudaDestroyTextureObject(atlas->sampler.texture);
    if (atlas->sampler.surface)
        (void)cudaDestroySurfaceObject(atlas->sampler.surface);
    (void)cudaFreeArray(atlas->array);
}

vw_status vw_cuda_open_texture(cudaExtent extent, vw_cuda_atlas *atlas) {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<uint16_t>();
    VW_CUDA_TRY(cudaMalloc3DArray(&atlas->array, &format, extent, cudaArraySurfaceLoadStore));
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = atlas->array;
    cudaTextureDesc reading = {};
    reading.addressMode[0] = reading.addressMode[1] = reading.addressMode[2] = cudaAddressModeClamp;
    reading.filterMode = cudaFilterModeLinear;
    reading.readMode = cudaReadModeNormalizedFloat;
    cudaError_t error = cudaCreateTextureObject(&atlas->sampler.texture, &resource, &reading, NULL);
    if (error == cudaSuccess)
        error = cudaCreateSurfaceObject(&atlas->sampler.surface, &resource);
    if (error != cudaSuccess)
        vw_cuda_close_texture(atlas);
    return vw_cuda_status(error);
}

static vw_status open_atlas(vw_device *device, uint64_t slots, vw_atlas **atlas) {
    VW_CUDA_TRY(cudaSetDevice(((vw_cuda_device *)device)->ordinal));
    cudaFuncAttributes attributes;
    VW_CUDA_TRY(cudaFuncGetAttributes(&attributes, install_bricks));
    VW_CUDA_TRY(cudaFuncGetAttributes(&attributes, seal_pages));
    VW_TRY(vw_cuda_load_casters());

    // At least 32 layers, so that few slots are lost to rounding down.
    int bits = 0;
    while (bits < 14 && slots >> (bits + 1) >= 32 && 1U << (3 * bits / 2) < slots)
        bits++;
    int layers = (int)VW_MIN(slots >> bits, MAX_ARRAY_SIDE / VW_SLOT_Z);
    vw_cuda_atlas *own = (vw_cuda_atlas *)calloc(1, sizeof *own);
    if (!own)
        return vw_no_memory();
    own->base = {device, (uint32_t)layers << bits};
    own->sampler.row_bits = (bits + 1) / 2;
    own->sampler.layer_bits = bits;
    cudaExtent extent = make_cudaExtent(
        VW_TURNED(VW_SLOT_X << own->sampler.row_bits, VW_SLOT_Y << bits / 2, VW_SLOT_Z * layers));
    vw_status status = vw_cuda_open_texture(extent, own);
    if (VW_FAILED(status))
        free(own);
    else
        *atlas = &own->base;
    return status;
}

static void close_atlas(vw_atlas *atlas) {
    (void)cudaSetDevice(((vw_cuda_device *)atlas->device)->ordinal);
    vw_cuda_close_texture((vw_cuda_atlas *)atlas);
    free(atlas);
}

static vw_status install(vw_queue *queue, vw_atlas *atlas, const vw_field *field,
                         const vw_conversion *conversion, const vw_delivery *delivery) {
    install_bricks<<<delivery->count, THREADS, 0, vw_cuda_enter(queue)->stream>>>(
        ((vw_cuda_atlas *)atlas)->sampler, *field, *conversion, *delivery);
    return vw_cuda_status(cudaGetLastError());
}

static vw_status seal(vw_queue *queue, vw_atlas *atlas, const vw_field *field,
                      const uint32_t *pages, uint32_t count) {
    seal_pages<<<count, THREADS, 0, vw_cuda_enter(queue)->stream>>>(
        ((vw_cuda_atlas *)atlas)->sampler, *field, pages);
    return vw_cuda_status(cudaGetLastError());
}

static vw_status clear(vw_queue *queue, void *memory, size_t bytes) {
    return vw_cuda_status(cudaMemsetAsync(memory, 0, bytes, vw_cuda_enter(queue)->stream));
}

static vw_status fault(vw_queue *queue) {
    trap<<<1, 1, 0, vw_cuda_enter(queue)->stream>>>();
    return vw_queue_wait(queue);
}

const vw_renderer *vw_cuda_renderer(void) {
    static const vw_renderer renderer = {
        .open = open_atlas,
        .close = close_atlas,
        .install = install,
        .seal = seal,
        .cast = vw_cuda_cast,
        .occlude = vw_cuda_occlude,
        .clear = clear,
        .fault = fault,
        .open_plain = vw_cuda_open_plain,
        .cast_plainly = vw_cuda_cast_plainly,
    };
    return &renderer;
}
