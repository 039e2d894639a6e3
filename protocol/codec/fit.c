#include "protocol/codec/fit.h"

#define VW_WIDE_LANES 1
#define VW_ONE_LANE
#include "protocol/codec/lifting.h"

#include <math.h>
#include <string.h>

enum {
    UNIT = 1 << VW_TAP_BITS,
    BEHIND_ODD = 1,
    BESIDE = 2,
    MAX_ROOM = VW_BRICK_X,
    IMPULSE = 1 << 12
};

static const double FADE = 0.75; // of what was known, at each slab
// Both trade a little size for less error in early planes. The update is nearly the one that makes
// details orthogonal to lows, and the previous odd sample is held back from predicting the next.
static const double UPDATE_SHARE = 0.9;
static const double FEEDBACK_DOUBT = 0.05;
static const double MAX_FEEDBACK = 0.8; // more would let a cut plane's error travel along a line

typedef double equations[VW_FIT_TAPS][VW_FIT_TAPS + 1];

// One filter's lines: along `axis`, from every point of a box.
typedef struct pass {
    vw_filter *filter;
    int axis, room, level;
    int from[3], to[3];
    bool keeps_constants; // its input has a mean, so the taps must add up to one
} pass;

static const ptrdiff_t strides[3] = {1, VW_BRICK_X, VW_SLICE_VOXELS};

// The passes, in the order of the forward transform.
static void list_passes(vw_bank *bank, pass passes[VW_FILTERS]) {
    for (int level = 0; level < VW_XY_LEVELS; level++) {
        int n = VW_BRICK_X >> level;
        vw_filter *xy = bank->xy[level];
        *passes++ = (pass){&xy[VW_COLUMNS], 1, n, level, {0}, {n, 1, VW_BRICK_Z}, true};
        *passes++ = (pass){&xy[VW_LOW_ROWS], 0, n, level, {0}, {1, n / 2, VW_BRICK_Z}, true};
        *passes++ = (pass){&xy[VW_HIGH_ROWS], 0, n, level, {0, n / 2}, {1, n, VW_BRICK_Z}, false};
    }
    for (int band = 0; band < VW_BANDS; band++) {
        int side = band < VW_COARSE_BANDS ? 8 : 16,
            corner = band < VW_COARSE_BANDS ? band : band - 3;
        int x = corner % 2 * side, y = corner / 2 * side;
        pass along_z = {&bank->z[band],          2,        VW_BRICK_Z, 0, {x, y},
                        {x + side, y + side, 1}, band == 0};
        *passes++ = along_z;
        if (band >= VW_COARSE_BANDS)
            continue;
        along_z.filter = &bank->second_z[band];
        along_z.room /= 2;
        along_z.level = 1;
        *passes++ = along_z;
    }
}

// Adds a line's products. Lines count by their relative error, as bits do.
static void observe(const pass *p, const vw_lane *line, int length, equations sums) {
    enum { COUNT = VW_FIT_TAPS + 1, MOST = MAX_ROOM / 2 };
    // Where the taps must add up to one, differences from the even sample beside are fitted.
    float columns[COUNT][MOST] = {{0}}, energy = 0;
    int odds = length / 2, last = (length - 1) / 2;
    int first = p->axis == 2 ? BESIDE : 0, end = p->axis == 2 ? BESIDE + 2 : VW_FIT_TAPS;
    for (int i = 0; i < odds; i++) {
        const int at[COUNT] = {
            2 * VW_MAX(i - 1, 0),    VW_MAX(2 * i - 1, 0),    2 * i,    2 * VW_MIN(i + 1, last),
            2 * VW_MIN(i + 2, last), 2 * VW_MIN(i + 3, last), 2 * i + 1};
        vw_lane origin = p->keeps_constants ? line[at[BESIDE] * strides[p->axis]] : 0;
        for (int k = 0; k < COUNT; k++)
            columns[k][i] = (float)(int32_t)(line[at[k] * strides[p->axis]] - origin);
        float error = columns[VW_FIT_TAPS][i];
        for (int k = first; k < end; k++)
            error -= columns[k][i] * (float)((const int8_t *)p->filter)[k] / UNIT;
        energy += error * error;
    }
    float weight = 1 / (energy / (float)odds + 1);
    for (int a = first; a < end; a++) {
        for (int b = a; b < COUNT; b = b + 1 == end ? VW_FIT_TAPS : b + 1) {
            float parts[4] = {0};
            for (int i = 0; i < MOST; i += 4)
                for (int lane = 0; lane < 4; lane++)
                    parts[lane] += columns[a][i + lane] * columns[b][i + lane];
            sums[a][b] += weight * (parts[0] + parts[1] + parts[2] + parts[3]);
        }
    }
}

