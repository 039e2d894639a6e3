// Follows a ray through one channel's pages: what it can skip, and what it finds there.
//
// The back end's sampler comes before this header. `simple` is a constant wherever it is passed,
// and promises what vw_scene_is_simple tests.
#pragma once

#include "gpu/kernels/ray.h"

typedef struct vw_cursor {
    vw_line line;
    vw_floats inside[2]; // the samples that lie in this channel's box
    vw_ints page;        // that it samples or waits for, or -1
    vw_vector origin;    // the line's, from that page's first voxel
    vw_place place;
    vw_mask shown; // the samples up to the end of the run can change the pixel
    vw_mask holes; // some of them may touch a hole
} vw_cursor;

// The page or the cell that a sample lies in.
typedef struct vw_sight {
    vw_ints page;
    vw_vector corner; // the page's first voxel
    vw_floats steps;  // to where the ray leaves, not rounded
    vw_mask shown, holes;
} vw_sight;

// The texels that can change a pixel.
typedef struct vw_interest {
    vw_floats lowest, highest;
    bool banded; // some of those between cannot either
} vw_interest;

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
    cursor->origin = cursor->line.origin;
    cursor->place = vw_first_place();
    cursor->shown = cursor->holes = vw_all_lanes(false);
}

VW_LANES_INLINE vw_ints vw_entry_of(const vw_channel *channel, vw_floats texel) {
    return vw_to_ints(
        vw_clamp(texel * channel->table_scale + channel->table_offset, 0, channel->last_entry));
}

VW_LANES_INLINE void vw_judge_range(const vw_channel *channel, vw_ints range, vw_interest interest,
                                    vw_mask on, vw_sight *sight) {
    vw_floats low = vw_to_floats(range & 0xFFFF), high = vw_to_floats(~range >> 16 & 0xFFFF);
    sight->holes = (range & 0xFFFF) == VW_HOLE;
    sight->shown = on & (high >= interest.lowest) & (low <= interest.highest);
    if (interest.banded && vw_any(sight->shown))
        sight->shown &= vw_gather_ints(channel->next_shown, vw_entry_of(channel, low)) <=
                        vw_entry_of(channel, high);
}

// Which of `count` boxes of `size` voxels holds a coordinate. Those at the ends have no bound.
VW_LANES_INLINE vw_floats vw_box_at(vw_floats at, float size, float count) {
    return vw_floor(vw_clamp(at * (1 / size), 0, count - 1));
}

VW_LANES_INLINE vw_floats vw_steps_to_face(vw_floats at, vw_floats box, float size,
                                           vw_floats pace) {
    return (box * size + vw_only(pace > 0.0F, vw_splat(size)) - at) * pace;
}

// `pace` is the line's, but in a stack its z is that of the slices.
VW_LANES_INLINE vw_sight vw_look_at_page(const vw_channel *channel, vw_vector at, vw_vector pace,
                                         vw_interest interest, vw_mask on) {
    const float pages[3] = {(float)channel->field.pages[0], (float)channel->field.pages[1],
                            (float)channel->field.pages[2]};
    vw_floats x = vw_box_at(at.x, VW_BRICK_X, pages[0]), y = vw_box_at(at.y, VW_BRICK_Y, pages[1]);
    vw_floats z = vw_box_at(at.z, VW_BRICK_Z, pages[2]);
    vw_sight sight;
    sight.page = vw_to_ints((z * pages[1] + y) * pages[0] + x);
    sight.corner =
        vw_vector_of(x * (float)VW_BRICK_X, y * (float)VW_BRICK_Y, z * (float)VW_BRICK_Z);
    sight.steps = vw_min(vw_min(vw_steps_to_face(at.x, x, VW_BRICK_X, pace.x),
                                vw_steps_to_face(at.y, y, VW_BRICK_Y, pace.y)),
                         vw_steps_to_face(at.z, z, VW_BRICK_Z, pace.z));
    vw_judge_range(channel, vw_gather_ints(channel->field.page_ranges, sight.page), interest, on,
                   &sight);
    return sight;
}

