// Measures cells and faces along the grid lines that join voxel centres.
//
// An edge is such a line from one centre to the next. Where its ends have different owners, each
// atom's distance is taken as linear along it, which finds every face that it crosses and where.
// A crossing stands for the area of a voxel's side times the face's normal along the edge; over the
// three axes those add up to the face's true area at any slope. A cell's length along a line is
// where the line leaves it less where it enters, so the crossings' positions give the volumes.
//
// The solvent counts as one more atom, whose distance is the probe everywhere.
#pragma once

#include "gpu/kernels/voronoi/label.h"

enum {
    VW_LEAF_VOXELS = VW_LEAF * VW_LEAF * VW_LEAF,
    VW_LEAF_EDGES = 3 * VW_LEAF_VOXELS, // each voxel has those to the next along x, y and z
    VW_SAMPLE_SIDE = VW_LEAF + 1,
    VW_LEAF_SAMPLES = VW_SAMPLE_SIDE * VW_SAMPLE_SIDE * VW_SAMPLE_SIDE,
    VW_MOST_PROBES = 256, // slots of the table that a pair may try
};

typedef struct vw_leaf {
    int32_t corner[3]; // in the whole grid
    int32_t room[3];   // voxels from there to the grid's end
    vw_span candidates;
} vw_leaf;

// Where edges pass from one cell to the next, in the direction of their axis.
typedef struct vw_crossing {
    vw_mask on;
    vw_ints from, to, area, position;
} vw_crossing;

VW_INLINE vw_leaf vw_leaf_of(const vw_diagram *diagram, uint32_t tile) {
    vw_leaf leaf;
    vw_tiling leaves = vw_leaves(diagram);
    vw_tile_corner(&leaves, tile, leaf.corner);
    leaf.candidates = vw_candidates_at(diagram, leaf.corner);
    leaf.corner[2] += diagram->first_z;
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++)
        leaf.room[axis] = (axis == 2 ? diagram->grid_end : diagram->dims[axis]) - leaf.corner[axis];
    return leaf;
}

VW_LANES_INLINE void vw_add_to_face(const vw_face_table *table, int32_t from, int32_t to,
                                    int64_t area, int64_t position) {
    unsigned long long pair = (unsigned long long)VW_MIN(from, to) << 32 | VW_MAX(from, to);
    uint32_t place = (uint32_t)(pair * 0x9E3779B97F4A7C15ULL >> 32);
    for (int tries = 0; tries < VW_MOST_PROBES; tries++, place++) {
        vw_face_sums *slot = &table->slots[place & table->mask];
        if (vw_occupy(&slot->pair, pair)) {
            vw_add_atomically(&slot->area, (unsigned long long)area);
            vw_add_atomically(&slot->swept, (unsigned long long)(from < to ? position : -position));
            return;
        }
    }
    (void)vw_claim((int32_t *)table->full);
}

VW_LANES_INLINE vw_vector vw_leaf_point(const vw_diagram *diagram, const vw_leaf *leaf, vw_ints x,
                                        vw_ints y, vw_ints z) {
    return vw_vector_of(vw_voxel_center(leaf->corner[0] + x, diagram->voxel[0]),
                        vw_voxel_center(leaf->corner[1] + y, diagram->voxel[1]),
                        vw_voxel_center(leaf->corner[2] + z, diagram->voxel[2]));
}

// The owners of a leaf's voxels and of the next ones, x fastest.
VW_LANES_INLINE vw_ints vw_sample_owner(const vw_diagram *diagram, const vw_leaf *leaf,
                                        vw_ints sample) {
    vw_ints row = sample / (int32_t)VW_SAMPLE_SIDE, z = row / (int32_t)VW_SAMPLE_SIDE;
    vw_vector at = vw_leaf_point(diagram, leaf, sample - row * (int32_t)VW_SAMPLE_SIDE,
                                 row - z * (int32_t)VW_SAMPLE_SIDE, z);
    vw_floats least = vw_splat(4 * VW_WHOLE_BOX);
    vw_ints owner = vw_splat_int(diagram->solvent);
    for (uint32_t place = 0; place < leaf->candidates.count; place++) {
        int32_t atom = diagram->lists[leaf->candidates.first + place];
        vw_floats distance = vw_distance(diagram->balls[atom], at);
        owner = vw_select_int(distance < least, vw_splat_int(atom), owner);
        least = vw_min(least, distance);
    }
    return vw_select_int(least <= diagram->probe, owner, vw_splat_int(diagram->solvent));
}