VW_INLINE void split_line(vw_lane *line, ptrdiff_t step, int room, int length,
                          const vw_lifter *lifter) {
    vw_lane halves[MAX_ROOM] = {0};
    vw_lift(line, step, halves, halves + room / 2, 1, room, length, lifter);
    for (int i = 0; i < room; i++)
        line[i * step] = halves[i];
}

// The commonest lines get a copy of the code in which their length is constant.
static void split(const pass *p, vw_lane *line, int length) {
    vw_lifter lifter = vw_lifter_of(p->filter, p->axis != 2);
    if (length == VW_BRICK_X)
        split_line(line, strides[p->axis], VW_BRICK_X, VW_BRICK_X, &lifter);
    else if (length == VW_BRICK_Z && p->room == VW_BRICK_Z)
        split_line(line, strides[p->axis], VW_BRICK_Z, VW_BRICK_Z, &lifter);
    else
        split_line(line, strides[p->axis], p->room, length, &lifter);
}

// Observes a sample's lines into `sums`, or without sums, transforms them.
static void each_line(const pass *p, vw_quantized *sample, equations sums) {
    int length = (int)vw_at_level(sample->brick.size[p->axis], p->level), visited = 0;
    if (length < 2)
        return;
    for (int z = p->from[2]; z < VW_MIN(p->to[2], sample->brick.size[2]); z++) {
        for (int y = p->from[1]; y < p->to[1]; y++) {
            for (int x = p->from[0]; x < p->to[0]; x++) {
                vw_lane *line = (vw_lane *)&sample->integers.at[z][y][x];
                if (!sums)
                    split(p, line, length);
                else if (visited++ % 3 == 0) // neighbouring lines say much the same
                    observe(p, line, length, sums);
            }
        }
    }
}

// Gauss-Jordan. A little weight on the diagonal draws taps that nothing was seen of toward `prior`.
static void solve(const equations sums, const double prior[VW_FIT_TAPS], double taps[VW_FIT_TAPS]) {
    equations m;
    for (int a = 0; a < VW_FIT_TAPS; a++) {
        for (int b = 0; b <= VW_FIT_TAPS; b++)
            m[a][b] = b < a ? sums[b][a] : sums[a][b];
        double doubt = 1 + (a == BEHIND_ODD ? FEEDBACK_DOUBT : 1e-6) * m[a][a];
        m[a][a] += doubt;
        m[a][VW_FIT_TAPS] += doubt * prior[a];
    }
    for (int pivot = 0; pivot < VW_FIT_TAPS; pivot++) {
        for (int a = 0; a < VW_FIT_TAPS; a++) {
            double factor = m[a][pivot] / m[pivot][pivot];
            for (int b = 0; a != pivot && b <= VW_FIT_TAPS; b++)
                m[a][b] -= factor * m[pivot][b];
        }
    }
    for (int a = 0; a < VW_FIT_TAPS; a++)
        taps[a] = m[a][VW_FIT_TAPS] / m[a][a];
}

static double dot(const vw_lane *a, const vw_lane *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += (double)(int32_t)a[i] * (int32_t)b[i];
    return sum;
}

// Least squares again: a detail's trace in the samples, less as much as the two lows beside it
// hold.
static void set_update(vw_filter *filter, bool is_long) {
    vw_lane low[MAX_ROOM + 2] = {0}, detail[MAX_ROOM] = {0};
    vw_lane *before = low + 2, *after = low;
    filter->taps[3][0] = filter->taps[3][1] = 0;
    vw_lifter lifter = vw_lifter_of(filter, is_long);
    before[MAX_ROOM / 2] = detail[MAX_ROOM / 2 + 1] = IMPULSE;
    vw_unlift(before, before + 1, 2, before, 1, MAX_ROOM, MAX_ROOM, &lifter);
    vw_unlift(detail, detail + 1, 2, detail, 1, MAX_ROOM, MAX_ROOM, &lifter);
    double own = dot(before, before, MAX_ROOM), shared = dot(before, after, MAX_ROOM);
    double overlap[2] = {dot(detail, after, MAX_ROOM), dot(detail, before, MAX_ROOM)};
    for (int k = 0; k < 2; k++) {
        double tap = (shared * overlap[1 - k] - own * overlap[k]) / (own * own - shared * shared);
        filter->taps[3][k] =
            (int8_t)VW_CLAMP(lround(UPDATE_SHARE * UNIT * tap), -INT8_MAX, INT8_MAX);
    }
}

