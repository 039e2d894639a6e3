// gpu/kernels/lanes.h for the CPU, as wide as the instruction set that the file is compiled for.
#pragma once

#include "protocol/portable.h"

#include <math.h>

#if defined(__AVX512DQ__)
#include <immintrin.h>
#define VW_LANES 16
#define VW_X86(operation) _mm512_##operation
#elif defined(__AVX2__)
#include <immintrin.h>
#define VW_LANES 8
#define VW_X86(operation) _mm256_##operation
#else
#define VW_LANES 4
#endif

#define VW_LANES_INLINE VW_INLINE
#define VW_NO_UNROLL _Pragma("GCC unroll 1")

typedef float vw_floats __attribute__((vector_size(4 * VW_LANES)));
typedef int32_t vw_ints __attribute__((vector_size(4 * VW_LANES)));
typedef vw_ints vw_mask;

// A bit for each lane that is on.
VW_INLINE uint32_t vw_lane_bits(vw_mask mask) {
#if VW_LANES == 16
    return _mm512_movepi32_mask((__m512i)mask);
#elif VW_LANES == 8
    return (uint32_t)_mm256_movemask_ps((__m256)mask);
#else
    return (uint32_t)((mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8));
#endif
}

#define VW_EACH_LANE(lane, mask)                                                              \
    for (uint32_t left = vw_lane_bits(mask), lane; left && ((lane) = __builtin_ctz(left), 1); \
         left &= left - 1)

VW_INLINE bool vw_any(vw_mask mask) {
    return vw_lane_bits(mask) != 0;
}

VW_INLINE vw_mask vw_not(vw_mask mask) {
    return ~mask;
}

VW_INLINE vw_floats vw_splat(float value) {
    return value - (vw_floats){0};
}

VW_INLINE vw_ints vw_splat_int(int32_t value) {
    return value - (vw_ints){0};
}

VW_INLINE vw_mask vw_all_lanes(bool on) {
    return vw_splat_int(-(int32_t)on);
}

VW_INLINE vw_ints vw_select_int(vw_mask mask, vw_ints a, vw_ints b) {
    return (a & mask) | (b & ~mask);
}

VW_INLINE vw_floats vw_select(vw_mask mask, vw_floats a, vw_floats b) {
    return (vw_floats)vw_select_int(mask, (vw_ints)a, (vw_ints)b);
}

// Both give `b` where `a` is NaN.
VW_INLINE vw_floats vw_min(vw_floats a, vw_floats b) {
#ifdef VW_X86
    return VW_X86(min_ps)(a, b);
#else
    return vw_select(a < b, a, b);
#endif
}

VW_INLINE vw_floats vw_max(vw_floats a, vw_floats b) {
#ifdef VW_X86
    return VW_X86(max_ps)(a, b);
#else
    return vw_select(a > b, a, b);
#endif
}

VW_INLINE vw_floats vw_abs(vw_floats value) {
    return (vw_floats)((vw_ints)value & INT32_MAX);
}

VW_INLINE vw_ints vw_to_ints(vw_floats value) {
    return __builtin_convertvector(value, vw_ints);
}

VW_INLINE vw_floats vw_to_floats(vw_ints value) {
    return __builtin_convertvector(value, vw_floats);
}

// For values that fit in 32 bits.
VW_INLINE vw_floats vw_floor(vw_floats value) {
#ifdef VW_X86
    return VW_X86(floor_ps)(value);
#else
    vw_floats truncated = vw_to_floats(vw_to_ints(value));
    return truncated + vw_to_floats(truncated > value);
#endif
}

VW_INLINE vw_floats vw_inverse(vw_floats value) {
    return 1.0F / value;
}

VW_INLINE vw_floats vw_sqrt(vw_floats value) {
#ifdef VW_X86
    return VW_X86(sqrt_ps)(value);
#else
    for (int lane = 0; lane < VW_LANES; lane++)
        value[lane] = sqrtf(value[lane]);
    return value;
#endif
}

VW_INLINE vw_floats vw_inverse_sqrt(vw_floats value) {
    return 1.0F / vw_sqrt(value);
}

