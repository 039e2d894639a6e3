// Draws a diagram, a ray at a time: through the voxels' labels, and past the tiles that hold
// nothing to show. Shapes are the voxels' own, and are lit by the normals of the true surfaces.
#pragma once

#include "gpu/kernels/scene.h"
#include "gpu/kernels/voronoi/portrait.h"

#include <math.h>

typedef struct vw_probe_ray {
    float origin[3], pace[3]; // pace is the depth per ångström along each axis
    float depth;              // where it enters the voxel
    int32_t voxel[3];
    int32_t axis; // through which it entered; -1 in its first voxel
    int32_t wall; // the axis through which it entered the grid; -1 through the cut
} vw_probe_ray;

typedef struct vw_hit {
    int32_t atom; // or -1
    float depth;
    float normal[3]; // of any length and either sign
    float pale, dark;
} vw_hit;

VW_INLINE float vw_dot3(const float a[3], const float b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// From an atom's centre to the ray's point at a depth. Returns its length.
VW_INLINE float vw_offset_to(const vw_portrait *portrait, const vw_probe_ray *ray, float depth,
                             vw_ball ball, float offset[3]) {
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++)
        offset[axis] = ray->origin[axis] + depth * portrait->forward[axis] - ball.center[axis];
    return sqrtf(vw_dot3(offset, offset) + 1e-20F);
}

VW_INLINE int32_t vw_voxel_on_ray(const vw_diagram *diagram, const vw_portrait *portrait,
                                  const vw_probe_ray *ray, int axis, int32_t first, int32_t last) {
    float at = (ray->origin[axis] + ray->depth * portrait->forward[axis]) / diagram->voxel[axis];
    return at > (float)last ? last : at > (float)first ? (int32_t)at : first;
}

// Fails if the ray misses the grid.
VW_INLINE bool vw_enter_grid(const vw_diagram *diagram, const vw_portrait *portrait, int32_t x,
                             int32_t y, vw_probe_ray *ray) {
    float leave = portrait->mode == VW_SHOW_SLICE ? portrait->cut : VW_NO_DEPTH;
    ray->depth = portrait->cut;
    ray->axis = ray->wall = -1;
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float forward = portrait->forward[axis];
        ray->origin[axis] =
            portrait->corner[axis] +
            ((float)x * portrait->right[axis] - (float)y * portrait->up[axis]) * portrait->pixel;
        ray->pace[axis] = 1 / (fabsf(forward) > 1e-12F ? forward : 1e-12F);
        float low = -ray->origin[axis] * ray->pace[axis];
        float high = ((float)diagram->dims[axis] * diagram->voxel[axis] - ray->origin[axis]) *
                     ray->pace[axis];
        ray->wall = VW_MIN(low, high) > ray->depth ? axis : ray->wall;
        ray->depth = VW_MAX(ray->depth, VW_MIN(low, high));
        leave = VW_MIN(leave, VW_MAX(low, high));
    }
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++)
        ray->voxel[axis] =
            vw_voxel_on_ray(diagram, portrait, ray, axis, 0, diagram->dims[axis] - 1);
    return ray->depth <= leave;
}

// Moves out of the voxel, or with `side` VW_LEAF out of its tile. Fails at the grid's end.
VW_INLINE bool vw_advance(const vw_diagram *diagram, const vw_portrait *portrait, int32_t side,
                          vw_probe_ray *ray) {
    int32_t first[3], end[3];
    ray->depth = INFINITY;
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = ray->voxel[axis] & -side;
        end[axis] = VW_MIN(first[axis] + side, diagram->dims[axis]);
        float wall = (float)(ray->pace[axis] > 0 ? end[axis] : first[axis]) * diagram->voxel[axis];
        float depth = (wall - ray->origin[axis]) * ray->pace[axis];
        if (axis == 0 || depth < ray->depth) {
            ray->depth = depth;
            ray->axis = axis;
        }
    }
    bool inside = true;
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (axis == ray->axis) {
            ray->voxel[axis] = ray->pace[axis] > 0 ? end[axis] : first[axis] - 1;
            inside = ray->voxel[axis] >= 0 && ray->voxel[axis] < diagram->dims[axis];
        } else if (side > 1) {
            ray->voxel[axis] =
                vw_voxel_on_ray(diagram, portrait, ray, axis, first[axis], end[axis] - 1);
        }
    }
    return inside;
}

