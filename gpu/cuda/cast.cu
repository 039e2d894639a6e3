// Ray casting on CUDA: a thread for each ray.
#include "gpu/cuda/render.cuh"

#include "gpu/kernels/cast.h"
#include "gpu/kernels/occlusion.h"

#ifndef VW_BLOCKS
#define VW_BLOCKS 8
#endif

template <vw_reduction reduction>
static __global__ void __launch_bounds__(VW_BLOCK_RAYS, VW_BLOCKS)
    cast_simple(const __grid_constant__ vw_sampler sampler,
                const __grid_constant__ vw_scene scene) {
    int2 pixel = vw_thread_pixel();
    vw_cast(&sampler, &scene, reduction, pixel.x, pixel.y, true);
}

static __global__ void __launch_bounds__(VW_BLOCK_RAYS)
    cast_anything(const __grid_constant__ vw_sampler sampler,
                  const __grid_constant__ vw_scene scene) {
    int2 pixel = vw_thread_pixel();
    vw_cast(&sampler, &scene, scene.reduction, pixel.x, pixel.y, false);
}

static __global__ void __launch_bounds__(VW_BLOCK_RAYS)
    occlude(const __grid_constant__ vw_scene scene) {
    int2 pixel = vw_thread_pixel();
    vw_occlude(&scene, pixel.x, pixel.y);
}

// In the order of vw_reduction.
static void (*const casters[])(vw_sampler, vw_scene) = {cast_simple<VW_COMPOSITE>,
                                                        cast_simple<VW_SURFACE>,
                                                        cast_simple<VW_MAXIMUM>,
                                                        cast_simple<VW_MINIMUM>,
                                                        cast_simple<VW_MEAN>,
                                                        cast_simple<VW_INTEGRAL>,
                                                        cast_anything};

vw_status vw_cuda_load_casters(void) {
    cudaFuncAttributes attributes;
    for (auto caster : casters)
        VW_CUDA_TRY(cudaFuncGetAttributes(&attributes, caster));
    return vw_cuda_status(cudaFuncGetAttributes(&attributes, occlude));
}

vw_status vw_cuda_cast(vw_queue *queue, const vw_atlas *atlas, const vw_scene *scene) {
    auto caster = vw_scene_is_simple(scene) ? casters[scene->reduction] : cast_anything;
    caster<<<vw_ray_grid(scene), VW_BLOCK_RAYS, 0, vw_cuda_enter(queue)->stream>>>(
        ((const vw_cuda_atlas *)atlas)->sampler, *scene);
    return vw_cuda_status(cudaGetLastError());
}

vw_status vw_cuda_occlude(vw_queue *queue, const vw_scene *scene) {
    occlude<<<vw_ray_grid(scene), VW_BLOCK_RAYS, 0, vw_cuda_enter(queue)->stream>>>(*scene);
    return vw_cuda_status(cudaGetLastError());
}
