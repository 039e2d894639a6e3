// Ray casting on the CPU: spreads tiles and pages over the cores, with the widest packets it has.
#include "gpu/cpu/packets.h"
#include "gpu/cpu/parallel.h"
#include "gpu/renderer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Gathers index the atlas with 32-bit integers.
enum { MAX_SLOTS = INT32_MAX / VW_SLOT_TEXELS - 1 };

typedef struct cpu_atlas {
    vw_atlas base;
    uint16_t *texels;
    size_t bytes;
} cpu_atlas;

typedef struct job {
    const vw_packets *packets;
    uint16_t *texels;
    const vw_scene *scene;
    const vw_field *field;
    const vw_conversion *conversion;
    const vw_delivery *delivery;
    const uint32_t *pages;
    const vw_plain *plain;
} job;

static atomic_int packet_limit;

void vw_limit_packets(int rays) {
    atomic_store(&packet_limit, rays);
}

const vw_packets *vw_widest_packets(void) {
#ifdef __x86_64__
    int limit = atomic_load(&packet_limit);
    if (__builtin_cpu_supports("x86-64-v4") && (!limit || limit >= vw_packets_avx512.rays))
        return &vw_packets_avx512;
    if (__builtin_cpu_supports("x86-64-v3") && (!limit || limit >= vw_packets_avx2.rays))
        return &vw_packets_avx2;
#endif
    return &vw_packets_baseline;
}

static job job_on(const vw_atlas *atlas) {
    return (job){vw_widest_packets(), .texels = ((const cpu_atlas *)atlas)->texels};
}

// The kernel supplies the memory only as slots are first used.
static vw_status open_atlas(vw_device *device, uint64_t slots, vw_atlas **atlas) {
    cpu_atlas *own = calloc(1, sizeof *own);
    if (!own)
        return vw_no_memory();
    own->base = (vw_atlas){device, (uint32_t)VW_MIN(slots, MAX_SLOTS)};
    own->bytes = ((size_t)own->base.slots * VW_SLOT_TEXELS + 1) * sizeof *own->texels;
    own->texels = mmap(NULL, own->bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (own->texels == MAP_FAILED) {
        free(own);
        return vw_no_memory();
    }
    (void)madvise(own->texels, own->bytes, MADV_HUGEPAGE);
    *atlas = &own->base;
    return vw_ok();
}

static void close_atlas(vw_atlas *atlas) {
    cpu_atlas *own = (cpu_atlas *)atlas;
    (void)munmap(own->texels, own->bytes);
    free(own);
}

static vw_status install_one(void *context, size_t index) {
    const job *work = context;
    const char *voxels = work->delivery->voxels;
    work->packets->install(work->texels, work->field, work->conversion,
                           voxels + index * VW_BRICK_VOXELS * vw_type_bytes(work->conversion->type),
                           work->delivery->arrivals[index]);
    return vw_ok();
}

static vw_status install(vw_queue *queue, vw_atlas *atlas, const vw_field *field,
                         const vw_conversion *conversion, const vw_delivery *delivery) {
    (void)queue;
    job work = job_on(atlas);
    work.field = field;
    work.conversion = conversion;
    work.delivery = delivery;
    return vw_parallel(delivery->count, install_one, &work);
}

static vw_status seal_one(void *context, size_t index) {
    const job *work = context;
    work->packets->seal(work->texels, work->field, work->pages[index]);
    return vw_ok();
}

static vw_status seal(vw_queue *queue, vw_atlas *atlas, const vw_field *field,
                      const uint32_t *pages, uint32_t count) {
    (void)queue;
    job work = job_on(atlas);
    work.field = field;
    work.pages = pages;
    return vw_parallel(count, seal_one, &work);
}

static size_t tile_count(const vw_scene *scene) {
    return (size_t)VW_CEIL_DIV(scene->width, VW_TILE) * (size_t)VW_CEIL_DIV(scene->height, VW_TILE);
}

static vw_tile tile_at(const vw_scene *scene, size_t index) {
    int across = VW_CEIL_DIV(scene->width, VW_TILE);
    return (vw_tile){scene, (int)index % across * VW_TILE, (int)index / across * VW_TILE};
}

static vw_status cast_tile(void *context, size_t index) {
    const job *work = context;
    VW_TRY(vw_check_wanted(work->scene));
    work->packets->cast(work->texels, tile_at(work->scene, index));
    return vw_ok();
}

static vw_status cast(vw_queue *queue, const vw_atlas *atlas, const vw_scene *scene) {
    (void)queue;
    job work = job_on(atlas);
    work.scene = scene;
    return vw_parallel(tile_count(scene), cast_tile, &work);
}

static vw_status occlude_tile(void *context, size_t index) {
    const job *work = context;
    work->packets->occlude(tile_at(work->scene, index));
    return vw_ok();
}

static vw_status occlude(vw_queue *queue, const vw_scene *scene) {
    (void)queue;
    return vw_parallel(tile_count(scene), occlude_tile,
                       &(job){vw_widest_packets(), .scene = scene});
}

static vw_status cast_tile_plainly(void *context, size_t index) {
    const job *work = context;
    work->packets->cast_plainly(work->plain->texels, tile_at(work->scene, index));
    return vw_ok();
}

static vw_status cast_plainly(vw_queue *queue, const vw_plain *plain, const vw_scene *scene) {
    (void)queue;
    return vw_parallel(tile_count(scene), cast_tile_plainly,
                       &(job){vw_widest_packets(), .scene = scene, .plain = plain});
}

static vw_status clear(vw_queue *queue, void *memory, size_t bytes) {
    (void)queue;
    memset(memory, 0, bytes);
    return vw_ok();
}

static vw_status fault(vw_queue *queue) {
    (void)queue;
    return vw_fail(VW_DEVICE, "the device failed: a fault was injected");
}

const vw_renderer *vw_cpu_renderer(void) {
    static const vw_renderer renderer = {
        .open = open_atlas,
        .close = close_atlas,
        .install = install,
        .seal = seal,
        .cast = cast,
        .occlude = occlude,
        .clear = clear,
        .fault = fault,
        .cast_plainly = cast_plainly,
    };
    return &renderer;
}
