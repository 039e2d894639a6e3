#include "gpu/render.h"
#include "gpu/voronoi_backend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    // Room in the lists. A tile that finds none keeps its parent's list, which is only slower.
    ENTRIES_PER_LEAF = 40,
    ENTRIES_PER_ATOM = 128,
    MOST_LEAVES = 1 << 24, // in a piece, so that places in the lists fit in 32 bits
    SLOTS_PER_ATOM = 12,   // a cell of a protein has about 14 faces, and shares them
    MOST_SLOTS = 1 << 30,
    PROGRESS_LEAVES = 1 << 18, // in a piece, where progress is shown
};

static const int32_t shifts[VW_TILE_LEVELS] = {16, 7, 5, VW_LEAF_SHIFT};

// What is uploaded in one go, before the balls and the list of all atoms.
typedef struct preamble {
    vw_span everything;
    unsigned long long lists_used;
} preamble;

static const vw_voronoi_backend *backend(const vw_queue *queue) {
#ifdef VW_HAVE_CUDA
    if (!vw_device_is_cpu(vw_queue_device(queue)))
        return vw_cuda_voronoi();
#endif
    (void)queue;
    return vw_cpu_voronoi();
}

static uint64_t leaves_per_layer(const vw_packing *packing) {
    return (uint64_t)VW_CEIL_DIV(packing->dims[0], VW_LEAF) *
           VW_CEIL_DIV(packing->dims[1], VW_LEAF);
}

vw_status vw_piece_depth(const vw_packing *packing, uint64_t budget_bytes, size_t voxel_bytes,
                         int32_t *depth) {
    uint64_t leaves = leaves_per_layer(packing);
    uint64_t fixed = packing->count * (sizeof(vw_ball) + ENTRIES_PER_ATOM * sizeof(int32_t));
    uint64_t layer = leaves * (2 * sizeof(vw_span) + ENTRIES_PER_LEAF * sizeof(int32_t) +
                               voxel_bytes * VW_LEAF * VW_LEAF * VW_LEAF);
    if (budget_bytes < fixed + layer)
        return vw_fail(VW_LIMIT, "this diagram needs a memory budget of at least %.0f MiB",
                       ceil((double)(fixed + layer) / (1 << 20)));
    uint64_t layers = VW_MIN((budget_bytes - fixed) / layer, MOST_LEAVES / leaves);
    *depth = (int32_t)VW_MIN(layers * VW_LEAF, (uint64_t)packing->dims[2]);
    return vw_ok();
}

static void set_grid(const vw_packing *packing, vw_purpose purpose, vw_diagram *diagram) {
    float squared = 0, extent = 0;
    for (int axis = 0; axis < 3; axis++) {
        diagram->voxel[axis] = packing->voxel[axis];
        squared += packing->voxel[axis] * packing->voxel[axis];
        extent += packing->voxel[axis] * (float)packing->dims[axis];
    }
    diagram->diagonal = sqrtf(squared);
    diagram->probe = packing->probe;
    float rounding = 4e-6F * extent; // several times the error of a distance
    float marking = purpose == VW_FOR_FACES ? 0 : diagram->diagonal;
    diagram->apron = purpose == VW_FOR_LABELS ? 0 : 1;
    diagram->margin = marking + rounding;
    diagram->reach = fminf(packing->probe + 1.5F * marking + rounding, 1e18F);
}

static vw_status upload(vw_queue *queue, const vw_packing *packing, char *memory) {
    size_t ball_bytes = packing->count * sizeof(vw_ball);
    size_t bytes = sizeof(preamble) + ball_bytes + packing->count * sizeof(int32_t);
    preamble *start = malloc(bytes);
    if (!start)
        return vw_no_memory();
    *start = (preamble){{0, packing->count}, packing->count};
    memcpy(start + 1, packing->balls, ball_bytes);
    int32_t *everything = (int32_t *)((char *)(start + 1) + ball_bytes);
    for (uint32_t atom = 0; atom < packing->count; atom++)
        everything[atom] = (int32_t)atom;
    vw_status status = vw_queue_upload(queue, memory, start, bytes);
    free(start);
    return status;
}

