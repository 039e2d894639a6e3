#include "protocol/codec/quantize.h"

#include "protocol/codec/values.h"

#include <math.h>
#include <string.h>

// Padding pays for its spans once it lies this far below all real values.
enum { PADDING_GAP = 32 };

VW_INLINE void load_row(const void *voxels, size_t at, uint32_t bytes, uint32_t width,
                        uint32_t *restrict row) {
    for (uint32_t x = 0; x < VW_BRICK_X; x++) {
        size_t index = at + VW_MIN(x, width - 1);
        row[x] = bytes == 1   ? ((const uint8_t *)voxels)[index]
                 : bytes == 2 ? ((const uint16_t *)voxels)[index]
                              : ((const uint32_t *)voxels)[index];
    }
}

VW_VECTORIZED static void load(const vw_source *source, vw_quantized *q) {
    uint32_t bytes = vw_type_bytes(source->type), width = source->size[0];
    for (size_t z = 0; z < source->size[2]; z++) {
        for (size_t y = 0; y < VW_BRICK_Y; y++) {
            size_t at =
                z * source->slice_stride + VW_MIN(y, source->size[1] - 1) * source->row_stride;
            uint32_t *row = q->values[z] + y * VW_BRICK_X;
            if (width < VW_BRICK_X)
                load_row(source->voxels, at, bytes, width, row);
            else if (bytes == 1)
                load_row(source->voxels, at, 1, VW_BRICK_X, row);
            else if (bytes == 2)
                load_row(source->voxels, at, 2, VW_BRICK_X, row);
            else
                load_row(source->voxels, at, 4, VW_BRICK_X, row);
        }
    }
}

// Finds the range, in the order of the bits with `sign` flipped. Returns the bits that ever change.
VW_VECTORIZED static uint32_t survey(vw_quantized *q, size_t count, uint32_t sign) {
    const uint32_t *values = (const uint32_t *)q->values;
    uint32_t min = values[0] ^ sign, max = min, changing = 0, changes = 0;
    for (size_t i = 1; i < count; i++) {
        min = VW_MIN(min, values[i] ^ sign);
        max = VW_MAX(max, values[i] ^ sign);
        changing |= values[i] ^ values[i - 1];
        changes += values[i] != values[i - 1];
    }
    q->brick.min = min ^ sign;
    q->brick.max = max ^ sign;
    q->changes = changes;
    return changing;
}

// Finds the span of real voxels in each row, and returns the lowest integer inside the spans.
VW_VECTORIZED static int32_t find_spans(vw_quantized *q) {
    int32_t lowest[VW_SLICE_VOXELS], highest[VW_SLICE_VOXELS], low = INT32_MAX;
    const int32_t *integers = (const int32_t *)q->integers.at;
    memcpy(lowest, integers, sizeof lowest);
    memcpy(highest, integers, sizeof highest);
    for (size_t z = 1; z < q->brick.size[2]; z++) {
        for (size_t i = 0; i < VW_SLICE_VOXELS; i++) {
            lowest[i] = VW_MIN(lowest[i], integers[z * VW_SLICE_VOXELS + i]);
            highest[i] = VW_MAX(highest[i], integers[z * VW_SLICE_VOXELS + i]);
        }
    }
    for (size_t y = 0; y < VW_BRICK_Y; y++) {
        size_t start = 0, end = VW_BRICK_X, row = y * VW_BRICK_X;
        while (start < end && highest[row + start] == 0)
            start++;
        while (start < end && highest[row + end - 1] == 0)
            end--;
        q->spans[2 * y] = (uint8_t)start;
        q->spans[2 * y + 1] = (uint8_t)end;
        for (size_t x = start; x < end; x++)
            low = VW_MIN(low, lowest[row + x]);
    }
    return low;
}