// The 32 bits at each index of an array whose elements have `bytes` bytes. Indices are not
// negative.
#if VW_LANES == 16
#define VW_GATHER(array, index, bytes) \
    ((vw_ints)_mm512_i32gather_epi32((__m512i)(index), array, bytes))
#else
typedef int32_t vw_loose_int __attribute__((aligned(1), may_alias));

// AVX2's own gather is slower than this on AMD's cores, and on Intel's with recent microcode.
VW_INLINE vw_ints vw_gather_singly(const void *array, vw_ints index, size_t bytes) {
#define VW_LOAD(lane) (*(const vw_loose_int *)((const char *)array + (uint32_t)index[lane] * bytes))
#if VW_LANES == 8
#define VW_PAIR(lane)                                                                            \
    _mm256_blend_epi32(_mm256_set1_epi32(VW_LOAD(lane)), _mm256_set1_epi32(VW_LOAD((lane) + 1)), \
                       0xAA)
    return (vw_ints)_mm256_blend_epi32(_mm256_blend_epi32(VW_PAIR(0), VW_PAIR(2), 0xCC),
                                       _mm256_blend_epi32(VW_PAIR(4), VW_PAIR(6), 0xCC), 0xF0);
#else
    return (vw_ints){VW_LOAD(0), VW_LOAD(1), VW_LOAD(2), VW_LOAD(3)};
#endif
}
#define VW_GATHER(array, index, bytes) vw_gather_singly(array, index, bytes)
#endif

VW_INLINE vw_ints vw_gather_ints(const int32_t *array, vw_ints index) {
    return VW_GATHER(array, index, 4);
}

VW_INLINE vw_floats vw_gather(const float *array, vw_ints index) {
    return (vw_floats)VW_GATHER(array, index, 4);
}

VW_INLINE vw_ints vw_gather_bytes(const uint8_t *array, vw_ints index, vw_mask on) {
    vw_ints found = {0};
    VW_EACH_LANE(lane, on) {
        found[lane] = array[index[lane]];
    }
    return found;
}

VW_INLINE void vw_scatter(float *array, vw_ints index, vw_floats value, vw_mask on) {
    VW_EACH_LANE(lane, on) {
        array[index[lane]] = value[lane];
    }
}

VW_INLINE void vw_scatter_bytes(uint8_t *array, vw_ints index, vw_ints value, vw_mask on) {
    VW_EACH_LANE(lane, on) {
        array[index[lane]] = (uint8_t)value[lane];
    }
}

// The value of the first lane that is on.
VW_INLINE int32_t vw_first(vw_ints value, vw_mask on) {
    return value[__builtin_ctz(vw_lane_bits(on))];
}

// Reading first keeps the cores from fighting over the cache line.
VW_INLINE void vw_mark(uint8_t *array, vw_ints index, vw_mask on) {
    while (vw_any(on)) {
        int32_t at = vw_first(index, on);
        if (!__atomic_load_n(array + at, __ATOMIC_RELAXED))
            __atomic_store_n(array + at, 1, __ATOMIC_RELAXED);
        on &= index != at;
    }
}

// True for only one of all the callers with this flag.
VW_INLINE bool vw_claim(int32_t *flag) {
    return __atomic_load_n(flag, __ATOMIC_RELAXED) == 0 &&
           __atomic_exchange_n(flag, 1, __ATOMIC_RELAXED) == 0;
}

// For an array that may lie in a CUDA block's shared memory.
VW_INLINE vw_ints vw_gather_nearby(const int32_t *array, vw_ints index) {
    return vw_gather_ints(array, index);
}

VW_INLINE void vw_add_atomically(unsigned long long *sum, unsigned long long value) {
    __atomic_fetch_add(sum, value, __ATOMIC_RELAXED);
}

// Puts `key` in a slot that holds 0. True if the slot then holds it.
VW_INLINE bool vw_occupy(unsigned long long *slot, unsigned long long key) {
    unsigned long long held = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (held == 0)
        __atomic_compare_exchange_n(slot, &held, key, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return held == 0 || held == key;
}
