// What the CUDA ray caster's files share.
#pragma once

#include "gpu/cuda/device.cuh"
#include "gpu/cuda/sampler.cuh"
#include "gpu/renderer.h"

typedef struct vw_cuda_atlas {
    vw_atlas base;
    cudaArray_t array;
    vw_sampler sampler;
} vw_cuda_atlas;

// A warp casts 8 x 4 pixels, and a block this many.
enum { VW_BLOCK_X = 16, VW_BLOCK_Y = 8, VW_BLOCK_RAYS = VW_BLOCK_X * VW_BLOCK_Y };

static inline dim3 vw_ray_grid(const vw_scene *scene) {
    return dim3(VW_CEIL_DIV(scene->width, VW_BLOCK_X), VW_CEIL_DIV(scene->height, VW_BLOCK_Y));
}

// Each four lanes are a square, which is how the texture unit takes them.
static __device__ __forceinline__ int2 vw_thread_pixel(void) {
    unsigned lane = threadIdx.x, warp = threadIdx.x / 32;
    return make_int2(
        blockIdx.x * VW_BLOCK_X + warp % (VW_BLOCK_X / 8) * 8 + (lane & 1) + (lane >> 1 & 6),
        blockIdx.y * VW_BLOCK_Y + warp / (VW_BLOCK_X / 8) * 4 + (lane >> 1 & 1) + (lane >> 3 & 2));
}

// Filtered 16-bit texels, addressed in texels, with the edge repeating.
vw_status vw_cuda_open_texture(int width, int height, int depth, vw_cuda_atlas *atlas);
void vw_cuda_close_texture(vw_cuda_atlas *atlas);

// Loads the kernels now, rather than during the first picture.
vw_status vw_cuda_load_casters(void);

vw_status vw_cuda_cast(vw_queue *queue, const vw_atlas *atlas, const vw_scene *scene);
vw_status vw_cuda_occlude(vw_queue *queue, const vw_scene *scene);