VW_INLINE int32_t vw_sample_index(int32_t x, int32_t y, int32_t z) {
    return (z * VW_SAMPLE_SIDE + y) * VW_SAMPLE_SIDE + x;
}

// An edge's number is its axis * VW_LEAF_VOXELS + its voxel. Returns a bit for each axis whose edge
// from this voxel changes owner. A line that leaves the grid ends its last cell here.
VW_LANES_INLINE uint32_t vw_cut_edges(const vw_diagram *diagram, const vw_face_table *table,
                                      const vw_leaf *leaf, const int32_t *owners, int32_t voxel) {
    const int32_t at[3] = {voxel % VW_LEAF, voxel / VW_LEAF % VW_LEAF, voxel / VW_LEAF / VW_LEAF};
    if (at[0] >= leaf->room[0] || at[1] >= leaf->room[1] || at[2] >= leaf->room[2])
        return 0;
    const int32_t *owner = owners + vw_sample_index(at[0], at[1], at[2]);
    uint32_t cut = 0;
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (at[axis] + 1 < leaf->room[axis])
            cut |= (uint32_t)(*owner != owner[vw_sample_index(axis == 0, axis == 1, axis == 2)])
                   << axis;
        else if (*owner != diagram->solvent)
            vw_add_to_face(table, *owner, diagram->solvent, 0,
                           (int64_t)(leaf->corner[axis] + leaf->room[axis]) * VW_LENGTH_STEPS);
    }
    return cut;
}

// An atom, and its distances from the two ends of an edge.
typedef struct vw_line {
    vw_ints atom;
    vw_floats start, end;
} vw_line;

// A walk along edges, from cell to cell.
typedef struct vw_walk_state {
    vw_ints axis, index; // of the first voxel along it
    vw_vector start, end;
    vw_line owner;
    vw_ints last_owner;
    vw_floats part; // of the edge that lies behind
} vw_walk_state;

VW_LANES_INLINE vw_floats vw_along_axis(vw_ints axis, vw_vector vector) {
    return vw_select(axis == 0, vector.x, vw_select(axis == 1, vector.y, vector.z));
}

// The weighted distance and its gradient, for a different atom in each lane.
VW_LANES_INLINE vw_floats vw_gathered_distance(const vw_diagram *diagram, vw_ints atom,
                                               vw_vector at, vw_vector *gradient) {
    const float *balls = diagram->balls->center;
    vw_mask real = atom != diagram->solvent;
    vw_ints first = vw_select_int(real, atom * 4, vw_splat_int(0));
    vw_vector away = vw_minus(at, vw_vector_of(vw_gather(balls, first), vw_gather(balls, first + 1),
                                               vw_gather(balls, first + 2)));
    vw_floats length =
        vw_sqrt(away.x * away.x + away.y * away.y + VW_LEAST_SQUARE + away.z * away.z);
    vw_floats scale = vw_only(real, 1.0F / length);
    *gradient = vw_vector_of(away.x * scale, away.y * scale, away.z * scale);
    return vw_select(real, length - vw_gather(balls, first + 3), vw_splat(diagram->probe));
}

VW_LANES_INLINE vw_walk_state vw_start_walk(const vw_diagram *diagram, const vw_leaf *leaf,
                                            const int32_t *owners, vw_ints edge) {
    const int32_t last = VW_LEAF - 1, side = VW_SAMPLE_SIDE;
    vw_walk_state walk;
    vw_ints x = edge & last, y = edge >> VW_LEAF_SHIFT & last, z = edge >> 2 * VW_LEAF_SHIFT & last;
    walk.axis = edge >> 3 * VW_LEAF_SHIFT;
    vw_ints next_x = vw_select_int(walk.axis == 0, x + 1, x);
    vw_ints next_y = vw_select_int(walk.axis == 1, y + 1, y);
    vw_ints next_z = vw_select_int(walk.axis == 2, z + 1, z);
    walk.index =
        vw_select_int(walk.axis == 0, leaf->corner[0] + x,
                      vw_select_int(walk.axis == 1, leaf->corner[1] + y, leaf->corner[2] + z));
    walk.start = vw_leaf_point(diagram, leaf, x, y, z);
    walk.end = vw_leaf_point(diagram, leaf, next_x, next_y, next_z);
    walk.owner.atom = vw_gather_nearby(owners, (z * side + y) * side + x);
    walk.last_owner = vw_gather_nearby(owners, (next_z * side + next_y) * side + next_x);
    vw_vector unused;
    walk.owner.start = vw_gathered_distance(diagram, walk.owner.atom, walk.start, &unused);
    walk.owner.end = vw_gathered_distance(diagram, walk.owner.atom, walk.end, &unused);
    walk.part = vw_splat(0);
    return walk;
}

