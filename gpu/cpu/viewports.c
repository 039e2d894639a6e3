#include "gpu/cpu/viewports.h"

#include "gpu/kernels/lanes.h"

#include <string.h>

typedef struct vw_texels {
    const uint32_t *first;
    int32_t row;
} vw_texels;

typedef vw_ints vw_colour; // red in the low byte
typedef uint16_t shorts __attribute__((vector_size(sizeof(vw_ints))));
typedef uint8_t bytes __attribute__((vector_size(sizeof(vw_ints))));
typedef uint64_t pairs __attribute__((vector_size(sizeof(vw_ints))));
typedef uint64_t loose_pair __attribute__((aligned(4), may_alias));

// The same weight, in 256ths, for both halves of each lane.
VW_INLINE shorts weight_of(vw_ints weight) {
    return (shorts)(weight | weight << 16);
}

VW_INLINE shorts mix(shorts a, shorts b, shorts weight) {
    return (a * (256 - weight) + b * weight + 128) >> 8;
}

// Two texels side by side come with one load. The lanes' order suits x86's shuffles.
VW_INLINE void gather(const uint32_t *texels, const uint32_t *index, shorts *left, shorts *right) {
    pairs low, high;
    vw_ints order;
    VW_UNROLL
    for (int lane = 0; lane < VW_LANES; lane++) {
        (lane % 4 < 2 ? &low : &high)[0][lane / 4 * 2 + lane % 2] =
            *(const loose_pair *)(texels + index[lane]);
        order[lane] = lane / 4 * 4 + lane % 2 * 2 + lane % 4 / 2 * VW_LANES;
    }
    *left = (shorts)__builtin_shuffle((vw_floats)low, (vw_floats)high, order);
    *right = (shorts)__builtin_shuffle((vw_floats)low, (vw_floats)high, order + 1);
}

VW_INLINE vw_colour vw_fetch(vw_texels texels, vw_floats x, vw_floats y) {
    vw_ints column = vw_to_ints(x * 256 - 127.5F), row = vw_to_ints(y * 256 - 127.5F);
    vw_ints first = (row >> 8) * texels.row + (column >> 8);
    uint32_t index[VW_LANES];
    memcpy(index, &first, sizeof index);
    __asm__("" : "+m"(index)); // loading each index is quicker than extracting it
    shorts a, b, c, d, across = weight_of(column & 255), down = weight_of(row & 255);
    gather(texels.first, index, &a, &b);
    gather(texels.first + texels.row, index, &c, &d);
    shorts red_blue = mix(mix(a & 255, b & 255, across), mix(c & 255, d & 255, across), down);
    // The fourth byte is 0, so the left green and the right one fit in one lane.
    shorts greens = mix((shorts)((vw_ints)(a >> 8) | (vw_ints)(b >> 8) << 16),
                        (shorts)((vw_ints)(c >> 8) | (vw_ints)(d >> 8) << 16), down);
    shorts green = mix(greens, (shorts)((vw_ints)greens >> 16), across);
    return (vw_ints)red_blue | ((vw_ints)green & 255) << 8;
}

VW_INLINE vw_colour vw_blend(vw_colour a, vw_colour b, float share) {
    shorts weight = (shorts){0} + (uint16_t)(share * 256 + 0.5F);
    return (vw_colour)(mix((shorts)a & 255, (shorts)b & 255, weight) |
                       mix((shorts)a >> 8, (shorts)b >> 8, weight) << 8);
}

VW_INLINE vw_vector vw_parts_of(vw_colour colour) {
    return vw_vector_of(vw_to_floats(colour & 255), vw_to_floats(colour >> 8 & 255),
                        vw_to_floats(colour >> 16));
}

VW_INLINE vw_colour vw_colour_of(vw_vector parts) {
    return vw_to_ints(vw_clamp(parts.x + 0.5F, 0, 255)) |
           vw_to_ints(vw_clamp(parts.y + 0.5F, 0, 255)) << 8 |
           vw_to_ints(vw_clamp(parts.z + 0.5F, 0, 255)) << 16;
}