// Takes the cliff out of the wavelet's way: padding becomes the mean of the voxels that touch it.
static void level_padding(vw_quantized *q) {
    int64_t sum = 0, count = 0;
    for (size_t z = 0; z < q->brick.size[2]; z++) {
        for (size_t y = 0; y < VW_BRICK_Y; y++) {
            int start = q->spans[2 * y], end = q->spans[2 * y + 1];
            if (start < end) {
                sum += q->integers.at[z][y][start > 0 ? start : end - 1];
                count++;
            }
        }
    }
    int32_t mean = (int32_t)(sum / VW_MAX(count, 1));
    for (size_t z = 0; z < q->brick.size[2]; z++)
        for (size_t y = 0; y < VW_BRICK_Y; y++)
            for (size_t x = 0; x < VW_BRICK_X; x++)
                if (vw_is_padding(q->spans, x, y))
                    q->integers.at[z][y][x] = mean;
}

VW_VECTORIZED static void quantize_integers(vw_quantized *q, size_t count, uint32_t width_mask,
                                            uint32_t changing) {
    vw_brick *brick = &q->brick;
    uint32_t min = brick->min, range = (brick->max - min) & width_mask;
    int exact = __builtin_ctz(changing);
    int exponent = VW_MAX(exact, vw_bit_length(range / VW_WIDE_RANGE));
    const uint32_t *values = (const uint32_t *)q->values;
    int32_t *integers = (int32_t *)q->integers.at;
    for (size_t i = 0; i < count; i++)
        integers[i] = (int32_t)(((values[i] - min) & width_mask) >> exponent);
    brick->exponent = (int16_t)exponent;
    brick->high = (int32_t)(range >> exponent);
    if (exponent > exact) {
        brick->flags |= VW_TAIL;
        return;
    }
    // The spans of padding that has no cliff, or lies in the middle, reach no further than `min`.
    int32_t low = find_spans(q);
    if (low >= PADDING_GAP && low < brick->high) {
        brick->flags |= VW_PADDED;
        brick->low = low;
        level_padding(q);
    }
}

static uint32_t mantissa(uint32_t bits) {
    return (bits & 0x7fffff) | (bits & 0x7f800000 ? 0x800000 : 0);
}

// A float in steps of 2^exponent, rounded toward 0. NaN and infinity count as 0.
VW_INLINE int32_t steps_of(uint32_t bits, int exponent) {
    int dropped = exponent - vw_last_place(bits);
    uint32_t count = dropped < 0 ? mantissa(bits) << VW_MIN(-dropped, 31)
                                 : mantissa(bits) >> VW_MIN(dropped, 31);
    return !isfinite(vw_float_of(bits)) ? 0 : bits >> 31 ? -(int32_t)count : (int32_t)count;
}

VW_VECTORIZED static void quantize_floats(vw_quantized *q, size_t count) {
    const uint32_t *values = (const uint32_t *)q->values;
    float min = INFINITY, max = -INFINITY;
    int exact = INT16_MAX, top = VW_LOWEST_FLOAT_PLANE;
    bool special = false; // values that no count of steps gives
    for (size_t i = 0; i < count; i++) {
        float value = vw_float_of(values[i]);
        special |= !isfinite(value) || values[i] == 0x80000000;
        if (!isfinite(value))
            continue;
        min = value < min ? value : min;
        max = value > max ? value : max;
        if (value != 0) {
            int last = vw_last_place(values[i]);
            exact = VW_MIN(exact, last + __builtin_ctz(mantissa(values[i])));
            top = VW_MAX(top, last + vw_bit_length(mantissa(values[i])));
        }
    }
    exact = exact == INT16_MAX ? 0 : exact;
    int exponent = VW_MAX(exact, top + 2 - vw_bit_length(VW_WIDE_RANGE));
    int32_t *integers = (int32_t *)q->integers.at, low = INT32_MAX, high = INT32_MIN;
    for (size_t i = 0; i < count; i++) {
        integers[i] = steps_of(values[i], exponent);
        low = VW_MIN(low, integers[i]);
        high = VW_MAX(high, integers[i]);
    }
    q->brick.min = vw_bits_of(min);
    q->brick.max = vw_bits_of(max);
    q->brick.low = low;
    q->brick.high = high;
    q->brick.exponent = (int16_t)exponent;
    q->brick.flags |= VW_FLOAT | (special || exponent > exact ? VW_TAIL : 0);
}

