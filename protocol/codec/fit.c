#include "protocol/codec/fit.h"

#define VW_WIDE_LANES 1
#define VW_ONE_LANE
#include "protocol/codec/lifting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { UNIT = 1 << VW_TAP_BITS, BEHIND_ODD = 1, BESIDE = 2, MAX_ROOM = VW_BRICK_X };

static const double FADE = 0.75;         // of what was known, at each slab
static const double FULL_UPDATE = 0.22;  // a little under the 5/3 wavelet's quarter measures best
static const double MAX_FEEDBACK = 0.8;  // more would let a cut plane's error travel along a line
static const double WEAKEST_GAIN = 0.62; // that of a band with shift 0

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
            error -= columns[k][i] * (float)p->filter->taps[k / 2][k % 2] / UNIT;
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

static void split(const pass *p, vw_lane *line, int length) {
    vw_lane halves[MAX_ROOM];
    vw_lifter lifter = vw_lifter_of(p->filter, p->axis != 2);
    vw_lift(line, strides[p->axis], halves, halves + p->room / 2, 1, p->room, length, &lifter);
    for (int i = 0; i < p->room; i++)
        line[i * strides[p->axis]] = halves[i];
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
        double doubt = 1 + 1e-6 * m[a][a];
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

// Sets the filter from the sums, unless that would be unstable or does not fit in its bytes.
static void settle(const pass *p, const equations sums) {
    static const double linear[VW_FIT_TAPS] = {0, 0, 0.5, 0.5, 0, 0};
    double taps[VW_FIT_TAPS];
    long rounded[VW_FIT_TAPS], total = 0;
    solve(sums, linear, taps);
    for (int k = 0; k < VW_FIT_TAPS; k++) {
        if (!(fabs(taps[k]) < 2))
            return;
        rounded[k] = lround(taps[k] * UNIT);
        total += rounded[k];
    }
    if (p->keeps_constants) {
        rounded[BESIDE] += UNIT - total;
        total = UNIT;
    }
    double feedback = taps[BEHIND_ODD];
    if (fabs(feedback) > MAX_FEEDBACK)
        return;
    for (int k = 0; k < VW_FIT_TAPS; k++)
        if (labs(rounded[k]) > INT8_MAX)
            return;
    for (int k = 0; k < VW_FIT_TAPS; k++)
        p->filter->taps[k / 2][k % 2] = (int8_t)rounded[k];
    // The less the evens predict, the less there is to update them with.
    double share = VW_CLAMP(((double)total / UNIT - feedback) / (1 - feedback), 0.0, 1.0);
    double update = -FULL_UPDATE * share * share * UNIT;
    p->filter->taps[3][0] = (int8_t)lround(update * (1 + feedback));
    p->filter->taps[3][1] = (int8_t)lround(update);
}

// How much an error in one low or detail grows on its way back to samples.
static double gain(const vw_filter *filter, bool is_long, bool detail) {
    enum { IMPULSE = 1 << 12 };
    vw_lane line[MAX_ROOM] = {0};
    vw_lifter lifter = vw_lifter_of(filter, is_long);
    line[MAX_ROOM / 2 + detail] = IMPULSE;
    vw_unlift(line, line + 1, 2, line, 1, MAX_ROOM, MAX_ROOM, &lifter);
    double energy = 0;
    for (int i = 0; i < MAX_ROOM; i++)
        energy += (double)(int32_t)line[i] * (int32_t)line[i];
    return sqrt(energy) / IMPULSE;
}

// Moves each band up by its gain, so that a plane takes the same error out of all of them.
static void set_shifts(vw_bank *bank) {
    for (int band = 0; band < VW_BANDS; band++) {
        int level = band == 0 ? 2 : band < VW_COARSE_BANDS ? 1 : 0;
        int corner = band < VW_COARSE_BANDS ? band : band - 3;
        // The root holds all four bands of its level, and counts as the middle two.
        bool high_x = band == 0 || corner % 2, high_y = corner / 2;
        double in_plane = (1 << level) * gain(&bank->xy[level][VW_COLUMNS], true, high_y) *
                          gain(&bank->xy[level][VW_LOW_ROWS + high_y], true, high_x);
        for (int part = 0; part < 3; part++) {
            double total = in_plane * gain(&bank->z[band], false, part == 2);
            if (part < 2 && band < VW_COARSE_BANDS)
                total *= gain(&bank->second_z[band], false, part == 1);
            bank->shift[band][part] =
                (uint8_t)VW_CLAMP(lround(log2(total / WEAKEST_GAIN)), 0, VW_MAX_SHIFT);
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
