// Follows a ray through one channel's pages: what it can skip, and what it finds there.
//
// The back end's sampler comes before this header. `simple` is a constant wherever it is passed,
// and promises what vw_scene_is_simple tests.
#pragma once

#include "gpu/kernels/ray.h"

// Divides what is not negative by a constant power of two.
#define VW_SHIFT_DOWN(value, by) \
    ((value) >> (((by) > 1) + ((by) > 2) + ((by) > 4) + ((by) > 8) + ((by) > 16)))

typedef struct vw_cursor {
    vw_line line;
    vw_floats inside[2]; // the samples that lie in this channel's box
    vw_ints page;        // the sealed page that it samples, or -1
    vw_vector corner;    // that page's first voxel
    vw_place place;
    vw_mask shown; // the samples up to the end of the run can change the pixel
    vw_mask holes; // some of them may touch a hole
} vw_cursor;

// What lies at one sample.
typedef struct vw_sight {
    vw_ints voxel[3], page;
    vw_floats until; // the first sample for which this may not hold
    vw_mask shown, holes;
} vw_sight;

VW_LANES_INLINE void vw_start_cursor(const vw_scene *scene, int index, const vw_ray *ray,
                                     vw_cursor *cursor, bool simple) {
    const vw_channel *channel = &scene->channel[index];
    cursor->line = vw_sampled_line(scene, channel, ray);
    cursor->inside[0] = vw_splat(0);
    cursor->inside[1] = ray->count;
    if (!simple && index == scene->colors) {
        vw_cut_to_box(&cursor->line, channel->box, cursor->inside);
        cursor->inside[0] = vw_ceil(vw_min(cursor->inside[0], ray->count));
    }
    cursor->page = vw_splat_int(-1);
    cursor->corner = vw_zero_vector();
    cursor->place = vw_first_place();
    cursor->shown = cursor->holes = vw_all_lanes(false);
}

VW_LANES_INLINE vw_ints vw_entry_of(const vw_channel *channel, vw_floats texel) {
    return vw_to_ints(
        vw_clamp(texel * channel->table_scale + channel->table_offset, 0, channel->last_entry));
}

// Whether a range of texels reaches into lowest..highest, and has any opacity there.
VW_LANES_INLINE vw_mask vw_range_shows(const vw_channel *channel, vw_ints range, vw_floats lowest,
                                       vw_floats highest) {
    vw_floats low = vw_to_floats(range & 0xFFFF), high = vw_to_floats(~range >> 16 & 0xFFFF);
    vw_mask shown = (high >= lowest) & (low <= highest);
    if (channel->next_shown && vw_any(shown))
        shown &= vw_gather_ints(channel->next_shown, vw_entry_of(channel, low)) <=
                 vw_entry_of(channel, high);
    return shown;
}

// The steps to the face of the box of `size` voxels that holds `voxel`.
VW_LANES_INLINE vw_floats vw_steps_to_face(vw_floats at, vw_ints voxel, vw_ints size,
                                           vw_floats pace) {
    vw_ints face = (voxel & -size) + vw_select_int(pace > 0.0F, size, vw_splat_int(0));
    return (vw_to_floats(face) - at) * pace;
}

VW_LANES_INLINE vw_floats vw_steps_to_leave(const vw_channel *channel, const vw_line *line,
                                            vw_vector at, const vw_ints voxel[3], vw_mask by_cell,
                                            bool simple) {
    vw_ints cell = vw_splat_int(VW_CELL);
    vw_floats x = vw_steps_to_face(
        at.x, voxel[0], vw_select_int(by_cell, cell, vw_splat_int(VW_BRICK_X)), line->pace.x);
    vw_floats y = vw_steps_to_face(
        at.y, voxel[1], vw_select_int(by_cell, cell, vw_splat_int(VW_BRICK_Y)), line->pace.y);
    vw_floats z = vw_steps_to_face(
        at.z, voxel[2], vw_select_int(by_cell, cell, vw_splat_int(VW_BRICK_Z)), line->pace.z);
    if (!simple) // between slices that are out of line, a ray may turn at once
        z = channel->wobbles ? vw_only(vw_abs(line->pace.z) > 1e9F, z) : z * channel->z_pace;
    return vw_ceil(vw_clamp(vw_min(vw_min(x, y), z), 1, 1e6F));
}

