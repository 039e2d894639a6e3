// Voronoi diagrams on the CPU: spreads rows of tiles and of pixels over the cores.
#include "gpu/cpu/leaves.h"
#include "gpu/cpu/packets.h"
#include "gpu/cpu/parallel.h"
#include "gpu/kernels/voronoi/draw.h"
#include "gpu/voronoi_backend.h"

#include <stdlib.h>

typedef struct job {
    const vw_diagram *diagram;
    int level;
    uint32_t *labels;
    float *distances;
    const vw_face_table *table;
    const vw_portrait *portrait;
} job;

static const vw_leaf_routines *routines(void) {
#ifdef __x86_64__
    if (vw_widest_packets() == &vw_packets_avx512)
        return &vw_leaves_avx512;
    if (vw_widest_packets() == &vw_packets_avx2)
        return &vw_leaves_avx2;
#endif
    return &vw_leaves_baseline;
}

static size_t rows_of(const vw_tiling *tiling) {
    return (size_t)tiling->counts[1] * (size_t)tiling->counts[2];
}

static vw_status cull_row(void *context, size_t row) {
    const job *work = context;
    const vw_leaf_routines *run = routines();
    uint32_t across = (uint32_t)work->diagram->levels[work->level].counts[0];
    int32_t *scratch = malloc((size_t)work->diagram->solvent * sizeof *scratch);
    if (!scratch)
        return vw_no_memory();
    for (uint32_t i = 0; i < across; i++)
        run->cull(work->diagram, work->level, (uint32_t)row * across + i, scratch);
    free(scratch);
    return vw_ok();
}

static vw_status cull(vw_queue *queue, const vw_diagram *diagram, int level) {
    (void)queue;
    return vw_parallel(rows_of(&diagram->levels[level]), cull_row, &(job){diagram, .level = level});
}

static vw_status work_on_row(void *context, size_t row) {
    const job *work = context;
    const vw_leaf_routines *run = routines();
    uint32_t across = (uint32_t)vw_leaves(work->diagram).counts[0];
    for (uint32_t tile = (uint32_t)row * across; tile < (row + 1) * across; tile++) {
        if (work->table)
            run->measure(work->diagram, tile, work->table);
        else
            run->label(work->diagram, tile, work->labels, work->distances);
    }
    return vw_ok();
}

static vw_status work_on_leaves(job *work) {
    vw_tiling leaves = vw_leaves(work->diagram);
    return vw_parallel(rows_of(&leaves), work_on_row, work);
}

static vw_status label(vw_queue *queue, const vw_diagram *diagram, uint32_t *labels,
                       float *distances) {
    (void)queue;
    return work_on_leaves(&(job){diagram, .labels = labels, .distances = distances});
}

static vw_status measure(vw_queue *queue, const vw_diagram *diagram, const vw_face_table *table) {
    (void)queue;
    return work_on_leaves(&(job){diagram, .table = table});
}

static vw_status draw_row(void *context, size_t y) {
    // Copies, which the compiler knows that no pixel can overwrite.
    const vw_diagram diagram = *((const job *)context)->diagram;
    const vw_portrait portrait = *((const job *)context)->portrait;
    for (int32_t x = 0; x < portrait.width; x++)
        vw_draw_pixel(&diagram, &portrait, x, (int32_t)y);
    return vw_ok();
}

static vw_status outline_row(void *context, size_t y) {
    const vw_portrait portrait = *((const job *)context)->portrait;
    for (int32_t x = 0; x < portrait.width; x++)
        vw_outline_pixel(&portrait, x, (int32_t)y);
    return vw_ok();
}

static vw_status portray(vw_queue *queue, const vw_diagram *diagram, const vw_portrait *portrait) {
    (void)queue;
    job work = {diagram, .portrait = portrait};
    VW_TRY(vw_parallel((size_t)portrait->height, draw_row, &work));
    return vw_parallel((size_t)portrait->height, outline_row, &work);
}

const vw_voronoi_backend *vw_cpu_voronoi(void) {
    static const vw_voronoi_backend backend = {cull, label, measure, portray};
    return &backend;
}
