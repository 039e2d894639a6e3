// Panoramas on the CPU: spreads rows over the cores, with the widest loops that it has.
#include "gpu/cpu/packets.h"
#include "gpu/cpu/parallel.h"
#include "gpu/cpu/viewports.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS_PER_TASK = 32, TILES_PER_TASK = 8, BANDS = 24 };

typedef struct cpu_sphere {
    vw_sphere base;
    vw_device *device;
    uint32_t *texels;
} cpu_sphere;

typedef struct tile {
    const vw_lens *lens;
    uint16_t left, top;
    float order;
} tile;

typedef struct job {
    const cpu_sphere *sphere;
    const vw_frame_colours *colours;
    int level;
    const tile *tiles;
    size_t tile_count;
} job;

static const vw_viewport_loops *loops(void) {
#ifdef __x86_64__
    int lanes = vw_widest_packets()->rays;
    if (lanes > 4)
        return lanes == 16 ? &vw_viewport_loops_16 : &vw_viewport_loops_8;
#endif
    return &vw_viewport_loops_4;
}

static vw_status open_sphere(vw_device *device, const vw_levels *levels, vw_sphere **sphere) {
    cpu_sphere *own = calloc(1, sizeof *own);
    if (!own)
        return vw_no_memory();
    own->device = device;
    // A fetch on a border's last texel also loads those past it, with no weight.
    size_t texels = (size_t)levels->width * (levels->height + 1) + 1;
    vw_status status = vw_pinned_alloc(device, texels * sizeof *own->texels, (void **)&own->texels);
    if (VW_FAILED(status))
        free(own);
    else
        *sphere = &own->base;
    return status;
}

static void close_sphere(vw_sphere *sphere) {
    cpu_sphere *own = (cpu_sphere *)sphere;
    vw_pinned_free(own->device, own->texels);
    free(own);
}

static uint32_t *row_of(const cpu_sphere *sphere, const vw_level *level, int32_t y) {
    return sphere->texels + (size_t)(level->top + y) * sphere->base.levels.width + level->left;
}

static vw_status fill_rows(void *context, size_t task) {
    const job *own = context;
    const vw_levels *levels = &own->sphere->base.levels;
    const vw_level *level = &levels->at[own->level];
    int32_t top = (int32_t)task * ROWS_PER_TASK;
    for (int32_t y = top; y < VW_MIN(top + ROWS_PER_TASK, level->height); y++) {
        if (own->level == 0)
            loops()->convert_row(own->colours, y, row_of(own->sphere, level, y));
        else
            loops()->reduce_row(own->sphere->texels, levels, own->level, y,
                                row_of(own->sphere, level, y));
    }
    return vw_ok();
}

static void fill_border(const cpu_sphere *sphere, const vw_level *level) {
    for (int32_t y = -VW_SPHERE_BORDER; y < level->height + VW_SPHERE_BORDER; y++) {
        for (int32_t x = -VW_SPHERE_BORDER; x < level->width + VW_SPHERE_BORDER; x++) {
            if (x == 0 && y >= 0 && y < level->height)
                x = level->width;
            int32_t from_x = x, from_y = y;
            vw_wrap_texel(level, &from_x, &from_y);
            row_of(sphere, level, y)[x] = row_of(sphere, level, from_y)[from_x];
        }
    }
}

static vw_status load(vw_queue *queue, vw_sphere *sphere, const vw_frame_colours *colours) {
    (void)queue;
    for (job own = {(cpu_sphere *)sphere, .colours = colours}; own.level < sphere->levels.count;
         own.level++) {
        const vw_level *level = &sphere->levels.at[own.level];
        VW_TRY(vw_parallel(VW_CEIL_DIV(level->height, ROWS_PER_TASK), fill_rows, &own));
        fill_border(own.sphere, level);
    }
    return vw_ok();
}

static vw_status cut_tiles(void *context, size_t task) {
    const job *own = context;
    const tile *next = own->tiles + task * TILES_PER_TASK;
    for (; next < own->tiles + VW_MIN((task + 1) * TILES_PER_TASK, own->tile_count); next++)
        loops()->cut_tile(own->sphere->texels, &own->sphere->base.levels, next->lens, next->left,
                          next->top);
    return vw_ok();
}

// Goes round the sphere in bands of latitude.
static tile tile_at(const vw_lens *lens, int32_t left, int32_t top) {
    float ray[3];
    for (int i = 0; i < 3; i++)
        ray[i] = lens->corner[i] + ((float)left + 0.5F * VW_TILE_WIDTH) * lens->across[i] +
                 ((float)top + 0.5F * VW_TILE_HEIGHT) * lens->down[i];
    float band = floorf(atan2f(ray[1], hypotf(ray[0], ray[2])) * (float)(BANDS / M_PI));
    return (tile){lens, left, top, band + atan2f(ray[0], ray[2]) / 8};
}

static int in_order(const void *a, const void *b) {
    float first = ((const tile *)a)->order, second = ((const tile *)b)->order;
    return (first > second) - (first < second);
}

// A frame is larger than the caches. So the tiles of all viewports are cut in the order of their
// place on the sphere, and most find their texels where a tile before has left them.
static vw_status cut(vw_queue *queue, const vw_sphere *sphere, const vw_lens *lenses,
                     uint32_t count) {
    (void)queue;
    job own = {(const cpu_sphere *)sphere, .tile_count = 0};
    for (const vw_lens *lens = lenses; lens < lenses + count; lens++)
        own.tile_count += (size_t)VW_CEIL_DIV(lens->width, VW_TILE_WIDTH) *
                          VW_CEIL_DIV(lens->height, VW_TILE_HEIGHT);
    tile *tiles = malloc((own.tile_count + 1) * sizeof *tiles), *next = tiles;
    if (!tiles)
        return vw_no_memory();
    for (const vw_lens *lens = lenses; lens < lenses + count; lens++)
        for (int32_t top = 0; top < lens->height; top += VW_TILE_HEIGHT)
            for (int32_t left = 0; left < lens->width; left += VW_TILE_WIDTH)
                *next++ = tile_at(lens, left, top); // NOLINT(*ArrayBound): as counted above
    qsort(tiles, own.tile_count, sizeof *tiles, in_order);
    own.tiles = tiles;
    vw_status status = vw_parallel(VW_CEIL_DIV(own.tile_count, TILES_PER_TASK), cut_tiles, &own);
    free(tiles);
    return status;
}

const vw_sphere_backend *vw_cpu_sphere_backend(void) {
    static const vw_sphere_backend backend = {open_sphere, close_sphere, load, cut};
    return &backend;
}
