// The plain caster: the peer that the ray caster is timed and checked against.
//
// It holds the whole volume in one array, takes every sample of every ray, and lights each by its
// own gradient. Only an opaque ray stops early. It draws volumes and maximum projections of scenes
// that are simple, with the scene's own rays and tables.
#pragma once

#include "gpu/device.h"
#include "gpu/kernels/scene.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct vw_plain vw_plain;

// `texels` lies in host memory, x fastest, and must last as long as the caster.
vw_status vw_plain_open(vw_device *device, const int32_t dims[3], const uint16_t *texels,
                        vw_plain **opened);
void vw_plain_close(vw_plain *plain);

// Writes the scene's pixels.
vw_status vw_queue_cast_plainly(vw_queue *queue, const vw_plain *plain, const vw_scene *scene);

#ifdef __cplusplus
}
#endif
