// What gpu/kernels/viewport.h asks of a back end, for a packet of pixels on the CPU.
#pragma once

#include "gpu/kernels/lanes.h"

typedef struct vw_texels {
    const uint32_t *first;
    int32_t row;
} vw_texels;

typedef vw_ints vw_colour; // red in the low byte, and 0 in the high one
typedef uint16_t vw_shorts __attribute__((vector_size(sizeof(vw_ints))));
typedef uint8_t vw_lane_bytes __attribute__((vector_size(sizeof(vw_ints))));

enum { VW_WEIGHT_BITS = 6, VW_WHOLE = 1 << VW_WEIGHT_BITS };

// Ties go both ways, or each smaller level would be brighter than the last.
VW_INLINE vw_colour vw_mix(vw_colour a, vw_colour b, vw_ints weight, bool ties_go_up) {
    uint16_t half = VW_WHOLE / 2 - !ties_go_up;
    vw_shorts share = (vw_shorts)(weight | weight << 16), rest = VW_WHOLE - share;
    vw_shorts even = ((vw_shorts)a & 255) * rest + ((vw_shorts)b & 255) * share + half;
    vw_shorts odd = ((vw_shorts)a >> 8) * rest + ((vw_shorts)b >> 8) * share + half;
    return (vw_colour)(even >> VW_WEIGHT_BITS | odd >> VW_WEIGHT_BITS << 8);
}

#ifdef VW_X86
#if VW_LANES == 16
typedef __m512i vw_register;
#else
typedef __m256i vw_register;
#endif

// Loads a texel and its right neighbour, for the low or the high two of each four lanes.
VW_INLINE vw_register vw_load_pairs(const uint32_t *texels, const uint32_t *index) {
#define VW_PAIR_AT(lane) _mm256_broadcastq_epi64(_mm_loadu_si64(texels + index[lane]))
#define VW_FOUR_PAIRS(lane)                                                                      \
    _mm256_blend_epi32(_mm256_blend_epi32(VW_PAIR_AT(lane), VW_PAIR_AT((lane) + 1), 0x0c),       \
                       _mm256_blend_epi32(VW_PAIR_AT((lane) + 4), VW_PAIR_AT((lane) + 5), 0xc0), \
                       0xf0)
#if VW_LANES == 16
    return _mm512_inserti64x4(_mm512_castsi256_si512(VW_FOUR_PAIRS(0)), VW_FOUR_PAIRS(8), 1);
#else
    return VW_FOUR_PAIRS(0);
#endif
}

// Four sums of 16 bits for each of those lanes. `weights` has the two across, and the one down
// above.
VW_INLINE vw_register vw_mix_half(const uint32_t *upper, const uint32_t *lower,
                                  const uint32_t *index, vw_ints weights, int half) {
    vw_lane_bytes paired, to_across, to_down;
    VW_UNROLL
    for (int i = 0; i < 4 * VW_LANES; i++) {
        paired[i] = i % 16 / 8 * 8 + i % 8 / 2 + i % 2 * 4;
        to_across[i] = 8 * half + i % 16 / 8 * 4 + i % 2;
        to_down[i] = to_across[i] + 2;
    }
#define VW_SHUFFLE(value, order) VW_X86(shuffle_epi8)((vw_register)(value), (vw_register)(order))
    vw_register across = VW_SHUFFLE(weights, to_across);
    vw_register top =
        VW_X86(maddubs_epi16)(VW_SHUFFLE(vw_load_pairs(upper, index + 2 * half), paired), across);
    vw_register bottom =
        VW_X86(maddubs_epi16)(VW_SHUFFLE(vw_load_pairs(lower, index + 2 * half), paired), across);
    vw_register step =
        VW_X86(mulhrs_epi16)(VW_X86(sub_epi16)(bottom, top), VW_SHUFFLE(weights, to_down));
    return VW_X86(mulhrs_epi16)(VW_X86(add_epi16)(top, step),
                                VW_X86(set1_epi16)(1 << (15 - VW_WEIGHT_BITS)));
}
#endif

// A fetch's first texels, and its weights: the two across in the low bytes, and the one down on
// top.
typedef struct vw_taps {
    vw_ints first, weights;
} vw_taps;

// From texels to the steps of a weight, such that dropping the fraction rounds.
VW_INLINE vw_floats vw_in_steps(vw_floats texel) {
    return texel * (float)VW_WHOLE + (0.5F - 0.5F * VW_WHOLE);
}

VW_INLINE vw_taps vw_taps_at(vw_texels texels, vw_floats x_steps, vw_floats y_steps) {
    vw_ints column = vw_to_ints(x_steps), row = vw_to_ints(y_steps);
    vw_ints across = column & (VW_WHOLE - 1), down = row & (VW_WHOLE - 1);
    return (vw_taps){(row >> VW_WEIGHT_BITS) * texels.row + (column >> VW_WEIGHT_BITS),
                     ((across << 8) - across + VW_WHOLE) | down << (31 - VW_WEIGHT_BITS)};
}

VW_INLINE vw_colour vw_fetch_taps(vw_texels texels, const vw_taps *taps) {
    const uint32_t *upper = texels.first, *lower = upper + texels.row;
#ifdef VW_X86
    // Or the compiler would extract each index from a register, and add to it for the lower row.
    __asm__("" : "+r"(taps), "+r"(lower) : "m"(*taps));
    const uint32_t *index = (const uint32_t *)&taps->first;
    return (vw_colour)VW_X86(packus_epi16)(vw_mix_half(upper, lower, index, taps->weights, 0),
                                           vw_mix_half(upper, lower, index, taps->weights, 1));
#else
    vw_ints first = taps->first, across = taps->weights >> 8 & 255;
    return vw_mix(vw_mix(VW_GATHER(upper, first, 4), VW_GATHER(upper + 1, first, 4), across, true),
                  vw_mix(VW_GATHER(lower, first, 4), VW_GATHER(lower + 1, first, 4), across, true),
                  taps->weights >> (31 - VW_WEIGHT_BITS), false);
#endif
}

VW_INLINE vw_colour vw_fetch(vw_texels texels, vw_floats x, vw_floats y) {
    vw_taps taps = vw_taps_at(texels, vw_in_steps(x), vw_in_steps(y));
    return vw_fetch_taps(texels, &taps);
}

VW_INLINE vw_colour vw_blend(vw_colour a, vw_colour b, float share) {
    return vw_mix(a, b, vw_splat_int((int32_t)(share * VW_WHOLE + 0.5F)), true);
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
