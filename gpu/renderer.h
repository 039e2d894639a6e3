// What a back end supplies to render.c. Each back end's atlas starts with this struct.
#pragma once

#include "gpu/plain.h"
#include "gpu/render.h"

typedef struct vw_renderer {
    vw_status (*open)(vw_device *device, uint64_t slots, vw_atlas **atlas);
    void (*close)(vw_atlas *atlas);
    vw_status (*install)(vw_queue *queue, vw_atlas *atlas, const vw_field *field,
                         const vw_conversion *conversion, const vw_delivery *delivery);
    vw_status (*seal)(vw_queue *queue, vw_atlas *atlas, const vw_field *field,
                      const uint32_t *pages, uint32_t count);
    vw_status (*cast)(vw_queue *queue, const vw_atlas *atlas, const vw_scene *scene);
    vw_status (*occlude)(vw_queue *queue, const vw_scene *scene);
    vw_status (*clear)(vw_queue *queue, void *memory, size_t bytes);
    vw_status (*fault)(vw_queue *queue);
    vw_status (*open_plain)(vw_plain *plain); // NULL where the host's texels serve
    vw_status (*cast_plainly)(vw_queue *queue, const vw_plain *plain, const vw_scene *scene);
} vw_renderer;

struct vw_plain {
    vw_device *device;
    int32_t dims[3];
    const uint16_t *texels;
    vw_atlas *copy; // on the device, or NULL
};

struct vw_atlas {
    vw_device *device;
    uint32_t slots;
};

#ifdef __cplusplus
extern "C" {
#endif

const vw_renderer *vw_cpu_renderer(void);
const vw_renderer *vw_cuda_renderer(void);

#ifdef __cplusplus
}
#endif
