#include "gpu/cpu/viewports.h"

#include "gpu/cpu/texels.h"
// The arithmetic comes after the texels that it works on.
#include "gpu/kernels/viewport.h"

#include <string.h>

enum { PATCH_ROWS = 16 }; // a patch is one packet wide

VW_INLINE vw_floats lanes_from(int32_t first) {
    vw_floats counting;
    VW_UNROLL
    for (int lane = 0; lane < VW_LANES; lane++)
        counting[lane] = (float)lane;
    return counting + (float)first;
}

// Writes the first `count` lanes, or all if there are no more.
VW_INLINE void store(void *out, const void *lanes, int32_t count, size_t lane_bytes) {
    if (count >= VW_LANES)
        memcpy(out, lanes, VW_LANES * lane_bytes);
    else
        memcpy(out, lanes, count * lane_bytes);
}

VW_INLINE void read_rows(const uint8_t *upper, const uint8_t *lower, float share, size_t step,
                         bool is_wide, size_t count, float *restrict out) {
    for (size_t x = 0; x < count; x++) {
        float a = is_wide ? ((const uint16_t *)upper)[x * step / 2] : upper[x * step];
        float b = is_wide ? ((const uint16_t *)lower)[x * step / 2] : lower[x * step];
        out[x] = a + share * (b - a);
    }
}

// A part's samples at height `y` among its rows. The usual layouts get loops of their own.
static void read_part(const vw_frame *frame, int number, float y, int32_t rows, int32_t count,
                      float *out) {
    const vw_frame_part *part = &frame->parts[number];
    y = VW_CLAMP(y, 0, (float)(rows - 1));
    const uint8_t *upper = part->first + (ptrdiff_t)y * part->row_bytes;
    float share = y - floorf(y);
    const uint8_t *lower = share > 0 ? upper + part->row_bytes : upper;
    if (frame->bits == 8 && part->sample_bytes == 1)
        read_rows(upper, lower, share, 1, false, count, out);
    else if (frame->bits > 8 && part->sample_bytes == 2)
        read_rows(upper, lower, share, 2, true, count, out);
    else
        read_rows(upper, lower, share, part->sample_bytes, frame->bits > 8, count, out);
}

// `samples` has room for one more at each end.
VW_INLINE void widen_chroma(const vw_frame *frame, float *samples, int shift, float *restrict out) {
    ptrdiff_t count = vw_chroma_samples(frame, 0);
    float places[4];
    for (int phase = 0; phase < 1 << shift; phase++)
        places[phase] = vw_chroma_place(frame, 0, phase);
    samples[-1] = samples[0]; // NOLINT(*uninitialized*): a frame is never empty
    samples[count] = samples[count - 1];
    for (ptrdiff_t x = 0; x < count; x++)
        for (int phase = 0; phase < 1 << shift; phase++)
            out[(x << shift) + phase] = samples[x] +
                                        VW_MAX(places[phase], 0) * (samples[x + 1] - samples[x]) +
                                        VW_MIN(places[phase], 0) * (samples[x] - samples[x - 1]);
}

static void convert_row(const vw_frame_colours *colours, int32_t y, uint32_t *row) {
    const vw_frame_colours own = *colours; // which the row cannot alias
    const vw_frame *frame = &own.frame;
    vw_floats parts[3][VW_MAX_SPHERE_SIDE / VW_LANES];
    float chroma[VW_MAX_SPHERE_SIDE / 2 + 2];
    for (int i = 0; i < 3; i++) {
        int shift = i ? frame->chroma_shift[0] : 0;
        parts[i][(frame->width - 1) / VW_LANES] = vw_splat(0);
        read_part(frame, i, i ? vw_chroma_place(frame, 1, y) : (float)y,
                  i ? vw_chroma_samples(frame, 1) : frame->height,
                  (int32_t)vw_at_level(frame->width, shift),
                  shift ? chroma + 1 : (float *)parts[i]);
        if (shift == 1)
            widen_chroma(frame, chroma + 1, 1, (float *)parts[i]);
        else if (shift == 2)
            widen_chroma(frame, chroma + 1, 2, (float *)parts[i]);
    }
    for (int32_t x = 0, i = 0; x < frame->width; x += VW_LANES, i++) {
        vw_colour colour = vw_convert(&own, vw_vector_of(parts[0][i], parts[1][i], parts[2][i]));
        store(row + x, &colour, frame->width - x, sizeof *row);
    }
}