// The label of the ray's voxel, or with `back` 1 of the voxel before it.
VW_INLINE uint32_t vw_label_on_ray(const vw_diagram *diagram, const vw_portrait *portrait,
                                   const vw_probe_ray *ray, int32_t back) {
    size_t index = 0;
    VW_UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        int32_t step = axis != ray->axis ? 0 : ray->pace[axis] > 0 ? back : -back;
        index = index * (size_t)diagram->dims[axis] + (size_t)(ray->voxel[axis] - step);
    }
    return portrait->labels[index];
}

VW_INLINE int32_t vw_atom_of(uint32_t label) {
    return (int32_t)(label & ~VW_BOUNDARY) - 1;
}

// On the cut or the box's wall, a cell is pale outside its atom's ball.
VW_INLINE void vw_hit_cut(const vw_diagram *diagram, const vw_portrait *portrait,
                          const vw_probe_ray *ray, int32_t atom, vw_hit *hit) {
    vw_ball ball = diagram->balls[atom];
    hit->atom = atom;
    hit->depth = ray->depth;
    hit->pale = vw_offset_to(portrait, ray, ray->depth, ball, hit->normal) > ball.radius ? 0.5F : 0;
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++)
        hit->normal[axis] = ray->wall < 0 ? portrait->forward[axis] : (float)(axis == ray->wall);
}

// The first point of the balls lies in its own atom's cell, so that tile lists the atom.
VW_INLINE void vw_hit_balls(const vw_diagram *diagram, const vw_portrait *portrait,
                            vw_probe_ray *ray, vw_hit *hit) {
    float deepest = 0; // of the balls that the cut opens
    int32_t opened = -1;
    do {
        vw_span candidates = vw_candidates_at(diagram, ray->voxel);
        for (uint32_t place = 0; place < candidates.count; place++) {
            int32_t atom = diagram->lists[candidates.first + place];
            vw_ball ball = diagram->balls[atom];
            float offset[3], length = vw_offset_to(portrait, ray, ray->depth, ball, offset);
            if (ray->axis < 0 && length - ball.radius < deepest) {
                deepest = length - ball.radius;
                opened = atom;
            }
            float ahead = -vw_dot3(offset, portrait->forward);
            float chord = ahead * ahead - (length - ball.radius) * (length + ball.radius);
            if (chord > 0 && ahead > 0 && ray->depth + ahead - sqrtf(chord) < hit->depth) {
                hit->depth = ray->depth + ahead - sqrtf(chord);
                hit->atom = atom;
            }
        }
        if (opened >= 0) {
            vw_hit_cut(diagram, portrait, ray, opened, hit);
            return;
        }
    } while (vw_advance(diagram, portrait, VW_LEAF, ray) && ray->depth < hit->depth);
    if (hit->atom >= 0)
        (void)vw_offset_to(portrait, ray, hit->depth, diagram->balls[hit->atom], hit->normal);
}

VW_INLINE bool vw_tile_may_show(const vw_diagram *diagram, const vw_portrait *portrait,
                                const vw_probe_ray *ray) {
    vw_span candidates = vw_candidates_at(diagram, ray->voxel);
    if (portrait->mode != VW_SHOW_INTERFACE)
        return candidates.count > (portrait->mode == VW_SHOW_FACES ? 1U : 0U);
    uint32_t sides = 0;
    for (uint32_t place = 0; place < candidates.count; place++)
        sides |= portrait->looks[diagram->lists[candidates.first + place]];
    return (sides & VW_FIRST_SIDE) && (sides & VW_SECOND_SIDE);
}

// Whether the ray meets something as it enters its voxel.
VW_INLINE bool vw_hit_voxel(const vw_diagram *diagram, const vw_portrait *portrait,
                            const vw_probe_ray *ray, vw_hit *hit) {
    int32_t atom = vw_atom_of(vw_label_on_ray(diagram, portrait, ray, 0));
    if (atom < 0)
        return false;
    if (portrait->mode == VW_SHOW_CELLS) {
        if (ray->axis < 0 && (ray->wall < 0 || diagram->probe == VW_WHOLE_BOX))
            vw_hit_cut(diagram, portrait, ray, atom, hit);
        else
            (void)vw_offset_to(portrait, ray, ray->depth, diagram->balls[atom], hit->normal);
        hit->atom = atom;
        hit->depth = ray->depth;
        return true;
    }
    int32_t before = vw_atom_of(vw_label_on_ray(diagram, portrait, ray, 1));
    if (before < 0 || before == atom)
        return false;
    uint32_t sides = portrait->looks[atom] | portrait->looks[before];
    if (portrait->mode == VW_SHOW_INTERFACE &&
        !((sides & VW_FIRST_SIDE) && (sides & VW_SECOND_SIDE)))
        return false;
    float leaving[3], entering[3];
    float near = vw_offset_to(portrait, ray, ray->depth, diagram->balls[before], leaving);
    float far = vw_offset_to(portrait, ray, ray->depth, diagram->balls[atom], entering);
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++)
        hit->normal[axis] = leaving[axis] / near - entering[axis] / far;
    hit->atom = before; // the wall is seen from inside this cell
    hit->depth = ray->depth;
    return true;
}

