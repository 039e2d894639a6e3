// The plain caster on CUDA: a thread for each ray, and one 3D texture.
#include "gpu/cuda/render.cuh"

#include <stdlib.h>

// Threads run along rows, which suits a texture in the order of the voxels best.
enum { BLOCK_X = 16, BLOCK_Y = 8 };

typedef cudaTextureObject_t vw_dense;

VW_LANES_INLINE float vw_dense_at(const vw_dense *dense, vw_vector at) {
    return tex3D<float>(*dense, at.x + 0.5F, at.y + 0.5F, at.z + 0.5F) * (float)VW_TOP_TEXEL;
}

#include "gpu/kernels/plain.h"

template <vw_reduction reduction>
static __global__ void __launch_bounds__(BLOCK_X *BLOCK_Y)
    cast_plainly(const vw_dense dense, const __grid_constant__ vw_scene scene) {
    vw_cast_plainly(&dense, &scene, reduction, (int)(blockIdx.x * BLOCK_X + threadIdx.x),
                    (int)(blockIdx.y * BLOCK_Y + threadIdx.y));
}

vw_status vw_cuda_open_plain(vw_plain *plain) {
    VW_CUDA_TRY(cudaSetDevice(((vw_cuda_device *)plain->device)->ordinal));
    vw_cuda_atlas *volume = (vw_cuda_atlas *)calloc(1, sizeof *volume);
    if (!volume)
        return vw_no_memory();
    volume->base.device = plain->device;
    const int32_t *dims = plain->dims;
    vw_status status = vw_cuda_open_texture(make_cudaExtent(dims[0], dims[1], dims[2]), volume);
    if (VW_FAILED(status)) {
        free(volume);
        return status;
    }
    plain->copy = &volume->base;

    cudaMemcpy3DParms copy = {};
    copy.srcPtr =
        make_cudaPitchedPtr((void *)plain->texels, dims[0] * sizeof(uint16_t), dims[0], dims[1]);
    copy.dstArray = volume->array;
    copy.extent = make_cudaExtent(dims[0], dims[1], dims[2]);
    copy.kind = cudaMemcpyHostToDevice;
    VW_CUDA_TRY(cudaMemcpy3D(&copy));
    return vw_cuda_status(cudaDeviceSynchronize());
}

vw_status vw_cuda_cast_plainly(vw_queue *queue, const vw_plain *plain, const vw_scene *scene) {
    auto caster =
        scene->reduction == VW_COMPOSITE ? cast_plainly<VW_COMPOSITE> : cast_plainly<VW_MAXIMUM>;
    dim3 grid(VW_CEIL_DIV(scene->width, BLOCK_X), VW_CEIL_DIV(scene->height, BLOCK_Y));
    caster<<<grid, dim3(BLOCK_X, BLOCK_Y), 0, vw_cuda_enter(queue)->stream>>>(
        ((const vw_cuda_atlas *)plain->copy)->sampler.texture, *scene);
    return vw_cuda_status(cudaGetLastError());
}