static void reduce_row(const uint32_t *texels, const vw_levels *levels, int number, int32_t y,
                       uint32_t *row) {
    const vw_levels own = *levels;
    for (int32_t x = 0, width = own.at[number].width; x < width; x += VW_LANES) {
        vw_colour colour =
            vw_reduce((vw_texels){texels, own.width}, &own, number, lanes_from(x), y);
        store(row + x, &colour, width - x, sizeof *row);
    }
}

VW_INLINE void store_pixels(uint8_t *out, vw_colour colour, int32_t count) {
#ifdef VW_X86
    vw_lane_bytes within; // each four pixels close up, and then those groups do
    vw_ints between;
    VW_UNROLL
    for (int i = 0; i < 4 * VW_LANES; i++) {
        within[i] = i % 16 * 4 / 3 % 16;
        between[i / 4] = i / 4 * 4 / 3 % VW_LANES;
    }
    if (count >= VW_LANES) {
        vw_ints closer = (vw_ints)VW_SHUFFLE(colour, within);
#if VW_LANES == 16
        _mm512_mask_storeu_epi32(out, 0xfff,
                                 _mm512_permutexvar_epi32((__m512i)between, (__m512i)closer));
#else
        __m256i packed = _mm256_permutevar8x32_epi32((__m256i)closer, (__m256i)between);
        if (3 * count >= (int32_t)sizeof packed) { // the next pixels overwrite what is too much
            _mm256_storeu_si256((__m256i *)out, packed);
            return;
        }
        _mm_storeu_si128((__m128i *)out, _mm256_castsi256_si128(packed));
        _mm_storeu_si64(out + 16, _mm256_extracti128_si256(packed, 1));
#endif
        return;
    }
#endif
    uint32_t pixels[VW_LANES];
    memcpy(pixels, &colour, sizeof pixels);
    for (size_t i = 0; i < (size_t)VW_MIN(count, VW_LANES); i++)
        memcpy(out + 3 * i, &pixels[i], 3);
}

// Only a patch's top, middle and bottom are projected. Its rows lie on a parabola through them, to
// within 1/20 of a texel, unless it spans a wide angle or bends much, as at the seam and the poles.
typedef struct parabola {
    vw_place middle, slope, bend; // from -1 at the first row to 1 past the last
    bool fits;
} parabola;

static const float HALF_PATCH = PATCH_ROWS / 2.0F;

VW_INLINE vw_place project(const vw_lens *lens, int32_t x, float y) {
    return vw_place_of(vw_ray_of(lens, lanes_from(x), vw_splat(y)));
}

// `edge` holds the places of the patch's first row, and gets those of the next patch down.
VW_INLINE parabola fit_parabola(const vw_lens *lens, const vw_level *level, int32_t x, int32_t y,
                                vw_place *edge) {
    const vw_place known[3] = {*edge, project(lens, x, (float)y + HALF_PATCH),
                               project(lens, x, (float)y + PATCH_ROWS)};
    *edge = known[2];
    vw_place slope = {(known[2].x - known[0].x) / 2, (known[2].y - known[0].y) / 2};
    vw_place bend = {known[2].x - known[1].x - slope.x, known[2].y - known[1].y - slope.y};
    vw_floats turns = vw_max(vw_abs(slope.x), 0.5F * vw_abs(slope.y));
    vw_floats texels =
        vw_max(vw_abs(bend.x) * (float)level->width, vw_abs(bend.y) * (float)level->height);
    return (parabola){
        known[1], slope, bend,
        !vw_any((turns * turns * turns * (float)level->width > 0.01F) | (texels > 1.0F))};
}

typedef struct patch {
    vw_taps taps[2][PATCH_ROWS];
    float share; // of the second level
} patch;

