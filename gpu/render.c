#include "gpu/renderer.h"

static const vw_renderer *renderer_of(const vw_device *device) {
#ifdef VW_HAVE_CUDA
    if (!vw_device_is_cpu(device))
        return vw_cuda_renderer();
#endif
    (void)device;
    return vw_cpu_renderer();
}

static const vw_renderer *renderer(const vw_queue *queue) {
    return renderer_of(vw_queue_device(queue));
}

vw_status vw_atlas_open(vw_device *device, uint64_t bytes, vw_atlas **atlas) {
    uint64_t slots = bytes / (VW_SLOT_TEXELS * sizeof(uint16_t));
    return renderer_of(device)->open(device, VW_MAX(slots, 1), atlas);
}

void vw_atlas_close(vw_atlas *atlas) {
    if (atlas)
        renderer_of(atlas->device)->close(atlas);
}

uint32_t vw_atlas_slots(const vw_atlas *atlas) {
    return atlas->slots;
}

vw_status vw_queue_install(vw_queue *queue, vw_atlas *atlas, const vw_field *field,
                           const vw_conversion *conversion, const vw_delivery *delivery) {
    return delivery->count ? renderer(queue)->install(queue, atlas, field, conversion, delivery)
                           : vw_ok();
}

vw_status vw_queue_seal(vw_queue *queue, vw_atlas *atlas, const vw_field *field,
                        const uint32_t *pages, uint32_t count) {
    return count ? renderer(queue)->seal(queue, atlas, field, pages, count) : vw_ok();
}

vw_status vw_queue_cast(vw_queue *queue, const vw_atlas *atlas, const vw_scene *scene) {
    return renderer(queue)->cast(queue, atlas, scene);
}

vw_status vw_queue_occlude(vw_queue *queue, const vw_scene *scene) {
    return renderer(queue)->occlude(queue, scene);
}

vw_status vw_queue_clear(vw_queue *queue, void *device_memory, size_t bytes) {
    return renderer(queue)->clear(queue, device_memory, bytes);
}

vw_status vw_queue_break(vw_queue *queue) {
    return renderer(queue)->fault(queue);
}
