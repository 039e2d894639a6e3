#include "gpu/renderer.h"

#include <stdlib.h>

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

vw_status vw_check_wanted(const vw_scene *scene) {
    if (scene->abandoned && __atomic_load_n(scene->abandoned, __ATOMIC_RELAXED))
        return vw_fail(VW_CONFLICT, "the picture is no longer wanted");
    return vw_ok();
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

vw_status vw_plain_open(vw_device *device, const int32_t dims[3], const uint16_t *texels,
                        vw_plain **opened) {
    if (VW_MIN(VW_MIN(dims[0], dims[1]), dims[2]) < 2 ||
        (double)dims[0] * dims[1] * dims[2] > INT32_MAX)
        return vw_fail(VW_LIMIT, "the plain caster takes from 2 x 2 x 2 to 2^31 voxels");
    vw_plain *plain = malloc(sizeof *plain);
    if (!plain)
        return vw_no_memory();
    *plain = (vw_plain){device, {dims[0], dims[1], dims[2]}, texels, NULL};
    const vw_renderer *own = renderer_of(device);
    vw_status status = own->open_plain ? own->open_plain(plain) : vw_ok();
    if (VW_FAILED(status))
        vw_plain_close(plain);
    else
        *opened = plain;
    return status;
}

void vw_plain_close(vw_plain *plain) {
    if (plain)
        vw_atlas_close(plain->copy);
    free(plain);
}

vw_status vw_queue_cast_plainly(vw_queue *queue, const vw_plain *plain, const vw_scene *scene) {
    if (!vw_scene_is_simple(scene) ||
        (scene->reduction != VW_COMPOSITE && scene->reduction != VW_MAXIMUM))
        return vw_fail(VW_UNSUPPORTED,
                       "the plain caster takes one channel of evenly spaced values, "
                       "as a volume or a maximum projection");
    return renderer(queue)->cast_plainly(queue, plain, scene);
}