// One allocation holds the preamble, the balls, the lists and then the spans.
static vw_status allocate(vw_queue *queue, const vw_packing *packing, vw_diagram *diagram) {
    size_t spans = 0;
    for (int i = 0; i < VW_TILE_LEVELS; i++) {
        vw_tiling *level = &diagram->levels[i];
        level->shift = shifts[packing->brute_force ? 0 : i];
        for (int axis = 0; axis < 3; axis++)
            level->counts[axis] = VW_CEIL_DIV(diagram->dims[axis], 1 << level->shift);
        spans += vw_tile_count(level);
    }
    diagram->list_capacity =
        (uint64_t)vw_tile_count(&diagram->levels[VW_TILE_LEVELS - 1]) * ENTRIES_PER_LEAF +
        (uint64_t)packing->count * ENTRIES_PER_ATOM;
    preamble *start = NULL;
    VW_TRY(vw_queue_alloc(queue,
                          sizeof *start + packing->count * sizeof(vw_ball) +
                              diagram->list_capacity * sizeof(int32_t) + spans * sizeof(vw_span),
                          (void **)&start));
    diagram->lists_used = &start->lists_used;
    diagram->balls = (const vw_ball *)(start + 1);
    diagram->lists = (int32_t *)((vw_ball *)(start + 1) + packing->count);
    vw_span *next = (vw_span *)(diagram->lists + diagram->list_capacity);
    for (int i = 0; i < VW_TILE_LEVELS; i++) {
        diagram->levels[i].spans = i == 0 || packing->brute_force ? &start->everything : next;
        next += vw_tile_count(&diagram->levels[i]);
    }
    return upload(queue, packing, (char *)start);
}

vw_status vw_diagram_open(vw_queue *queue, const vw_packing *packing, vw_purpose purpose,
                          int32_t first_z, int32_t depth, vw_diagram *diagram) {
    const int32_t *dims = packing->dims;
    *diagram = (vw_diagram){.solvent = (int32_t)packing->count,
                            .dims = {dims[0], dims[1], VW_MIN(depth, dims[2] - first_z)},
                            .first_z = first_z,
                            .grid_end = dims[2]};
    set_grid(packing, purpose, diagram);
    vw_status status = allocate(queue, packing, diagram);
    for (int i = 1; i < VW_TILE_LEVELS && !packing->brute_force && !VW_FAILED(status); i++)
        status = backend(queue)->cull(queue, diagram, i);
    if (VW_FAILED(status))
        vw_diagram_close(queue, diagram);
    return status;
}

void vw_diagram_close(vw_queue *queue, vw_diagram *diagram) {
    vw_queue_free(queue, diagram->levels[0].spans);
    *diagram = (vw_diagram){0};
}

vw_status vw_queue_label(vw_queue *queue, const vw_diagram *diagram, uint32_t *labels,
                         float *distances) {
    return backend(queue)->label(queue, diagram, labels, distances);
}

vw_status vw_queue_portray(vw_queue *queue, const vw_diagram *diagram,
                           const vw_portrait *portrait) {
    return backend(queue)->portray(queue, diagram, portrait);
}

double vw_swept_unit(const vw_packing *packing) {
    const float *voxel = packing->voxel;
    return (double)voxel[0] * voxel[1] * voxel[2] / (3.0 * VW_LENGTH_STEPS);
}

typedef struct measuring {
    vw_queue *queue;
    const vw_packing *packing;
    uint64_t budget_bytes;
    void (*progress)(uint64_t done, uint64_t total);
    double area_unit;
    vw_face_table table;
} measuring;