VW_LANES_INLINE vw_sight vw_look(const vw_channel *channel, const vw_cursor *cursor, vw_floats k,
                                 vw_floats lowest, vw_floats highest, vw_mask on, bool simple) {
    const vw_field *field = &channel->field;
    vw_vector at = vw_along(cursor->line.origin, k, cursor->line.step);
    if (!simple && channel->stations)
        at = vw_find_in_stack(channel, at).voxel;

    vw_sight sight;
    vw_ints x = sight.voxel[0] = vw_to_ints(vw_clamp(at.x, 0, (float)(field->dims[0] - 1)));
    vw_ints y = sight.voxel[1] = vw_to_ints(vw_clamp(at.y, 0, (float)(field->dims[1] - 1)));
    vw_ints z = sight.voxel[2] = vw_to_ints(vw_clamp(at.z, 0, (float)(field->dims[2] - 1)));
    sight.page = (VW_SHIFT_DOWN(z, VW_BRICK_Z) * field->pages[1] + VW_SHIFT_DOWN(y, VW_BRICK_Y)) *
                     field->pages[0] +
                 VW_SHIFT_DOWN(x, VW_BRICK_X);
    vw_ints range = vw_gather_ints(field->page_ranges, sight.page);
    vw_mask by_cell = on & vw_range_shows(channel, range, lowest, highest);
    sight.shown = by_cell;
    if (vw_any(by_cell)) {
        vw_ints cell = (VW_SHIFT_DOWN(z & (VW_BRICK_Z - 1), VW_CELL) * VW_CELLS_Y +
                        VW_SHIFT_DOWN(y & (VW_BRICK_Y - 1), VW_CELL)) *
                           VW_CELLS_X +
                       VW_SHIFT_DOWN(x & (VW_BRICK_X - 1), VW_CELL);
        range = vw_select_int(
            by_cell, vw_gather_ints(field->cell_ranges, sight.page * VW_PAGE_CELLS + cell), range);
        sight.shown &= vw_range_shows(channel, range, lowest, highest);
    }
    sight.holes = (range & 0xFFFF) == VW_HOLE;
    sight.until = k + vw_steps_to_leave(channel, &cursor->line, at, sight.voxel, by_cell, simple);
    if (!simple) {
        vw_mask before = k<cursor->inside[0], after = k> cursor->inside[1];
        sight.shown &= vw_not(before | after);
        sight.until = vw_select(after, vw_splat(1e9F), sight.until);
        sight.until = vw_select(before, cursor->inside[0], sight.until);
    }
    return sight;
}

// Moves onto the page in sight. Returns the lanes where it is missing.
VW_LANES_INLINE vw_mask vw_enter(const vw_sampler *sampler, const vw_channel *channel,
                                 vw_cursor *cursor, const vw_sight *sight, vw_mask on) {
    vw_mask moved = on & (sight->page != cursor->page);
    if (!vw_any(moved))
        return moved;
    vw_ints entry = vw_gather_ints(channel->field.slots, sight->page);
    vw_mark(channel->needed, sight->page, moved);
    vw_mask sealed = moved & ((entry & VW_SEALED) != 0);
    vw_move_place(sampler, &cursor->place, entry & VW_SLOT_MASK, sealed);
    cursor->page = vw_select_int(sealed, sight->page, cursor->page);
    vw_vector corner = vw_vector_of(vw_to_floats(sight->voxel[0] & -VW_BRICK_X),
                                    vw_to_floats(sight->voxel[1] & -VW_BRICK_Y),
                                    vw_to_floats(sight->voxel[2] & -VW_BRICK_Z));
    cursor->corner = vw_select_vector(sealed, corner, cursor->corner);
    return moved & vw_not(sealed);
}

// A point on the cursor's page.
typedef struct vw_spot {
    vw_vector at;
    vw_floats z_pace;
    vw_mask in_gap;
} vw_spot;

VW_LANES_INLINE vw_vector vw_within_page(vw_vector at, float below, float above) {
    return vw_vector_of(vw_clamp(at.x, -below, VW_BRICK_X + above),
                        vw_clamp(at.y, -below, VW_BRICK_Y + above),
                        vw_clamp(at.z, -below, VW_BRICK_Z + above));
}

