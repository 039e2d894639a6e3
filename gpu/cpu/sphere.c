// Panoramas on the CPU: spreads rows over the cores, with the widest loops that it has.
#include "gpu/cpu/packets.h"
#include "gpu/cpu/parallel.h"
#include "gpu/cpu/viewports.h"

#include <stdlib.h>

enum { ROWS_PER_TASK = 4 * VW_STRIP_ROWS };

typedef struct cpu_sphere {
    vw_sphere base;
    vw_device *device;
    uint32_t *texels;
} cpu_sphere;

typedef struct job {
    const cpu_sphere *sphere;
    const vw_frame_colours *colours;
    int level;
    const vw_lens *lenses;
    size_t tasks_per_lens;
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

static vw_status cut_rows(void *context, size_t task) {
    const job *own = context;
    const vw_lens *lens = &own->lenses[task / own->tasks_per_lens];
    int32_t top = (int32_t)(task % own->tasks_per_lens) * ROWS_PER_TASK;
    for (int32_t y = top; y < VW_MIN(top + ROWS_PER_TASK, lens->height); y += VW_STRIP_ROWS)
        loops()->cut_strip(own->sphere->texels, &own->sphere->base.levels, lens, y);
    return vw_ok();
}

static vw_status cut(vw_queue *queue, const vw_sphere *sphere, const vw_lens *lenses,
                     uint32_t count) {
    (void)queue;
    job own = {(const cpu_sphere *)sphere, .lenses = lenses};
    for (uint32_t i = 0; i < count; i++)
        own.tasks_per_lens =
            VW_MAX(own.tasks_per_lens, (size_t)VW_CEIL_DIV(lenses[i].height, ROWS_PER_TASK));
    return vw_parallel(count * own.tasks_per_lens, cut_rows, &own);
}

const vw_sphere_backend *vw_cpu_sphere_backend(void) {
    static const vw_sphere_backend backend = {open_sphere, close_sphere, load, cut};
    return &backend;
}
