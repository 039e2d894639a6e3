// One level of the reversible wavelet along one line.
//
// A line has room for `room` samples, of which `length` exist. Past its ends, the nearest even
// sample or detail stands in. Both directions work in place on a line whose lows and details
// alternate. With a constant `room` they unroll, so in CUDA the arrays stay in registers.
#pragma once

#include "protocol/codec/lanes.h"

#ifdef __CUDACC__
#define VW_LIFT static __device__ __forceinline__
#else
#define VW_LIFT VW_INLINE
#endif

typedef struct vw_lifter {
    vw_taps behind, beside, ahead, update;
    bool is_long; // false along z, where only the samples beside predict
} vw_lifter;

// The samples around odd sample i.
typedef struct vw_window {
    vw_lane even[4]; // i to i + 3
    vw_pair behind, pairs[3];
} vw_window;

VW_LIFT vw_lifter vw_lifter_of(const vw_filter *filter, bool is_long) {
    vw_lifter lifter = {vw_taps_of(filter->taps[0]), vw_taps_of(filter->taps[1]),
                        vw_taps_of(filter->taps[2]), vw_taps_of(filter->taps[3]), is_long};
    return lifter;
}

VW_LIFT vw_window vw_open_window(vw_lane first) {
    vw_pair same = vw_pair_of(first, first);
    vw_window window = {{first, first, first, first}, same, {same, same, same}};
    return window;
}

VW_LIFT void vw_slide(vw_window *window, vw_lane next) {
    window->pairs[0] = window->pairs[1];
    window->pairs[1] = window->pairs[2];
    window->pairs[2] = vw_pair_of(window->even[3], next);
    window->even[0] = window->even[1];
    window->even[1] = window->even[2];
    window->even[2] = window->even[3];
    window->even[3] = next;
}

VW_LIFT vw_lane vw_prediction(const vw_window *window, const vw_lifter *lifter) {
    vw_sum sum = vw_dot(window->pairs[0], lifter->beside);
    if (lifter->is_long) {
        sum = vw_dot_more(sum, window->pairs[2], lifter->ahead);
        sum = vw_dot_more(sum, window->behind, lifter->behind);
    }
    return vw_rounded(sum);
}

VW_LIFT vw_lane vw_update(vw_lane before, vw_lane detail, const vw_lifter *lifter) {
    return vw_rounded(vw_dot(vw_pair_of(before, detail), lifter->update));
}

// Lows and details, `step` apart, to samples, `out_step` apart.
VW_LIFT void vw_unlift(const vw_lane *lows, const vw_lane *details, ptrdiff_t step, vw_lane *out,
                       ptrdiff_t out_step, int room, int length, const vw_lifter *lifter) {
    const vw_lane zero = {0};
    vw_lane detail = length > 1 ? details[0] : zero;
    vw_lane even = lows[0] + vw_update(detail, detail, lifter);
    vw_window window = vw_open_window(even);
    VW_UNROLL
    for (int i = -2; i < room / 2; i++) {
        int ahead = i + 3;
        if (ahead < room / 2 && 2 * ahead < length) {
            vw_lane before = detail;
            if (2 * ahead + 1 < length)
                detail = details[ahead * step];
            even = lows[ahead * step] + vw_update(before, detail, lifter);
        }
        vw_slide(&window, even);
        if (i < 0)
            continue;
        vw_lane odd = details[i * step] + vw_prediction(&window, lifter);
        out[2 * out_step * i] = window.even[0];
        out[2 * out_step * i + out_step] = odd;
        window.behind = vw_pair_of(window.even[0], odd);
    }
}

// Samples, `step` apart, to lows and details, `out_step` apart. Those that do not exist become 0.
VW_LIFT void vw_lift(const vw_lane *samples, ptrdiff_t step, vw_lane *lows, vw_lane *details,
                     ptrdiff_t out_step, int room, int length, const vw_lifter *lifter) {
    const vw_lane zero = {0};
    vw_lane detail = zero;
    vw_lane even = samples[0];
    vw_window window = vw_open_window(even);
    VW_UNROLL
    for (int i = -2; i < room / 2; i++) {
        int ahead = i + 3;
        if (ahead < room / 2 && 2 * ahead < length)
            even = samples[2 * step * ahead];
        vw_slide(&window, even);
        if (i < 0)
            continue;
        vw_lane odd = samples[2 * step * i + step], before = detail;
        if (2 * i + 1 < length)
            detail = odd - vw_prediction(&window, lifter);
        vw_lane low = window.even[0] - vw_update(i == 0 ? detail : before, detail, lifter);
        lows[i * out_step] = 2 * i < length ? low : zero;
        details[i * out_step] = 2 * i + 1 < length ? detail : zero;
        window.behind = vw_pair_of(window.even[0], odd);
    }
}

// Undoes the levels along z that resolution `level` needs, on a column of one band.
VW_LIFT void vw_unlift_column(vw_lane column[VW_BRICK_Z], const vw_bank *bank, int band, int depth,
                              int level) {
    enum { HALF = VW_BRICK_Z / 2 };
    vw_lane copy[VW_BRICK_Z];
    VW_UNROLL
    for (int z = 0; z < VW_BRICK_Z; z++)
        copy[z] = column[z];
    if (band < VW_COARSE_BANDS && level < 2) {
        vw_lifter lifter = vw_lifter_of(&bank->second_z[band], false);
        vw_unlift(column, column + HALF / 2, 1, copy, 1, HALF, (depth + 1) / 2, &lifter);
    }
    if (level == 0) {
        vw_lifter lifter = vw_lifter_of(&bank->z[band], false);
        vw_unlift(copy, copy + HALF, 1, column, 1, VW_BRICK_Z, depth, &lifter);
        return;
    }
    VW_UNROLL
    for (int z = 0; z < HALF; z++)
        column[z] = copy[z];
}
