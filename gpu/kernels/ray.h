// Where a pixel's ray runs, and where its samples lie in a channel's voxels.
#pragma once

#include "gpu/kernels/lanes.h"
#include "gpu/kernels/scene.h"

// Sample k, from 0 and below `count`, lies at depth first + k.
typedef struct vw_ray {
    vw_floats x, y;  // in pixels from the picture's middle
    vw_floats slant; // the cosine between the ray and the camera's axis
    vw_floats first, count;
} vw_ray;

// A ray in one channel's grid.
typedef struct vw_line {
    vw_vector origin, step;
    vw_vector pace; // 1 / step, never infinite
} vw_line;

VW_LANES_INLINE vw_floats vw_pace(vw_floats step) {
    return vw_inverse(vw_select(vw_abs(step) > 1e-12F, step, vw_splat(1e-12F)));
}

VW_LANES_INLINE vw_floats vw_ceil(vw_floats value) {
    return -vw_floor(-value);
}

VW_LANES_INLINE vw_floats vw_round_finely(vw_floats value) {
    return vw_floor(vw_clamp(value, -4e6F, 4e6F) * 256.0F + 0.5F) * (1.0F / 256);
}

// With its origin at depth 0.
VW_LANES_INLINE vw_line vw_line_of(const vw_scene *scene, const vw_channel *channel,
                                   const vw_ray *ray) {
    vw_floats origin[3], step[3];
    VW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        vw_floats aside = ray->x * channel->right[axis] + ray->y * channel->down[axis];
        origin[axis] = aside + channel->center[axis];
        step[axis] = (aside * scene->spread + channel->forward[axis]) * ray->slant;
    }
    vw_line line = {{origin[0], origin[1], origin[2]},
                    {step[0], step[1], step[2]},
                    {vw_pace(step[0]), vw_pace(step[1]), vw_pace(step[2])}};
    return line;
}

VW_LANES_INLINE void vw_cut_between(vw_floats origin, vw_floats pace, float low, float high,
                                    vw_floats span[2]) {
    vw_floats a = (low - origin) * pace, b = (high - origin) * pace;
    span[0] = vw_max(vw_min(a, b), span[0]);
    span[1] = vw_min(vw_max(a, b), span[1]);
}

VW_LANES_INLINE void vw_cut_to_box(const vw_line *line, const float box[2][3], vw_floats span[2]) {
    vw_cut_between(line->origin.x, line->pace.x, box[0][0], box[1][0], span);
    vw_cut_between(line->origin.y, line->pace.y, box[0][1], box[1][1], span);
    vw_cut_between(line->origin.z, line->pace.z, box[0][2], box[1][2], span);
}

// A hash of 16 bits.
VW_LANES_INLINE vw_ints vw_scramble(vw_ints value) {
    value = ((value ^ value >> 8) * 0x2C9B + 0x5A17) & 0xFFFF;
    value = (value ^ value >> 7) * 0x5B2D & 0xFFFF;
    return value ^ value >> 9;
}

// From 0 to 1, the same on every device. Each square of four pixels is evenly spread, from a random
// start: any regular pattern would make rings with the depths of a smooth surface.
VW_LANES_INLINE vw_floats vw_dither(vw_ints x, vw_ints y) {
    vw_ints start = vw_scramble(vw_scramble(x >> 1) ^ y >> 1);
    vw_ints quarter = ((x ^ y) & 1) * 2 + (y & 1);
    return vw_to_floats((start + quarter * 0x4000) & 0xFFFF) * (1.0F / 65536);
}

VW_LANES_INLINE vw_ray vw_ray_of(const vw_scene *scene, vw_ints x, vw_ints y) {
    vw_ray ray;
    ray.x = vw_to_floats(x) + scene->left;
    ray.y = vw_to_floats(y) + scene->top;
    float tangent = scene->spread * scene->pixel_steps;
    ray.slant = vw_inverse_sqrt(1.0F + (ray.x * ray.x + ray.y * ray.y) * (tangent * tangent));

    vw_line line = vw_line_of(scene, &scene->channel[0], &ray);
    vw_floats span[2] = {scene->nearest * vw_inverse(ray.slant), vw_splat(scene->farthest)};
    vw_cut_to_box(&line, scene->channel[0].box, span);
    VW_NO_UNROLL
    for (int i = 0; i < scene->planes; i++) {
        vw_floats pace = vw_pace(vw_dot(line.step, scene->plane[i]));
        vw_floats depth = -(vw_dot(line.origin, scene->plane[i]) + scene->plane[i][3]) * pace;
        span[0] = vw_select(pace > 0.0F, vw_max(depth, span[0]), span[0]);
        span[1] = vw_select(pace < 0.0F, vw_min(depth, span[1]), span[1]);
    }

    vw_floats phase = scene->jitter ? vw_dither(x, y) : vw_splat(scene->phase);
    ray.first = vw_ceil(vw_clamp(span[0] - phase, -1e9F, 1e9F)) + phase;
    ray.count = vw_floor(vw_clamp(span[1] - ray.first + 1.0F, 0, scene->longest));
    return ray;
}

// With its origin at the first sample. That is rounded to what a texture unit resolves, so that
// moving it by whole voxels is exact.
VW_LANES_INLINE vw_line vw_sampled_line(const vw_scene *scene, const vw_channel *channel,
                                        const vw_ray *ray) {
    vw_line line = vw_line_of(scene, channel, ray);
    vw_vector first = vw_along(line.origin, ray->first, line.step);
    line.origin =
        vw_vector_of(vw_round_finely(first.x), vw_round_finely(first.y), vw_round_finely(first.z));
    return line;
}

// A point of an uneven stack.
typedef struct vw_stacked {
    vw_vector voxel;     // moves steadily along a ray
    vw_floats sampled_z; // the same, but beside a gap it is the nearest slice
    vw_floats z_pace;    // the grid's z between the two slices
    vw_mask in_gap;
} vw_stacked;

VW_LANES_INLINE vw_stacked vw_find_in_stack(const vw_channel *channel, vw_vector at) {
    const float *stations = &channel->stations->x;
    vw_ints below = vw_splat_int(0);
    VW_NO_UNROLL
    for (int32_t left = channel->field.dims[2] - 1; left > 1; left -= left / 2) {
        vw_ints middle = below + left / 2;
        below = vw_select_int(vw_gather(stations + 2, middle * 4) <= at.z, middle, below);
    }
    vw_ints index = below * 4;
    vw_floats z = vw_gather(stations + 2, index), reach = vw_gather(stations + 3, index);

    vw_stacked found;
    found.z_pace = vw_gather(stations + 6, index) - z;
    vw_floats share = vw_clamp((at.z - z) * vw_inverse(found.z_pace), 0, 1);
    vw_floats nearest = vw_floor(share + 0.5F);
    found.in_gap = (reach > 0.0F) & (vw_abs(share - nearest) * found.z_pace > reach);
    found.voxel = vw_vector_of(at.x, at.y, vw_to_floats(below) + share);
    share = vw_select(reach > 0.0F, nearest, share);
    found.sampled_z = vw_to_floats(below) + share;
    if (channel->wobbles) {
        vw_floats x = vw_gather(stations, index), y = vw_gather(stations + 1, index);
        found.voxel.x -= x + share * (vw_gather(stations + 4, index) - x);
        found.voxel.y -= y + share * (vw_gather(stations + 5, index) - y);
    }
    return found;
}