// Sets the filter from the sums, moved toward the linear one until it is stable and fits its bytes.
static void settle(const pass *p, const equations sums) {
    static const double linear[VW_FIT_TAPS] = {0, 0, 0.5, 0.5, 0, 0};
    double fitted[VW_FIT_TAPS], taps[VW_FIT_TAPS], total = 0, share = 1;
    solve(sums, linear, fitted);
    for (int k = 0; k < VW_FIT_TAPS; k++)
        total += fitted[k];
    fitted[BESIDE] += p->keeps_constants ? 1 - total : 0;
    for (int k = 0; k < VW_FIT_TAPS; k++) {
        // The margin is for the rounding errors that one tap takes up.
        double most = k == BEHIND_ODD ? MAX_FEEDBACK : (INT8_MAX - VW_FIT_TAPS / 2.0) / UNIT;
        if (!isfinite(fitted[k]))
            return;
        if (fabs(fitted[k]) > most)
            share = fmin(share, (copysign(most, fitted[k]) - linear[k]) / (fitted[k] - linear[k]));
    }
    total = 0;
    for (int k = 0; k < VW_FIT_TAPS; k++) {
        taps[k] = round(UNIT * (linear[k] + share * (fitted[k] - linear[k])));
        total += taps[k];
    }
    taps[BESIDE] += p->keeps_constants ? UNIT - total : 0;
    for (int k = 0; k < VW_FIT_TAPS; k++)
        p->filter->taps[k / 2][k % 2] = (int8_t)taps[k];
    set_update(p->filter, p->axis != 2);
}

// How much an error in one coefficient grows on its way back to samples. `filters` has one for each
// level, finest first, and the coefficient is a low or a detail of the last.
static double gain(const vw_filter *const *filters, int levels, bool is_long, bool detail) {
    enum { ROOM = 2 * MAX_ROOM };
    vw_lane line[ROOM] = {0};
    line[ROOM / 2 + (detail << (levels - 1))] = IMPULSE;
    for (int level = levels - 1; level >= 0; level--) {
        vw_lifter lifter = vw_lifter_of(filters[level], is_long);
        ptrdiff_t step = 1 << level;
        vw_unlift(line, line + step, 2 * step, line, step, ROOM >> level, ROOM >> level, &lifter);
    }
    return sqrt(dot(line, line, ROOM)) / IMPULSE;
}

// Moves each band up by its gain, so that a plane takes the same error out of all of them.
static void set_shifts(vw_bank *bank) {
    for (int band = 0; band < VW_BANDS; band++) {
        int level = band == 0 ? 2 : band < VW_COARSE_BANDS ? 1 : 0;
        int corner = band < VW_COARSE_BANDS ? band : band - 3;
        // The root holds all four bands of its level, and counts as the middle two.
        bool high_x = band == 0 || corner % 2, high_y = corner / 2;
        const vw_filter *columns[VW_XY_LEVELS], *rows[VW_XY_LEVELS];
        for (int i = 0; i <= level; i++) {
            columns[i] = &bank->xy[i][VW_COLUMNS];
            rows[i] = &bank->xy[i][i == level && high_y ? VW_HIGH_ROWS : VW_LOW_ROWS];
        }
        double in_plane =
            gain(columns, level + 1, true, high_y) * gain(rows, level + 1, true, high_x);
        const vw_filter *along_z[2] = {&bank->z[band], &bank->second_z[band % VW_COARSE_BANDS]};
        for (int part = 0; part < 3; part++) {
            int levels = part < 2 && band < VW_COARSE_BANDS ? 2 : 1;
            double total = in_plane * gain(along_z, levels, false, part == 3 - levels);
            bank->shift[band][part] = (uint8_t)VW_CLAMP(lround(log2(total)), 0, VW_MAX_SHIFT);
        }
    }
}

void vw_start_fitter(vw_fitter *fitter) {
    memset(fitter, 0, sizeof *fitter);
    vw_fit(fitter, NULL, 0);
}

void vw_fit(vw_fitter *fitter, vw_quantized *samples, int count) {
    pass passes[VW_FILTERS];
    list_passes(&fitter->bank, passes);
    for (int i = 0; i < VW_FILTERS; i++) {
        for (int a = 0; count > 0 && a < VW_FIT_TAPS; a++)
            for (int b = 0; b <= VW_FIT_TAPS; b++)
                fitter->products[i][a][b] *= FADE;
        for (int s = 0; s < count; s++)
            each_line(&passes[i], &samples[s], fitter->products[i]);
        settle(&passes[i], fitter->products[i]);
        for (int s = 0; s < count; s++)
            each_line(&passes[i], &samples[s], NULL);
    }
    set_shifts(&fitter->bank);
}
