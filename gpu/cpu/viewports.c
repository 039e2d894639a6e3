#include "gpu/cpu/viewports.h"

#include "gpu/cpu/texels.h"
// The arithmetic comes after the texels that it works on.
#include "gpu/kernels/viewport.h"

#include <string.h>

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
    samples[-1] = samples[0];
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
    if (3 * count >= (int32_t)sizeof colour) { // the pixels to the right overwrite what is too much
        vw_ints closer = (vw_ints)VW_SHUFFLE(colour, within);
#if VW_LANES == 16
        _mm512_storeu_si512(out, _mm512_permutexvar_epi32((__m512i)between, (__m512i)closer));
#else
        _mm256_storeu_si256((__m256i *)out,
                            _mm256_permutevar8x32_epi32((__m256i)closer, (__m256i)between));
#endif
        return;
    }
#endif
    uint32_t pixels[VW_LANES];
    vw_spill(colour, pixels);
    for (size_t i = 0; i < (size_t)VW_MIN(count, VW_LANES); i++)
        memcpy(out + 3 * i, &pixels[i], 3);
}

// The texels of a column further right: those under the diagonal of its pixels, and the next rows.
VW_INLINE void prefetch(vw_texels texels, const vw_level *level, const vw_place known[2],
                        vw_place before) {
    const float ahead = 24.0F / VW_LANES;
    vw_floats down = lanes_from(0) * (1.0F / VW_LANES);
    vw_floats x = known[0].x + down * (known[1].x - known[0].x) + ahead * (known[0].x - before.x);
    vw_floats y = known[0].y + down * (known[1].y - known[0].y) + ahead * (known[0].y - before.y);
    uint32_t index[VW_LANES];
    vw_spill(vw_to_ints(vw_clamp(y, 0, 1) * (float)level->height) * texels.row +
                 vw_to_ints(vw_clamp(x, 0, 1) * (float)level->width),
             index);
    const uint32_t *first = texels.first + (ptrdiff_t)level->top * texels.row + level->left;
    VW_UNROLL
    for (int lane = 0; lane < VW_LANES; lane++)
        for (ptrdiff_t row = -1; row <= 1; row++)
            __builtin_prefetch(first + row * texels.row + index[lane]);
}

// Only a strip's top, middle and bottom are projected. Rows are interpolated between them where
// that errs by under 1/30 of a texel, which leaves out the seam and the poles.
VW_INLINE void cut_with(vw_texels texels, const vw_levels *levels, const vw_lens lens, int32_t top,
                        vw_sphere_filter filter, bool prefilters) {
    enum { HALF = VW_STRIP_ROWS / 2 };
    int32_t rows = VW_MIN(VW_STRIP_ROWS, lens.height - top);
    vw_place known[3] = {0};
    for (int32_t x = 0; x < lens.width; x += VW_LANES) {
        float middle = (float)x + (float)(VW_MIN(VW_LANES, lens.width - x) - 1) / 2;
        float wanted = prefilters
                           ? vw_level_for(levels, &lens, middle, (float)top + (float)(rows - 1) / 2)
                           : 0;
        const vw_level pair[2] = {levels->at[(int)wanted], levels->at[(int)ceilf(wanted)]};
        vw_place before = known[0];
        VW_UNROLL
        for (int i = 0; i < 3; i++)
            known[i] = vw_place_of(
                vw_ray_of(&lens, lanes_from(x), vw_splat((float)(top + i * HALF) - 0.5F)));
        prefetch(texels, pair, (vw_place[2]){known[0], known[2]}, before);
        vw_floats bend_x = vw_abs(known[0].x + known[2].x - 2 * known[1].x) * (float)pair[0].width;
        vw_floats bend_y = vw_abs(known[0].y + known[2].y - 2 * known[1].y) * (float)pair[0].height;
        bool is_bent = vw_any(vw_max(bend_x, bend_y) > 0.25F);
        uint8_t *out = lens.pixels + 3 * ((size_t)top * lens.width + x);
        for (int32_t y = 0; y < rows;) {
            const vw_place *from = &known[y / HALF];
            vw_place step = {(from[1].x - from[0].x) / (float)HALF,
                             (from[1].y - from[0].y) / (float)HALF};
            vw_place place = {from->x + 0.5F * step.x, from->y + 0.5F * step.y};
            for (int32_t end = VW_MIN(y + HALF, rows); y < end;
                 y++, out += 3 * (size_t)lens.width) {
                if (__builtin_expect(is_bent, 0))
                    place =
                        vw_place_of(vw_ray_of(&lens, lanes_from(x), vw_splat((float)(top + y))));
                store_pixels(out, vw_sample(texels, pair, wanted - floorf(wanted), place, filter),
                             lens.width - x);
                place = (vw_place){place.x + step.x, place.y + step.y};
            }
        }
    }
}

static void cut_strip(const uint32_t *texels, const vw_levels *levels, const vw_lens *lens,
                      int32_t top) {
    vw_texels all = {texels, levels->width};
    if (lens->filter == VW_BICUBIC)
        cut_with(all, levels, *lens, top, VW_BICUBIC, true);
    else if (lens->middle_level > 0)
        cut_with(all, levels, *lens, top, VW_BILINEAR, true);
    else
        cut_with(all, levels, *lens, top, VW_BILINEAR, false);
}

#define LOOPS_WITH(lanes) vw_viewport_loops_##lanes
#define LOOPS(lanes) LOOPS_WITH(lanes)
const vw_viewport_loops LOOPS(VW_LANES) = {convert_row, reduce_row, cut_strip};
