// From the wavelet's integers to the bits of stored values.
#pragma once

#include "protocol/codec/bits.h"
#include "protocol/codec/brick.h"

// A tail starts with the commonest value whose integer is 0, and each slice's size in 16 bits.
enum { VW_TAIL_FILL_BYTES = 4 };

VW_INLINE float vw_float_of(uint32_t bits) {
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

VW_INLINE uint32_t vw_bits_of(float value) {
    uint32_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

// The power of two that the last bit of a float is worth.
VW_INLINE int vw_last_place(uint32_t bits) {
    return VW_MAX((int)(bits >> 23 & 0xff), 1) - 150;
}

// count * 2^exponent, exactly. Two factors keep each of them a normal number.
VW_INLINE float vw_steps(int32_t count, int exponent) {
    return (float)count * vw_float_of((uint32_t)(127 + exponent / 2) << 23) *
           vw_float_of((uint32_t)(127 + exponent - exponent / 2) << 23);
}

VW_INLINE uint32_t vw_integer_value(const vw_brick *brick, int32_t integer) {
    return brick->min + ((uint32_t)integer << brick->exponent);
}

// The value where there is no tail, or none yet.
VW_INLINE uint32_t vw_value(const vw_brick *brick, int32_t integer) {
    if (!(brick->flags & VW_FLOAT))
        return vw_integer_value(brick, integer);
    float value = vw_steps(integer, brick->exponent);
    value = value < vw_float_of(brick->min) ? vw_float_of(brick->min) : value;
    return vw_bits_of(value > vw_float_of(brick->max) ? vw_float_of(brick->max) : value);
}

VW_INLINE bool vw_has_data(const vw_brick *brick) {
    return brick->received > 0;
}

// What fills a brick without data.
VW_INLINE uint32_t vw_flat_value(const vw_brick *brick) {
    return vw_has_wavelet(brick)       ? vw_value(brick, vw_centre(brick))
           : vw_kind(brick) == VW_RUNS ? (uint32_t)brick->low
                                       : brick->min;
}

// The bits of a value that the tail holds, given its bits down to 2^exponent.
VW_INLINE int vw_tail_bits(const vw_brick *brick, uint32_t bits) {
    return brick->flags & VW_FLOAT ? VW_CLAMP(brick->exponent - vw_last_place(bits), 0, 23)
                                   : brick->exponent;
}

VW_INLINE bool vw_uses_tail(const vw_brick *brick, int level) {
    return level == 0 && brick->received > brick->planes;
}

// Replaces the integers of slice z with exact values. Returns false where the tail is damaged.
VW_INLINE bool vw_apply_tail(const vw_brick *brick, vw_bytes tail, int z, uint32_t *slice,
                             size_t row_stride) {
    uint32_t at = 0, start = VW_TAIL_FILL_BYTES + 2U * brick->size[2], size = 0;
    uint32_t fill = vw_take(tail.data, &at, 32);
    for (int i = 0; i <= z; i++) {
        start += size;
        size = vw_take(tail.data, &at, 16);
    }
    if (start + size > tail.size)
        return false;
    at = 8 * start;
    for (int y = 0; y < brick->size[1]; y++, slice += row_stride) {
        for (int x = 0; x < brick->size[0]; x++) {
            int32_t integer = (int32_t)slice[x];
            if (brick->flags & VW_FLOAT && integer == 0) {
                slice[x] = vw_take(tail.data, &at, 1) ? vw_take(tail.data, &at, 32) : fill;
                continue;
            }
            uint32_t bits = brick->flags & VW_FLOAT ? vw_bits_of(vw_steps(integer, brick->exponent))
                                                    : vw_integer_value(brick, integer);
            slice[x] = bits + vw_take(tail.data, &at, vw_tail_bits(brick, bits));
        }
    }
    return VW_CEIL_DIV(at, 8) == start + size;
}

// A padded brick's first segment starts with each row's first real voxel, and the one past its
// last.
VW_INLINE const uint8_t *vw_spans(const vw_batch *batch, const vw_brick *brick) {
    return brick->flags & VW_PADDED ? vw_segment_bytes(batch, brick, 0).data : NULL;
}

VW_INLINE bool vw_is_padding(const uint8_t *spans, size_t x, size_t y) {
    return x < spans[2 * y] || x >= spans[2 * y + 1];
}

VW_INLINE void vw_set_voxel(void *voxels, uint32_t bytes, size_t index, uint32_t bits) {
    if (bytes == 1)
        ((uint8_t *)voxels)[index] = (uint8_t)bits;
    else if (bytes == 2)
        ((uint16_t *)voxels)[index] = (uint16_t)bits;
    else
        ((uint32_t *)voxels)[index] = bits;
}
