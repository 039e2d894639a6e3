// The arithmetic of lifting, on as many independent lines as the target holds in a register.
//
// The includer sets VW_WIDE_LANES to 0 for values that wrap at 16 bits, or to 1 for 32 bits. With
// VW_ONE_LANE a lane is one wide integer.
#pragma once

#include "protocol/codec/brick.h"

enum { VW_TAP_BITS = 7, VW_TAP_HALF = 1 << (VW_TAP_BITS - 1) };

#if VW_WIDE_LANES
typedef int32_t vw_sample;
#define VW_SAMPLE_BYTES 4
#else
typedef int16_t vw_sample;
#define VW_SAMPLE_BYTES 2
#endif

#if defined(__CUDACC__)
#include "protocol/codec/twins.h"
#elif defined(VW_ONE_LANE)
typedef uint32_t vw_lane;
typedef int32_t vw_signed_lane;
#else
#include "protocol/codec/vectors.h"
#endif

#if VW_WIDE_LANES

typedef struct vw_pair {
    vw_lane first, second;
} vw_pair;
typedef struct vw_taps {
    uint32_t first, second;
} vw_taps;
typedef vw_lane vw_sum;

VW_INLINE vw_pair vw_pair_of(vw_lane first, vw_lane second) {
    vw_pair pair = {first, second};
    return pair;
}

VW_INLINE vw_taps vw_taps_of(const int8_t weights[2]) {
    vw_taps taps = {(uint32_t)(int32_t)weights[0], (uint32_t)(int32_t)weights[1]};
    return taps;
}

VW_INLINE vw_sum vw_dot_more(vw_sum sum, vw_pair pair, vw_taps taps) {
    return sum + pair.first * taps.first + pair.second * taps.second;
}

VW_INLINE vw_sum vw_dot(vw_pair pair, vw_taps taps) {
    return pair.first * taps.first + pair.second * taps.second + (uint32_t)VW_TAP_HALF;
}

VW_INLINE vw_lane vw_rounded(vw_sum sum) {
    return (vw_lane)((vw_signed_lane)sum >> VW_TAP_BITS);
}

#elif defined(__CUDACC__)

typedef vw_lane vw_pair, vw_sum;
typedef int32_t vw_taps;

static __device__ __forceinline__ vw_pair vw_pair_of(vw_lane first, vw_lane second) {
    return {__byte_perm(first.a, second.a, 0x5410), __byte_perm(first.b, second.b, 0x5410)};
}

static __device__ __forceinline__ vw_taps vw_taps_of(const int8_t weights[2]) {
    return *(const uint16_t *)weights;
}

static __device__ __forceinline__ vw_sum vw_dot_more(vw_sum sum, vw_pair pair, vw_taps taps) {
    return {(uint32_t)__dp2a_lo((int)pair.a, taps, (int)sum.a),
            (uint32_t)__dp2a_lo((int)pair.b, taps, (int)sum.b)};
}

static __device__ __forceinline__ vw_sum vw_dot(vw_pair pair, vw_taps taps) {
    return vw_dot_more({VW_TAP_HALF, VW_TAP_HALF}, pair, taps);
}

static __device__ __forceinline__ vw_lane vw_rounded(vw_sum sum) {
    return vw_signed_lane(sum) >> VW_TAP_BITS;
}

#else

// Taps are doubled, so that a result is the middle two bytes of its sum.
typedef struct vw_pair {
    vw_lane low, high;
} vw_pair;
typedef vw_lane vw_taps;
typedef struct vw_sum {
    vw_bits low, high;
} vw_sum;

VW_INLINE vw_pair vw_pair_of(vw_lane first, vw_lane second) {
    return (vw_pair){vw_zip_low(first, second), vw_zip_high(first, second)};
}

VW_INLINE vw_taps vw_taps_of(const int8_t weights[2]) {
    return (vw_lane)((vw_bits){0} +
                     ((uint16_t)(2 * weights[0]) | (uint32_t)(2 * weights[1]) << 16));
}

VW_INLINE vw_sum vw_dot_more(vw_sum sum, vw_pair pair, vw_taps taps) {
    return (vw_sum){sum.low + vw_multiply_pairs(pair.low, taps),
                    sum.high + vw_multiply_pairs(pair.high, taps)};
}

VW_INLINE vw_sum vw_dot(vw_pair pair, vw_taps taps) {
    vw_bits half = (vw_bits){0} + 2 * VW_TAP_HALF;
    return vw_dot_more((vw_sum){half, half}, pair, taps);
}

VW_INLINE vw_lane vw_rounded(vw_sum sum) {
    return vw_middle_halves(sum.low, sum.high);
}

#endif
