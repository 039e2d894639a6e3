// Ray casting on CUDA: a thread for each ray.
#include "gpu/cuda/render.cuh"

#include "gpu/kernels/cast.h"
#include "gpu/kernels/occlusion.h"

// Most pictures have the volume's z upright. Rays above each other then cross the same cells at the
// same samples, so a warp is tall, and each four lanes, which share the texture unit, are a column.
enum { BLOCK_X = 8, BLOCK_Y = 16, BLOCK_RAYS = BLOCK_X * BLOCK_Y, BLOCKS_PER_MULTIPROCESSOR = 8 };

static dim3 grid_of(const vw_scene *scene) {
    return dim3(VW_CEIL_DIV(scene->width, BLOCK_X), VW_CEIL_DIV(scene->height, BLOCK_Y));
}

static __device__ __forceinline__ int2 own_pixel(void) {
    return make_int2((int)(blockIdx.x * BLOCK_X + threadIdx.x / BLOCK_Y),
                     (int)(blockIdx.y * BLOCK_Y + threadIdx.x % BLOCK_Y));
}

template <vw_reduction reduction>
static __global__ void __launch_bounds__(BLOCK_RAYS, BLOCKS_PER_MULTIPROCESSOR)
    cast_simple(const __grid_constant__ vw_sampler sampler,
                const __grid_constant__ vw_scene scene) {
    int2 pixel = own_pixel();
    vw_cast(&sampler, &scene, reduction, pixel.x, pixel.y, true);
}

static __global__ void __launch_bounds__(BLOCK_RAYS)
    cast_anything(const __grid_constant__ vw_sampler sampler,
                  const __grid_constant__ vw_scene scene) {
    int2 pixel = own_pixel();
    vw_cast(&sampler, &scene, scene.reduction, pixel.x, pixel.y, false);
}

static __global__ void __launch_bounds__(BLOCK_RAYS)
    occlude(const __grid_constant__ vw_scene scene) {
    int2 pixel = own_pixel();
    vw_occlude(&scene, pixel.x, pixel.y);
}

// In the order of vw_reduction.
static void (*const casters[])(vw_sampler,
                               vw_scene) = {cast_simple<VW_COMPOSITE>, cast_simple<VW_BANDED>,
                                            cast_simple<VW_SURFACE>,   cast_simple<VW_MAXIMUM>,
                                            cast_simple<VW_MINIMUM>,   cast_simple<VW_MEAN>,
                                            cast_simple<VW_INTEGRAL>,  cast_anything};

vw_status vw_cuda_load_casters(void) {
    cudaFuncAttributes attributes;
    for (auto caster : casters)
        VW_CUDA_TRY(cudaFuncGetAttributes(&attributes, caster));
    return vw_cuda_status(cudaFuncGetAttributes(&attributes, occlude));
}

vw_status vw_cuda_cast(vw_queue *queue, const vw_atlas *atlas, const vw_scene *scene) {
    auto caster = vw_scene_is_simple(scene) ? casters[scene->reduction] : cast_anything;
    caster<<<grid_of(scene), BLOCK_RAYS, 0, vw_cuda_enter(queue)->stream>>>(
        ((const vw_cuda_atlas *)atlas)->sampler, *scene);
    return vw_cuda_status(cudaGetLastError());
}

vw_status vw_cuda_occlude(vw_queue *queue, const vw_scene *scene) {
    occlude<<<grid_of(scene), BLOCK_RAYS, 0, vw_cuda_enter(queue)->stream>>>(*scene);
    return vw_cuda_status(cudaGetLastError());
}
