#include "gpu/cpu/leaves.h"

#include "gpu/kernels/voronoi/cull.h"
#include "gpu/kernels/voronoi/faces.h"

#include <string.h>

enum { PENDING_FACES = 64 };

// A leaf adds up its own crossings first, since the shared table takes atomic operations.
typedef struct pending {
    int32_t from, to;
    int64_t area, position;
} pending;

VW_INLINE vw_ints lanes_from(int32_t first) {
    vw_ints lanes = {0};
    VW_UNROLL
    for (int lane = 0; lane < VW_LANES; lane++)
        lanes[lane] = lane;
    return lanes + first;
}

static void cull(const vw_diagram *diagram, int level, uint32_t tile, int32_t *scratch) {
    const vw_tiling *tiling = &diagram->levels[level];
    int32_t corner[3];
    vw_tile_corner(tiling, tile, corner);
    vw_span parent = tiling->spans[tile] = *vw_span_at(tiling - 1, corner);
    const int32_t *atoms = diagram->lists + parent.first;
    vw_bounds bounds = vw_tile_bounds(diagram, tiling, corner);
    vw_sighting nearest = {.distance = INFINITY};
    for (uint32_t i = 0; i < parent.count; i++) {
        vw_sighting seen = vw_sight(&bounds, diagram->balls[atoms[i]]);
        if (seen.distance < nearest.distance)
            nearest = seen;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < parent.count; i++) {
        scratch[kept] = atoms[i];
        kept += vw_may_matter(diagram, &bounds, &nearest, diagram->balls[atoms[i]]);
    }
    if (kept == parent.count)
        return;
    uint64_t first = kept ? __atomic_fetch_add(diagram->lists_used, kept, __ATOMIC_RELAXED) : 0;
    if (first + kept > diagram->list_capacity)
        return;
    memcpy(diagram->lists + first, scratch, kept * sizeof *scratch);
    tiling->spans[tile] = (vw_span){(uint32_t)first, kept};
}

// Stores the rows, or the part of one, that the lanes of one slice of a column hold.
VW_INLINE void store(const vw_diagram *diagram, const void *lanes, int32_t x, int32_t y, int32_t z,
                     void *voxels) {
    enum { RUN = VW_MIN(VW_LANES, VW_LEAF) };
    const int32_t *dims = diagram->dims;
    for (int row = 0; row < VW_LANES / RUN && y + row < dims[1]; row++) {
        int32_t *to = (int32_t *)voxels + ((size_t)z * dims[1] + y + row) * dims[0] + x;
        const int32_t *from = (const int32_t *)lanes + row * RUN;
        if (x + RUN <= dims[0])
            memcpy(to, from, RUN * sizeof *to);
        else if (x < dims[0])
            memcpy(to, from, (size_t)(dims[0] - x) * sizeof *to);
    }
}

static void label(const vw_diagram *diagram, uint32_t tile, uint32_t *labels, float *distances) {
    vw_tiling leaves = vw_leaves(diagram);
    int32_t corner[3];
    vw_tile_corner(&leaves, tile, corner);
    vw_span candidates = vw_candidates_at(diagram, corner);
    for (int32_t first = 0; first < VW_LEAF * VW_LEAF; first += VW_LANES) {
        vw_ints x = corner[0] + (lanes_from(first) & (VW_LEAF - 1));
        vw_ints y = corner[1] + (lanes_from(first) >> VW_LEAF_SHIFT);
        vw_column column;
        vw_label_column(diagram, candidates, x, y, corner[2], &column);
        for (int i = 0; i < VW_LEAF && corner[2] + i < diagram->dims[2]; i++) {
            store(diagram, &column.labels[i], x[0], y[0], corner[2] + i, labels);
            if (distances)
                store(diagram, &column.distances[i], x[0], y[0], corner[2] + i, distances);
        }
    }
}

static void flush(const vw_face_table *table, const pending *face) {
    if (face->from != face->to)
        vw_add_to_face(table, face->from, face->to, face->area, face->position);
}

VW_INLINE void collect(const vw_face_table *table, const vw_crossing *crossing, pending *faces) {
    VW_EACH_LANE(lane, crossing->on) {
        int32_t from = crossing->from[lane], to = crossing->to[lane];
        uint32_t hash = (uint32_t)from * 0x9E3779B1U + (uint32_t)to * 0x7FEB352DU;
        pending *face = &faces[hash / (UINT32_MAX / PENDING_FACES + 1)];
        if (face->from != from || face->to != to) {
            flush(table, face);
            *face = (pending){from, to, 0, 0};
        }
        face->area += crossing->area[lane];
        face->position += crossing->position[lane];
    }
}

static void measure(const vw_diagram *diagram, uint32_t tile, const vw_face_table *table) {
    const vw_leaf leaf = vw_leaf_of(diagram, tile);
    if (leaf.candidates.count == 0)
        return;
    int32_t owners[VW_LEAF_SAMPLES + VW_LANES], edges[VW_LEAF_EDGES + VW_LANES], count = 0;
    for (int32_t first = 0; first < VW_LEAF_SAMPLES; first += VW_LANES) {
        vw_ints found = vw_sample_owner(diagram, &leaf, lanes_from(first));
        memcpy(owners + first, &found, sizeof found);
    }
    for (int32_t voxel = 0; voxel < VW_LEAF_VOXELS; voxel++) {
        uint32_t cut = vw_cut_edges(diagram, table, &leaf, owners, voxel);
        VW_UNROLL
        for (int32_t axis = 0; axis < 3; axis++) {
            edges[count] = axis * VW_LEAF_VOXELS + voxel;
            count += (int32_t)(cut >> axis & 1);
        }
    }
    memset(edges + count, 0, VW_LANES * sizeof *edges);

    pending faces[PENDING_FACES] = {0};
    for (int32_t first = 0; first < count; first += VW_LANES) {
        vw_ints edge;
        memcpy(&edge, edges + first, sizeof edge);
        vw_walk_state walk = vw_start_walk(diagram, &leaf, owners, edge);
        walk.last_owner =
            vw_select_int(lanes_from(first) < count, walk.last_owner, walk.owner.atom);
        while (vw_any(vw_is_walking(&walk))) {
            vw_crossing crossing = vw_cross_face(diagram, table, &leaf, &walk);
            collect(table, &crossing, faces);
        }
    }
    for (int i = 0; i < PENDING_FACES; i++)
        flush(table, &faces[i]);
}

const vw_leaf_routines VW_LEAVES = {cull, label, measure};