// Narrows the sight of a page. `at` is from its corner.
VW_LANES_INLINE void vw_look_at_cell(const vw_channel *channel, vw_vector at, vw_vector pace,
                                     vw_interest interest, vw_mask on, vw_sight *sight) {
    vw_floats x = vw_box_at(at.x, VW_CELL, VW_CELLS_X), y = vw_box_at(at.y, VW_CELL, VW_CELLS_Y);
    vw_floats z = vw_box_at(at.z, VW_CELL, VW_CELLS_Z);
    vw_floats steps = vw_min(vw_min(vw_steps_to_face(at.x, x, VW_CELL, pace.x),
                                    vw_steps_to_face(at.y, y, VW_CELL, pace.y)),
                             vw_steps_to_face(at.z, z, VW_CELL, pace.z));
    sight->steps = vw_select(on, steps, sight->steps);
    vw_ints cell = vw_to_ints((z * (float)VW_CELLS_Y + y) * (float)VW_CELLS_X + x);
    vw_judge_range(channel,
                   vw_gather_ints(channel->field.cell_ranges, sight->page * VW_PAGE_CELLS + cell),
                   interest, on, sight);
}

// The first sample after k that lies beyond what is in sight.
VW_LANES_INLINE vw_floats vw_end_of(const vw_sight *sight, vw_floats k) {
    return k + vw_ceil(vw_clamp(sight->steps, 1, 1e6F));
}

// Looks at the page of sample k, and where that shows, at the cell.
VW_LANES_INLINE vw_sight vw_look(const vw_channel *channel, const vw_cursor *cursor, vw_floats k,
                                 vw_interest interest, vw_mask on, bool simple) {
    vw_vector at = vw_along(cursor->line.origin, k, cursor->line.step), pace = cursor->line.pace;
    if (!simple && channel->stations) {
        at = vw_find_in_stack(channel, at).voxel;
        // Between slices that are out of line, a ray may turn at once.
        pace.z =
            channel->wobbles ? vw_only(vw_abs(pace.z) > 1e9F, pace.z) : pace.z * channel->z_pace;
    }
    vw_sight sight = vw_look_at_page(channel, at, pace, interest, on);
    if (vw_any(sight.shown))
        vw_look_at_cell(channel, vw_minus(at, sight.corner), pace, interest, sight.shown, &sight);
    if (!simple) {
        vw_mask before = k<cursor->inside[0], after = k> cursor->inside[1];
        sight.shown &= vw_not(before | after);
        sight.steps = vw_select(after, vw_splat(1e9F), sight.steps);
        sight.steps = vw_select(before, cursor->inside[0] - k, sight.steps);
    }
    return sight;
}

// Returns the lanes where the page is missing.
VW_LANES_INLINE vw_mask vw_find_page(const vw_sampler *sampler, const vw_channel *channel,
                                     vw_ints page, vw_mask on, vw_place *place) {
    vw_ints entry = vw_gather_ints(channel->field.slots, page);
    vw_mask missing = on & ((entry & VW_SEALED) == 0);
    vw_move_place(sampler, place, entry & VW_SLOT_MASK, on & vw_not(missing));
    return missing;
}

// Moves onto the page in sight where it shows. Returns the lanes where it is missing.
VW_LANES_INLINE vw_mask vw_enter(const vw_sampler *sampler, const vw_channel *channel,
                                 vw_cursor *cursor, const vw_sight *sight) {
    vw_mask moved = sight->shown & (sight->page != cursor->page);
    if (!vw_any(moved))
        return moved;
    vw_mark(channel->needed, sight->page, moved);
    cursor->page = vw_select_int(moved, sight->page, cursor->page);
    cursor->origin =
        vw_select_vector(moved, vw_minus(cursor->line.origin, sight->corner), cursor->origin);
    return vw_find_page(sampler, channel, sight->page, moved, &cursor->place);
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
    vw_spot spot = {vw_along(cursor->origin, k, cursor->line.step), vw_splat(1),
                    vw_all_lanes(false)};
    if (!simple && channel->stations) {
        vw_stacked found =
            vw_find_in_stack(channel, vw_along(cursor->line.origin, k, cursor->line.step));
        spot.at = vw_minus(vw_vector_of(found.voxel.x, found.voxel.y, found.sampled_z),
                           vw_minus(cursor->line.origin, cursor->origin));
        spot.z_pace = found.z_pace;
        spot.in_gap = found.in_gap;
    }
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