#include "gpu/kernels/viewport.h"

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
    bytes within; // each four pixels close up, and then those groups do
    vw_ints between;
    VW_UNROLL
    for (int i = 0; i < 4 * VW_LANES; i++) {
        within[i] = i / 16 * 16 + i % 16 * 4 / 3 % 16;
        between[i / 4] = i / 4 * 4 / 3 % VW_LANES;
    }
    vw_ints packed = __builtin_shuffle((vw_ints)__builtin_shuffle((bytes)colour, within), between);
    if (3 * count >= (int32_t)sizeof packed) // the pixels to the right overwrite what is too much
        memcpy(out, &packed, sizeof packed);
    else
        store(out, &packed, count, 3);
}

// Every fourth row is projected, and those between are interpolated where that errs by under 1/30
// of a texel. That leaves out the seam and the poles.
VW_INLINE void place_rows(const vw_lens *lens, const vw_level *level, vw_floats x, int32_t top,
                          vw_place places[VW_STRIP_ROWS]) {
    enum { STEP = 4 };
    vw_place known[3];
    VW_UNROLL
    for (int i = 0; i < 3; i++)
        known[i] = vw_place_of(vw_ray_of(lens, x, vw_splat((float)top - 0.5F + (float)(i * STEP))));
    vw_floats bend_x = vw_abs(known[0].x + known[2].x - 2 * known[1].x) * (float)level->width;
    vw_floats bend_y = vw_abs(known[0].y + known[2].y - 2 * known[1].y) * (float)level->height;
    if (vw_any(vw_max(bend_x, bend_y) > 0.25F)) {
        for (int y = 0; y < VW_STRIP_ROWS; y++)
            places[y] = vw_place_of(vw_ray_of(lens, x, vw_splat((float)(top + y))));
        return;
    }
    VW_UNROLL
    for (int y = 0; y < VW_STRIP_ROWS; y++) {
        const vw_place *from = &known[y / STEP];
        float share = ((float)(y % STEP) + 0.5F) / STEP;
        places[y] = (vw_place){from[0].x + share * (from[1].x - from[0].x),
                               from[0].y + share * (from[1].y - from[0].y)};
    }
}

VW_INLINE void cut_with(vw_texels texels, const vw_levels *levels, const vw_lens lens, int32_t top,
                        vw_sphere_filter filter) {
    int32_t rows = VW_MIN(VW_STRIP_ROWS, lens.height - top);
    for (int32_t x = 0; x < lens.width; x += VW_LANES) {
        float middle = (float)x + (float)(VW_MIN(VW_LANES, lens.width - x) - 1) / 2;
        float wanted = vw_level_for(levels, &lens, middle, (float)top + (float)(rows - 1) / 2);
        const vw_level pair[2] = {levels->at[(int)wanted], levels->at[(int)ceilf(wanted)]};
        vw_place places[VW_STRIP_ROWS];
        place_rows(&lens, pair, lanes_from(x), top, places);
        uint8_t *out = lens.pixels + 3 * ((size_t)top * lens.width + x);
        for (int32_t y = 0; y < rows; y++, out += 3 * (size_t)lens.width)
            store_pixels(out, vw_sample(texels, pair, wanted - floorf(wanted), places[y], filter),
                         lens.width - x);
    }
}

static void cut_strip(const uint32_t *texels, const vw_levels *levels, const vw_lens *lens,
                      int32_t top) {
    if (lens->filter == VW_BICUBIC)
        cut_with((vw_texels){texels, levels->width}, levels, *lens, top, VW_BICUBIC);
    else
        cut_with((vw_texels){texels, levels->width}, levels, *lens, top, VW_BILINEAR);
}

#define LOOPS_WITH(lanes) vw_viewport_loops_##lanes
#define LOOPS(lanes) LOOPS_WITH(lanes)
const vw_viewport_loops LOOPS(VW_LANES) = {convert_row, reduce_row, cut_strip};
