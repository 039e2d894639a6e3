// The coder for flat regions, such as label maps: each voxel is usually one of its neighbours.
//
// It is an adaptive binary range coder. One function describes a slice for both directions: the
// encoder passes the bits that it knows, and the decoder gets them back.
#pragma once

#include "protocol/codec/brick.h"

enum { VW_RUNS_NEIGHBOURS = 4, VW_ODDS_BITS = 12, VW_ODDS_RATE = 4 };

// Each is the chance of a 0, in 4096ths.
typedef struct vw_runs_odds {
    uint16_t like_above[8], like_behind[8];
    uint16_t neighbour[VW_RUNS_NEIGHBOURS][64];
    uint16_t literal[32][2];
} vw_runs_odds;

typedef struct vw_runs_coder {
    uint32_t low, high; // the interval
    uint32_t code;      // when decoding, the next four bytes
    uint32_t used, size;
    const uint8_t *in;
    uint8_t *out;
    vw_runs_odds *odds;
} vw_runs_coder;

// A slice, with rows VW_BRICK_X apart, and which of its rows repeat the row above.
typedef struct vw_runs_slice {
    uint32_t values[VW_SLICE_VOXELS];
    uint32_t repeats;
} vw_runs_slice;

VW_INLINE void vw_runs_shift(vw_runs_coder *coder, bool encoding) {
    if (!encoding)
        coder->code = coder->code << 8 | (coder->used < coder->size ? coder->in[coder->used] : 0);
    else if (coder->used < coder->size)
        coder->out[coder->used] = (uint8_t)(coder->high >> 24);
    coder->used++;
    coder->low <<= 8;
    coder->high = coder->high << 8 | 0xff;
}

VW_INLINE vw_runs_coder vw_runs_start(const uint8_t *in, uint8_t *out, uint32_t size,
                                      vw_runs_odds *odds) {
    vw_runs_coder coder = {0, UINT32_MAX, 0, 0, size, in, out, odds};
    for (size_t i = 0; i < sizeof *odds / sizeof(uint16_t); i++)
        ((uint16_t *)odds)[i] = 1 << (VW_ODDS_BITS - 1);
    for (int i = 0; i < 4 && !out; i++)
        vw_runs_shift(&coder, false);
    return coder;
}

// The encoder ends with one byte, so a decoder that is in step has read three past the end.
VW_INLINE bool vw_runs_ended_well(const vw_runs_coder *coder) {
    return coder->used == coder->size + 3;
}

VW_INLINE bool vw_runs_bit(vw_runs_coder *coder, uint16_t *odds, bool bit, bool encoding) {
    uint32_t split =
        coder->low + (uint32_t)((uint64_t)(coder->high - coder->low) * *odds >> VW_ODDS_BITS);
    if (!encoding)
        bit = coder->code > split;
    if (bit) {
        coder->low = split + 1;
        *odds -= *odds >> VW_ODDS_RATE;
    } else {
        coder->high = split;
        *odds += ((1 << VW_ODDS_BITS) - *odds) >> VW_ODDS_RATE;
    }
    while ((coder->low ^ coder->high) >> 24 == 0)
        vw_runs_shift(coder, encoding);
    return bit;
}

// A value that no neighbour has, as its bits that differ from the brick's lowest value.
VW_INLINE uint32_t vw_runs_literal(vw_runs_coder *coder, uint32_t difference, int bits,
                                   bool encoding) {
    uint32_t result = 0;
    for (int i = bits - 1; i >= 0; i--)
        result = result << 1 | vw_runs_bit(coder, &coder->odds->literal[i][result & 1],
                                           difference >> i & 1, encoding);
    return result;
}

VW_INLINE void vw_runs_row(vw_runs_coder *coder, const vw_brick *brick, int bits, uint32_t *row,
                           const uint32_t *above, const uint32_t *behind, bool encoding) {
    int last = brick->size[0] - 1;
    uint32_t left = above[0], above_left = left, behind_left = behind[0];
    for (int x = 0; x <= last; x++) {
        int right = VW_MIN(x + 1, last);
        uint32_t near[VW_RUNS_NEIGHBOURS] = {left, above[x], above[right], behind[x]};
        int context = (near[1] == left) | (near[2] == left) << 1 | (near[3] == left) << 2 |
                      (above_left == left) << 3 | (behind_left == near[3]) << 4 |
                      (near[1] == near[3]) << 5;
        uint32_t value = encoding ? row[x] : 0;
        bool found = false;
        VW_UNROLL
        for (int i = 0; i < VW_RUNS_NEIGHBOURS; i++) {
            bool tried = found || (i > 0 && near[i] == near[0]) || (i > 1 && near[i] == near[1]) ||
                         (i > 2 && near[i] == near[2]);
            if (!tried && vw_runs_bit(coder, &coder->odds->neighbour[i][context], value == near[i],
                                      encoding)) {
                found = true;
                value = near[i];
            }
        }
        if (!found)
            value = brick->min ^ vw_runs_literal(coder, value ^ brick->min, bits, encoding);
        row[x] = left = value;
        above_left = near[1];
        behind_left = near[3];
    }
}

// Codes whether `row` equals `other`, and makes it so.
VW_INLINE bool vw_runs_same_row(vw_runs_coder *coder, uint16_t *odds, int width, uint32_t *row,
                                const uint32_t *other, bool encoding) {
    bool same = true;
    for (int x = 0; encoding && x < width; x++)
        same &= row[x] == other[x];
    same = vw_runs_bit(coder, odds, same, encoding);
    for (int x = 0; !encoding && same && x < width; x++)
        row[x] = other[x];
    return same;
}

// What lies behind the first slice.
VW_INLINE void vw_runs_before_first(const vw_brick *brick, vw_runs_slice *slice) {
    for (int i = 0; i < VW_SLICE_VOXELS; i++)
        slice->values[i] = brick->min;
    slice->repeats = 0;
}

// Codes one slice of values that are `bits` wide.
VW_INLINE void vw_runs_code_slice(vw_runs_coder *coder, const vw_brick *brick, int bits,
                                  vw_runs_slice *slice, const vw_runs_slice *previous,
                                  bool encoding) {
    int before = 0; // how the row above was coded
    slice->repeats = 0;
    for (size_t y = 0; y < brick->size[1]; y++) {
        uint32_t *row = slice->values + y * VW_BRICK_X;
        const uint32_t *behind = previous->values + y * VW_BRICK_X;
        const uint32_t *above = y ? row - VW_BRICK_X : behind;
        int context = 2 * before + (int)(previous->repeats >> y & 1);
        if (y && vw_runs_same_row(coder, &coder->odds->like_above[context], brick->size[0], row,
                                  above, encoding)) {
            slice->repeats |= 1U << y;
            before = 1;
        } else if (vw_runs_same_row(coder, &coder->odds->like_behind[context], brick->size[0], row,
                                    behind, encoding)) {
            before = 2;
        } else {
            vw_runs_row(coder, brick, bits, row, above, behind, encoding);
            before = 3;
        }
    }
}