VW_LANES_INLINE vw_spot vw_spot_at(const vw_channel *channel, const vw_cursor *cursor, vw_floats k,
                                   bool simple) {
    vw_spot spot = {vw_along(cursor->line.origin, k, cursor->line.step), vw_splat(1),
                    vw_all_lanes(false)};
    if (!simple && channel->stations) {
        vw_stacked found = vw_find_in_stack(channel, spot.at);
        spot.at = vw_vector_of(found.voxel.x, found.voxel.y, found.sampled_z);
        spot.z_pace = found.z_pace;
        spot.in_gap = found.in_gap;
    }
    spot.at = vw_minus(spot.at, cursor->corner);
    if (!simple)
        spot.at = vw_within_page(spot.at, 0.99F, 0.99F);
    return spot;
}

VW_LANES_INLINE vw_vector vw_floor_vector(vw_vector at, float shift) {
    return vw_vector_of(vw_floor(at.x + shift), vw_floor(at.y + shift), vw_floor(at.z + shift));
}

// A hole where the nearest voxel is one, and otherwise interpolated without the holes.
VW_LANES_INLINE vw_floats vw_filtered_beside_holes(const vw_sampler *sampler, vw_place place,
                                                   vw_vector at, vw_mask on) {
    on &= vw_texel_at(sampler, place, vw_floor_vector(at, 0.5F), on) > 0.0F;
    if (!vw_any(on))
        return vw_splat(VW_HOLE);
    vw_vector low = vw_floor_vector(at, 0), share = vw_minus(at, low);
    vw_floats sum = vw_splat(0), weights = vw_splat(1e-20F);
    VW_NO_UNROLL
    for (int corner = 0; corner < 8; corner++) {
        float x = (float)(corner & 1), y = (float)(corner >> 1 & 1), z = (float)(corner >> 2);
        vw_floats texel =
            vw_texel_at(sampler, place, vw_vector_of(low.x + x, low.y + y, low.z + z), on);
        vw_floats weight = vw_abs((1 - x - share.x) * (1 - y - share.y) * (1 - z - share.z));
        sum += texel * weight;
        weights += vw_only(texel > 0.0F, weight);
    }
    return sum * vw_inverse(weights);
}

// The texel at a spot, for lanes of any kind. VW_HOLE where there is none, or the lane is off.
VW_LANES_INLINE vw_floats vw_sample(const vw_sampler *sampler, const vw_channel *channel,
                                    const vw_cursor *cursor, vw_spot spot, vw_mask on,
                                    bool simple) {
    on &= vw_not(spot.in_gap);
    if (!simple && channel->labels)
        return vw_texel_at(sampler, cursor->place, vw_floor_vector(spot.at, 0.5F), on);
    vw_floats texel = vw_filtered(sampler, cursor->place, spot.at, on & vw_not(cursor->holes));
    if (vw_any(on & cursor->holes))
        texel += vw_filtered_beside_holes(sampler, cursor->place, spot.at, on & cursor->holes);
    return texel;
}

// Labels have no gradient, so this is that of the share of the 27 nearest voxels with the label.
VW_LANES_INLINE vw_vector vw_label_gradient(const vw_sampler *sampler, vw_place place, vw_vector at,
                                            vw_floats label) {
    vw_vector middle = vw_floor_vector(at, 0.5F), sum = vw_zero_vector();
    VW_NO_UNROLL
    for (int i = 0; i < 27; i++) {
        int x = i % 3 - 1, y = i / 3 % 3 - 1, z = i / 9 - 1;
        vw_vector offset = vw_vector_of(vw_splat((float)x), vw_splat((float)y), vw_splat((float)z));
        vw_floats texel =
            vw_texel_at(sampler, place, vw_along(middle, vw_splat(1), offset), vw_all_lanes(true));
        sum = vw_along(sum, vw_only(texel == label, vw_splat(1)), offset);
    }
    return sum;
}

// `texel` is the sample there. Only labels need it.
VW_LANES_INLINE vw_vector vw_gradient_at(const vw_sampler *sampler, const vw_channel *channel,
                                         const vw_cursor *cursor, vw_floats k, vw_floats texel,
                                         bool simple) {
    vw_spot spot = vw_spot_at(channel, cursor, k, simple);
    vw_vector at = vw_within_page(spot.at, 0, -1.0F / 256);
    vw_vector gradient = !simple && channel->labels
                             ? vw_label_gradient(sampler, cursor->place, at, texel)
                             : vw_gradient(sampler, cursor->place, at);
    if (!simple)
        gradient.z *= vw_inverse(spot.z_pace);
    return gradient;
}
