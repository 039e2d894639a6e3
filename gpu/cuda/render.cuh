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

// Filtered 16-bit texels, addressed in texels, with the edge repeating.
vw_status vw_cuda_open_texture(cudaExtent extent, vw_cuda_atlas *atlas);
void vw_cuda_close_texture(vw_cuda_atlas *atlas);

// Loads the kernels now, rather than during the first picture.
vw_status vw_cuda_load_casters(void);

vw_status vw_cuda_cast(vw_queue *queue, const vw_atlas *atlas, const vw_scene *scene);
vw_status vw_cuda_occlude(vw_queue *queue, const vw_scene *scene);

vw_status vw_cuda_open_plain(vw_plain *plain);
vw_status vw_cuda_cast_plainly(vw_queue *queue, const vw_plain *plain, const vw_scene *scene);