static vw_status sum_pieces(const measuring *job, size_t table_bytes) {
    const vw_packing *packing = job->packing;
    int32_t depth = 0;
    if (table_bytes >= job->budget_bytes)
        return vw_fail(VW_LIMIT, "the contacts alone need a memory budget of over %zu MiB",
                       table_bytes >> 20);
    VW_TRY(vw_piece_depth(packing, job->budget_bytes - table_bytes, 0, &depth));
    if (job->progress)
        depth = VW_MIN(depth,
                       (int32_t)VW_CEIL_DIV(PROGRESS_LEAVES, leaves_per_layer(packing)) * VW_LEAF);
    VW_TRY(vw_queue_clear(job->queue, job->table.slots, table_bytes));
    for (int32_t z = 0; z < packing->dims[2]; z += depth) {
        vw_diagram diagram;
        VW_TRY(vw_diagram_open(job->queue, packing, VW_FOR_FACES, z, depth, &diagram));
        vw_status status = backend(job->queue)->measure(job->queue, &diagram, &job->table);
        int32_t done = z + diagram.dims[2];
        vw_diagram_close(job->queue, &diagram);
        VW_TRY(status);
        if (job->progress) {
            VW_TRY(vw_queue_wait(job->queue));
            job->progress((uint64_t)done, (uint64_t)packing->dims[2]);
        }
    }
    return vw_ok();
}

// Appends a face for each used slot. A GPU's table comes through the queue's pinned memory.
static vw_status fetch_faces(const measuring *job, size_t slots, vw_face *faces, size_t *count) {
    const size_t most = VW_STAGING_BYTES / sizeof(vw_face_sums);
    vw_face_sums *staging = (vw_face_sums *)vw_queue_staging(job->queue);
    for (size_t first = 0; first < slots; first += most) {
        size_t part = VW_MIN(most, slots - first);
        const vw_face_sums *sums = job->table.slots + first;
        if (staging) {
            VW_TRY(vw_queue_download(job->queue, staging, sums, part * sizeof *sums));
            VW_TRY(vw_queue_wait(job->queue));
            sums = staging;
        }
        size_t found = *count;
        for (const vw_face_sums *slot = sums; slot < sums + part; slot++) {
            faces[found] = (vw_face){{(uint32_t)(slot->pair >> 32), (uint32_t)slot->pair},
                                     (double)(int64_t)slot->area * job->area_unit,
                                     (int64_t)slot->swept};
            found += slot->pair != 0;
        }
        *count = found;
    }
    return vw_ok();
}

// Sets `full`, and gives no faces, if the table turns out too small.
static vw_status sum_faces(measuring *job, size_t slots, vw_face *faces, size_t *count,
                           uint32_t *full) {
    size_t bytes = slots * sizeof(vw_face_sums) + sizeof *full;
    VW_TRY(vw_queue_alloc(job->queue, bytes, (void **)&job->table.slots));
    job->table.mask = (uint32_t)slots - 1;
    job->table.full = (uint32_t *)(job->table.slots + slots);
    vw_status status = sum_pieces(job, bytes);
    if (!VW_FAILED(status))
        status = vw_queue_download(job->queue, full, job->table.full, sizeof *full);
    if (!VW_FAILED(status))
        status = vw_queue_wait(job->queue);
    if (!VW_FAILED(status) && !*full)
        status = fetch_faces(job, slots, faces, count);
    vw_queue_free(job->queue, job->table.slots);
    return status;
}

vw_status vw_measure_faces(vw_queue *queue, const vw_packing *packing, uint64_t budget_bytes,
                           void (*progress)(uint64_t done, uint64_t total), vw_face **faces,
                           size_t *count) {
    const float *voxel = packing->voxel;
    const double sides[3] = {(double)voxel[1] * voxel[2], (double)voxel[0] * voxel[2],
                             (double)voxel[0] * voxel[1]};
    measuring job = {queue, packing, budget_bytes, progress,
                     .area_unit = fmax(sides[0], fmax(sides[1], sides[2])) / VW_AREA_STEPS};
    for (int axis = 0; axis < 3; axis++)
        job.table.weights[axis] = (float)(sides[axis] / job.area_unit);
    size_t slots = 1024;
    while (slots < (size_t)packing->count * SLOTS_PER_ATOM)
        slots *= 2;
    for (; slots <= MOST_SLOTS; slots *= 4) {
        uint32_t full = 0;
        *count = 0;
        *faces = malloc(slots * sizeof **faces);
        vw_status status = *faces ? sum_faces(&job, slots, *faces, count, &full) : vw_no_memory();
        if (!VW_FAILED(status) && !full)
            return status;
        free(*faces);
        VW_TRY(status);
    }
    return vw_fail(VW_LIMIT, "the diagram has too many faces");
}