VW_INLINE void vw_hit_labels(const vw_diagram *diagram, const vw_portrait *portrait,
                             vw_probe_ray *ray, vw_hit *hit) {
    const vw_span *tile = NULL;
    bool shows = false;
    do {
        const vw_span *now = vw_span_at(&diagram->levels[VW_TILE_LEVELS - 1], ray->voxel);
        if (now != tile)
            shows = vw_tile_may_show(diagram, portrait, ray);
        tile = now;
        if (shows && vw_hit_voxel(diagram, portrait, ray, hit))
            return;
    } while (vw_advance(diagram, portrait, shows ? 1 : VW_LEAF, ray));
}

VW_INLINE void vw_hit_slice(const vw_diagram *diagram, const vw_portrait *portrait,
                            const vw_probe_ray *ray, vw_hit *hit) {
    uint32_t label = vw_label_on_ray(diagram, portrait, ray, 0);
    if (vw_atom_of(label) >= 0)
        vw_hit_cut(diagram, portrait, ray, vw_atom_of(label), hit);
    hit->dark = label & VW_BOUNDARY ? 0.2F : 0;
}

// A key light above the viewer's left shoulder, and a fill light at the eye.
VW_INLINE void vw_shade_hit(const vw_portrait *portrait, const vw_hit *hit, uint8_t pixel[3]) {
    const float key[3] = {-0.38F, 0.46F, 0.802F}, halfway[3] = {-0.2F, 0.242F, 0.949F};
    float facing = -vw_dot3(hit->normal, portrait->forward);
    float scale = (facing < 0 ? -1.0F : 1.0F) / sqrtf(vw_dot3(hit->normal, hit->normal) + 1e-20F);
    const float normal[3] = {vw_dot3(hit->normal, portrait->right) * scale,
                             vw_dot3(hit->normal, portrait->up) * scale, facing * scale};
    float diffuse = 0.28F + 0.52F * fmaxf(vw_dot3(normal, key), 0) + 0.25F * normal[2];
    float gloss = fmaxf(vw_dot3(normal, halfway), 0.4F);
    for (int i = 0; i < 5; i++)
        gloss *= gloss;
    for (int part = 0; part < 3; part++) {
        float color = (float)(portrait->looks[hit->atom] >> 8 * part & 255);
        color = (color + (255 - color) * hit->pale) * diffuse * (1 - hit->dark) + 45 * gloss;
        pixel[part] = (uint8_t)fminf(color + 0.5F, 255);
    }
}

VW_INLINE void vw_draw_pixel(const vw_diagram *diagram, const vw_portrait *portrait, int32_t x,
                             int32_t y) {
    vw_probe_ray ray;
    vw_hit hit = {-1, VW_NO_DEPTH, {0, 0, 0}, 0, 0};
    if (vw_enter_grid(diagram, portrait, x, y, &ray)) {
        if (portrait->mode == VW_SHOW_ATOMS)
            vw_hit_balls(diagram, portrait, &ray, &hit);
        else if (portrait->mode == VW_SHOW_SLICE)
            vw_hit_slice(diagram, portrait, &ray, &hit);
        else
            vw_hit_labels(diagram, portrait, &ray, &hit);
    }
    int32_t index = y * portrait->width + x;
    portrait->atoms[index] = hit.atom;
    portrait->depths[index] = hit.depth;
    if (hit.atom >= 0)
        vw_shade_hit(portrait, &hit, portrait->pixels + 3 * index);
    for (int part = 0; hit.atom < 0 && part < 3; part++)
        portrait->pixels[3 * index + part] = (uint8_t)(portrait->background >> 8 * part);
}

// After all pixels are drawn: a thin line where one cell meets the next.
VW_INLINE void vw_outline_pixel(const vw_portrait *portrait, int32_t x, int32_t y) {
    int32_t index = y * portrait->width + x;
    const int32_t *atom = portrait->atoms + index;
    bool edge = (x + 1 < portrait->width && atom[1] != *atom) ||
                (y + 1 < portrait->height && atom[portrait->width] != *atom);
    for (int part = 0; edge && *atom >= 0 && part < 3; part++)
        portrait->pixels[3 * index + part] = (uint8_t)(portrait->pixels[3 * index + part] * 5 / 8);
}