// Finding all of a strip's taps first lets their texels arrive before they are needed.
VW_INLINE void plan_smoothly(vw_texels texels, const vw_level *level, const parabola *p,
                             vw_taps taps[PATCH_ROWS]) {
    const float across = (float)(level->width * VW_WHOLE), down = (float)(level->height * VW_WHOLE);
    vw_place middle = vw_on_level(level, p->middle);
    middle = (vw_place){vw_in_steps(middle.x), vw_in_steps(middle.y)};
    const vw_place slope = {p->slope.x * across, p->slope.y * down},
                   bend = {p->bend.x * across, p->bend.y * down};
    VW_UNROLL
    for (int row = 0; row < PATCH_ROWS; row++) {
        float t = (float)row / HALF_PATCH - 1;
        taps[row] = vw_taps_at(texels, middle.x + t * (slope.x + t * bend.x),
                               middle.y + t * (slope.y + t * bend.y));
    }
    VW_UNROLL
    for (int row = 0; row < PATCH_ROWS; row++) {
        const uint32_t *first =
            texels.first +
            ((const volatile uint32_t *)&taps[row].first)[row * VW_LANES / 8 % VW_LANES];
        __builtin_prefetch(first);
        __builtin_prefetch(first + texels.row);
    }
}

static void plan_exactly(vw_texels texels, const vw_level *level, const vw_lens *lens, int32_t x,
                         int32_t y, patch *out) {
    for (int row = 0; row < PATCH_ROWS; row++) {
        vw_place place = project(lens, x, (float)(y + row));
        for (int i = 0; i <= (out->share > 0); i++) {
            vw_place at = vw_on_level(level + i, place);
            out->taps[i][row] = vw_taps_at(texels, vw_in_steps(at.x), vw_in_steps(at.y));
        }
    }
}

static void cut_strip(vw_texels texels, const vw_levels *levels, const vw_lens *lens, int32_t left,
                      int32_t top, vw_place *edges) {
    patch patches[VW_TILE_WIDTH / VW_LANES];
    const int32_t right = VW_MIN(left + VW_TILE_WIDTH, lens->width),
                  rows = VW_MIN(PATCH_ROWS, lens->height - top);
    const size_t row_bytes = 3 * (size_t)lens->width;
    uint8_t *out = lens->pixels + top * row_bytes;
    patch *next = patches;
    for (int32_t x = left; x < right; x += VW_LANES, next++) {
        float middle = (float)x + (float)(VW_MIN(VW_LANES, right - x) - 1) / 2;
        float wanted = lens->middle_level > 0
                           ? vw_level_for(levels, lens, middle, (float)top + (float)(rows - 1) / 2)
                           : 0;
        for (int32_t y = 0; y < rows && x % 16 == 0; y++)
            __builtin_prefetch(out + y * row_bytes + 3 * x + 47, 1);
        const vw_level *level = &levels->at[(int)wanted];
        next->share = wanted - floorf(wanted);
        if (lens->filter == VW_BICUBIC) {
            for (int32_t y = 0; y < rows; y++)
                store_pixels(out + y * row_bytes + 3 * x,
                             vw_sample(texels, level, next->share,
                                       project(lens, x, (float)(top + y)), VW_BICUBIC),
                             right - x);
            continue;
        }
        parabola places = fit_parabola(lens, level, x, top, edges++);
        if (!places.fits)
            plan_exactly(texels, level, lens, x, top, next);
        for (int i = 0; places.fits && i <= (next->share > 0); i++)
            plan_smoothly(texels, level + i, &places, next->taps[i]);
    }
    for (int32_t y = 0; lens->filter == VW_BILINEAR && y < rows; y++, out += row_bytes) {
        next = patches;
        for (int32_t x = left; x < right; x += VW_LANES, next++) {
            vw_colour colour = vw_fetch_taps(texels, &next->taps[0][y]);
            if (next->share > 0)
                colour = vw_blend(colour, vw_fetch_taps(texels, &next->taps[1][y]), next->share);
            store_pixels(out + 3 * x, colour, right - x);
        }
    }
}

static void cut_tile(const uint32_t *texels, const vw_levels *levels, const vw_lens *lens,
                     int32_t left, int32_t top) {
    vw_place edges[VW_TILE_WIDTH / VW_LANES];
    for (int i = 0; i < VW_TILE_WIDTH / VW_LANES; i++)
        edges[i] = project(lens, left + i * VW_LANES, (float)top);
    for (int32_t y = top; y < VW_MIN(top + VW_TILE_HEIGHT, lens->height); y += PATCH_ROWS)
        cut_strip((vw_texels){texels, levels->width}, levels, lens, left, y, edges);
}

#define LOOPS_WITH(lanes) vw_viewport_loops_##lanes
#define LOOPS(lanes) LOOPS_WITH(lanes)
const vw_viewport_loops LOOPS(VW_LANES) = {convert_row, reduce_row, cut_tile};
