// Ray casting on a device: the atlas of decoded pages, filling it, and casting a scene from it.
//
// gpu/kernels/pages.h and scene.h describe the data. Which page lies in which slot is the caller's
// business, and so is keeping a slot as it is while any queue may sample it.
#pragma once

#include "gpu/device.h"
#include "gpu/kernels/scene.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct vw_atlas vw_atlas;

// Takes as many slots as fit in `bytes` and in the device's limits.
vw_status vw_atlas_open(vw_device *device, uint64_t bytes, vw_atlas **atlas);
void vw_atlas_close(vw_atlas *atlas);
uint32_t vw_atlas_slots(const vw_atlas *atlas);

// Bricks as vw_queue_decode leaves them, VW_BRICK_VOXELS apart. All of it is in device memory.
typedef struct vw_delivery {
    const void *voxels;
    const vw_arrival *arrivals;
    uint32_t count;
} vw_delivery;

// Converts bricks to texels, and puts each in its slot.
vw_status vw_queue_install(vw_queue *queue, vw_atlas *atlas, const vw_field *field,
                           const vw_conversion *conversion, const vw_delivery *delivery);

// Gives pages their aprons and exact ranges. The field's `slots` must name them and all their
// neighbours. `pages` lies in device memory.
vw_status vw_queue_seal(vw_queue *queue, vw_atlas *atlas, const vw_field *field,
                        const uint32_t *pages, uint32_t count);

// Fails with VW_CONFLICT once the scene is abandoned.
vw_status vw_check_wanted(const vw_scene *scene);

// One pass over the scene's rays. The CPU stops within a tile of pixels if it is abandoned.
vw_status vw_queue_cast(vw_queue *queue, const vw_atlas *atlas, const vw_scene *scene);

// Darkens the creases of a finished picture that has depths.
vw_status vw_queue_occlude(vw_queue *queue, const vw_scene *scene);

vw_status vw_queue_clear(vw_queue *queue, void *device_memory, size_t bytes);

// For tests of recovery: fails with VW_DEVICE, and on CUDA really ends the context.
vw_status vw_queue_break(vw_queue *queue);

// For tests: the CPU casts packets of at most this many rays. 0 lifts the limit.
void vw_limit_packets(int rays);

#ifdef __cplusplus
}
#endif