// The line that first drops below the owner's, and where: at `lead` / `closing` of the edge.
typedef struct vw_successor {
    vw_line line;
    vw_floats lead, closing;
} vw_successor;

VW_LANES_INLINE void vw_consider(const vw_line *owner, vw_line line, vw_successor *best) {
    vw_mask ends_lower =
        (line.end < owner->end) | ((line.end == owner->end) & (line.atom < owner->atom));
    vw_floats lead = vw_max(line.start - owner->start, vw_splat(0));
    vw_floats closing = vw_max(lead + (owner->end - line.end), vw_splat(1e-12F));
    vw_floats when = lead * best->closing, best_when = best->lead * closing;
    vw_mask sooner =
        ends_lower & ((when < best_when) | ((when == best_when) & (line.end < best->line.end)));
    best->line.atom = vw_select_int(sooner, line.atom, best->line.atom);
    best->line.start = vw_select(sooner, line.start, best->line.start);
    best->line.end = vw_select(sooner, line.end, best->line.end);
    best->lead = vw_select(sooner, lead, best->lead);
    best->closing = vw_select(sooner, closing, best->closing);
}

VW_LANES_INLINE vw_successor vw_find_successor(const vw_diagram *diagram, const vw_leaf *leaf,
                                               const vw_walk_state *walk) {
    // Until a line is found, the walk ends. So it does even if rounding should hide them all.
    vw_successor best = {
        {walk->last_owner, walk->owner.start, walk->owner.end}, vw_splat(2), vw_splat(1)};
    for (uint32_t place = 0; place < leaf->candidates.count; place++) {
        int32_t atom = diagram->lists[leaf->candidates.first + place];
        vw_ball ball = diagram->balls[atom];
        vw_line line = {vw_splat_int(atom), vw_distance(ball, walk->start),
                        vw_distance(ball, walk->end)};
        vw_consider(&walk->owner, line, &best);
    }
    vw_line solvent = {vw_splat_int(diagram->solvent), vw_splat(diagram->probe),
                       vw_splat(diagram->probe)};
    vw_consider(&walk->owner, solvent, &best);
    return best;
}

VW_LANES_INLINE vw_mask vw_is_walking(const vw_walk_state *walk) {
    return walk->owner.atom != walk->last_owner;
}

// Moves the walks that have not ended into their next cell.
VW_LANES_INLINE vw_crossing vw_cross_face(const vw_diagram *diagram, const vw_face_table *table,
                                          const vw_leaf *leaf, vw_walk_state *walk) {
    vw_successor next = vw_find_successor(diagram, leaf, walk);
    walk->part = vw_min(vw_max(next.lead / next.closing, walk->part), vw_splat(1));
    vw_vector at = vw_along(walk->start, walk->part, vw_minus(walk->end, walk->start));
    vw_vector leaving, entering;
    (void)vw_gathered_distance(diagram, walk->owner.atom, at, &leaving);
    (void)vw_gathered_distance(diagram, next.line.atom, at, &entering);
    vw_vector normal = vw_minus(leaving, entering);
    vw_floats length =
        vw_sqrt(normal.x * normal.x + normal.y * normal.y + normal.z * normal.z + VW_LEAST_SQUARE);
    vw_floats weight = vw_along_axis(walk->axis, vw_vector_of(vw_splat(table->weights[0]),
                                                              vw_splat(table->weights[1]),
                                                              vw_splat(table->weights[2])));
    vw_crossing crossing = {
        vw_is_walking(walk), walk->owner.atom, next.line.atom,
        vw_to_ints(vw_abs(vw_along_axis(walk->axis, normal)) / length * weight + 0.5F),
        walk->index * (int32_t)VW_LENGTH_STEPS +
            vw_to_ints((walk->part + 0.5F) * (float)VW_LENGTH_STEPS + 0.5F)};
    walk->owner = next.line;
    walk->owner.atom = vw_select_int(crossing.on, next.line.atom, walk->last_owner);
    return crossing;
}