VW_VECTORIZED static void centre(vw_quantized *q) {
    const int width = q->brick.size[0], height = q->brick.size[1], depth = q->brick.size[2];
    int64_t sum = 0, range = VW_MAX(q->brick.high - q->brick.low, 1);
    for (int z = 0; z < depth; z++) {
        int32_t above = 0;
        for (int i = 0; i < VW_SLICE_VOXELS; i++)
            above += ((int32_t *)q->integers.at[z])[i] - q->brick.low;
        sum += above;
    }
    q->brick.mean =
        (uint8_t)VW_MIN((sum * 256 / VW_MAX(depth * VW_SLICE_VOXELS, 1) + range / 2) / range, 255);
    int32_t middle = vw_centre(&q->brick);
    for (int z = 0; z < depth; z++) {
        int32_t *slice = (int32_t *)q->integers.at[z];
        for (int i = 0; i < VW_SLICE_VOXELS; i++)
            slice[i] =
                ((i % VW_BRICK_X < width) & (i / VW_BRICK_X < height)) ? slice[i] - middle : 0;
    }
    memset((char *)q->integers.at + depth * sizeof q->integers.at[0], 0,
           (VW_BRICK_Z - depth) * sizeof q->integers.at[0]);
}

void vw_quantize(const vw_source *source, vw_quantized *quantized) {
    vw_brick *brick = &quantized->brick;
    *brick = (vw_brick){.size = {source->size[0], source->size[1], source->size[2]}};
    size_t count = (size_t)source->size[2] * VW_SLICE_VOXELS;
    uint32_t sign = 1U << (8 * vw_type_bytes(vw_brick_type(source->type)) - 1);
    bool is_signed = source->type == VW_I8 || source->type == VW_I16 || source->type == VW_I32;
    load(source, quantized);
    uint32_t changing = survey(quantized, count, is_signed ? sign : 0);
    if (!changing)
        return;
    if (source->type == VW_F32)
        quantize_floats(quantized, count);
    else
        quantize_integers(quantized, count, sign | (sign - 1), changing);
    bool narrow = brick->high - brick->low < VW_NARROW_RANGE && !(brick->flags & VW_TAIL);
    brick->flags |= (narrow ? VW_NARROW : VW_WIDE) | (brick->exponent ? VW_SCALED : 0);
    centre(quantized);
}

// The value that most voxels whose integer is 0 have, if one has a majority: 0 or a NaN, as a rule.
static uint32_t commonest_fill(const vw_quantized *q) {
    uint32_t leader = 0, lead = 0;
    for (size_t i = 0; i < (size_t)q->brick.size[2] * VW_SLICE_VOXELS; i++) {
        uint32_t bits = ((const uint32_t *)q->values)[i];
        if (((const int32_t *)q->integers.at)[i] != -vw_centre(&q->brick))
            continue;
        leader = lead ? leader : bits;
        lead += bits == leader ? 1 : -1;
    }
    return leader;
}

uint32_t vw_write_tail(const vw_quantized *quantized, uint8_t *out) {
    const vw_brick *brick = &quantized->brick;
    bool is_float = brick->flags & VW_FLOAT;
    uint32_t fill = is_float ? commonest_fill(quantized) : 0;
    int32_t zero = -vw_centre(brick);
    uint8_t *next = out + VW_TAIL_FILL_BYTES + 2 * (size_t)brick->size[2];
    vw_store(out, fill, VW_TAIL_FILL_BYTES);
    for (size_t z = 0; z < brick->size[2]; z++) {
        vw_bit_writer bits = {next, 0, 0};
        for (size_t y = 0; y < brick->size[1]; y++) {
            for (size_t x = 0; x < brick->size[0]; x++) {
                uint32_t value = quantized->values[z][y * VW_BRICK_X + x];
                int count = vw_tail_bits(brick, value);
                if (!is_float || quantized->integers.at[z][y][x] != zero)
                    vw_put(&bits, (value - (is_float ? 0 : brick->min)) & ((1U << count) - 1),
                           count);
                else if (value == fill)
                    vw_put(&bits, 0, 1);
                else
                    vw_put(&bits, (uint64_t)value << 1 | 1, 33);
            }
        }
        vw_store(out + VW_TAIL_FILL_BYTES + 2 * z, vw_writer_end(&bits) - next, 2);
        next = vw_writer_end(&bits);
    }
    return (uint32_t)(next - out);
}
