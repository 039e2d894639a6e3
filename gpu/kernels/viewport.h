// The arithmetic of panoramas: from a pixel to the sphere, its filters, and the smaller levels.
//
// The includer supplies the type vw_texels, the type vw_colour, and these functions on them:
// vw_fetch (bilinear, where texel i has its centre at i + 0.5), vw_blend, and vw_colour_of and
// vw_parts_of, which convert from and to a vw_vector of 0..255.
#pragma once

#include "gpu/kernels/lanes.h"
#include "gpu/kernels/panorama.h"

#define VW_PI 3.14159265358979F

// Both run from 0 to 1 over the frame.
typedef struct vw_place {
    vw_floats x, y;
} vw_place;

// atan2 in half turns, within 2e-6 radians.
VW_LANES_INLINE vw_floats vw_half_turns(vw_floats y, vw_floats x) {
    const float terms[] = {-0.01172120F, 0.05265332F,  -0.11643287F,
                           0.19354346F,  -0.33262347F, 0.99997726F};
    vw_floats up = vw_abs(y), along = vw_abs(x);
    vw_floats slope = vw_min(up, along) * vw_inverse(vw_max(vw_max(up, along), vw_splat(1e-30F)));
    vw_floats angle = vw_splat(terms[0] / VW_PI);
    VW_UNROLL
    for (int i = 1; i < 6; i++)
        angle = angle * (slope * slope) + terms[i] / VW_PI;
    angle *= slope;
    angle = vw_select(up > along, 0.5F - angle, angle);
    angle = vw_select(x < 0.0F, 1.0F - angle, angle);
    return vw_select(y < 0.0F, -angle, angle);
}

VW_LANES_INLINE vw_vector vw_ray_of(const vw_lens *lens, vw_floats x, vw_floats y) {
    return vw_vector_of(lens->corner[0] + y * lens->down[0] + x * lens->across[0],
                        lens->corner[1] + y * lens->down[1] + x * lens->across[1],
                        lens->corner[2] + y * lens->down[2] + x * lens->across[2]);
}

VW_LANES_INLINE vw_place vw_place_of(vw_vector ray) {
    vw_floats flat = ray.x * ray.x + ray.z * ray.z + 1e-30F;
    vw_place place = {0.5F + 0.5F * vw_half_turns(ray.x, ray.z),
                      0.5F + vw_half_turns(ray.y, flat * vw_inverse_sqrt(flat))};
    return place;
}

// The level, with a fraction, whose texels are as large as this pixel. Away from the middle a pixel
// shrinks by the cosine one way and by its square the other.
VW_LANES_INLINE float vw_level_for(const vw_levels *levels, const vw_lens *lens, float x, float y) {
    float squared = 0;
    for (int i = 0; i < 3; i++) {
        float part = lens->corner[i] + y * lens->down[i] + x * lens->across[i];
        squared += part * part;
    }
    return fminf(fmaxf(lens->middle_level - 0.75F * log2f(squared), 0), (float)(levels->count - 1));
}

// Catmull-Rom along one axis, as three bilinear fetches: the middle two weights share one.
VW_LANES_INLINE void vw_cubic_taps(vw_floats at, vw_floats places[3], vw_floats weights[3]) {
    vw_floats centre = vw_floor(at - 0.5F) + 0.5F, t = at - centre;
    weights[0] = -0.5F * t * (1.0F - t) * (1.0F - t);
    weights[2] = -0.5F * t * t * (1.0F - t);
    weights[1] = 1.0F - weights[0] - weights[2];
    places[0] = centre - 1.0F;
    places[1] = centre + t * (0.5F + t * (2.0F - 1.5F * t)) * vw_inverse(weights[1]);
    places[2] = centre + 2.0F;
}

VW_LANES_INLINE vw_colour vw_fetch_cubic(vw_texels texels, vw_floats x, vw_floats y) {
    vw_floats xs[3], ys[3], across[3], down[3];
    vw_cubic_taps(x, xs, across);
    vw_cubic_taps(y, ys, down);
    vw_vector sum = vw_zero_vector();
    for (int j = 0; j < 3; j++)
        for (int i = 0; i < 3; i++)
            sum = vw_along(sum, across[i] * down[j], vw_parts_of(vw_fetch(texels, xs[i], ys[j])));
    return vw_colour_of(sum);
}

// From the frame's 0 to 1 to the texels of a level.
VW_LANES_INLINE vw_place vw_on_level(const vw_level *level, vw_place place) {
    vw_place texel = {(float)level->left + place.x * (float)level->width,
                      (float)level->top + place.y * (float)level->height};
    return texel;
}

VW_LANES_INLINE vw_colour vw_sample_level(vw_texels texels, const vw_level *level, vw_place place,
                                          vw_sphere_filter filter) {
    vw_place at = vw_on_level(level, place);
    return filter == VW_BICUBIC ? vw_fetch_cubic(texels, at.x, at.y) : vw_fetch(texels, at.x, at.y);
}

// `share` is that of the next smaller level.
VW_LANES_INLINE vw_colour vw_sample(vw_texels texels, const vw_level *level, float share,
                                    vw_place place, vw_sphere_filter filter) {
    vw_colour colour = vw_sample_level(texels, level, place, filter);
    return share > 0 ? vw_blend(colour, vw_sample_level(texels, level + 1, place, filter), share)
                     : colour;
}

VW_LANES_INLINE vw_colour vw_convert(const vw_frame_colours *colours, vw_vector parts) {
    const float (*m)[4] = colours->to_rgb;
    return vw_colour_of(vw_vector_of(vw_dot(parts, m[0]) + m[0][3], vw_dot(parts, m[1]) + m[1][3],
                                     vw_dot(parts, m[2]) + m[2][3]));
}

// A texel of level `number`, from the level before. Toward the poles it averages more of a row, so
// that it is as wide on the sphere as it is high. The first level takes a box, and the rest a tent.
VW_LANES_INLINE vw_colour vw_reduce(vw_texels texels, const vw_levels *levels, int number,
                                    vw_floats x, int32_t y) {
    enum { MOST_STRETCH = 8 };
    const vw_level *from = &levels->at[number - 1], *to = &levels->at[number];
    float height = ((float)y + 0.5F) / (float)to->height;
    float stretch =
        fminf(1 / sinf(VW_PI * height), fminf(MOST_STRETCH, 0.5F * (float)to->width + 0.5F));
    int rows = number == 1 ? 1 : 2, columns = rows * (int)(stretch + 0.5F);
    float apart = (number == 1 ? 2 : 3) * stretch / (float)columns;
    vw_floats middle = (x + 0.5F) * ((float)from->width / (float)to->width);
    vw_vector sum = vw_zero_vector();
    for (int i = 0; i < columns; i++) {
        vw_floats across = middle + ((float)i - 0.5F * (float)(columns - 1)) * apart;
        across -= vw_floor(across * (1 / (float)from->width)) * (float)from->width;
        for (int j = 0; j < rows; j++) {
            float down = height * (float)from->height + 1.5F * (float)j - 0.75F * (float)(rows - 1);
            vw_colour colour =
                vw_fetch(texels, (float)from->left + across, vw_splat((float)from->top + down));
            if (rows * columns == 1)
                return colour;
            sum = vw_along(sum, vw_splat(1 / (float)(rows * columns)), vw_parts_of(colour));
        }
    }
    return vw_colour_of(sum);
}
