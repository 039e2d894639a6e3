// gpu/kernels/lanes.h for CUDA, where a thread is one lane.
#pragma once

#include <stdint.h>

#define VW_LANES_INLINE static __device__ __forceinline__
#define VW_NO_UNROLL _Pragma("unroll 1")

typedef float vw_floats;
typedef int32_t vw_ints;
typedef bool vw_mask;

VW_LANES_INLINE bool vw_any(vw_mask mask) {
    return mask;
}

VW_LANES_INLINE vw_mask vw_not(vw_mask mask) {
    return !mask;
}

VW_LANES_INLINE vw_mask vw_all_lanes(bool on) {
    return on;
}

VW_LANES_INLINE vw_floats vw_splat(float value) {
    return value;
}

VW_LANES_INLINE vw_ints vw_splat_int(int32_t value) {
    return value;
}

VW_LANES_INLINE vw_floats vw_select(vw_mask mask, vw_floats a, vw_floats b) {
    return mask ? a : b;
}

VW_LANES_INLINE vw_ints vw_select_int(vw_mask mask, vw_ints a, vw_ints b) {
    return mask ? a : b;
}

VW_LANES_INLINE vw_floats vw_min(vw_floats a, vw_floats b) {
    return fminf(a, b);
}

VW_LANES_INLINE vw_floats vw_max(vw_floats a, vw_floats b) {
    return fmaxf(a, b);
}

VW_LANES_INLINE vw_floats vw_abs(vw_floats value) {
    return fabsf(value);
}

VW_LANES_INLINE vw_floats vw_floor(vw_floats value) {
    return floorf(value);
}

VW_LANES_INLINE vw_floats vw_inverse(vw_floats value) {
    return __fdividef(1.0F, value);
}

VW_LANES_INLINE vw_floats vw_inverse_sqrt(vw_floats value) {
    return rsqrtf(value);
}

VW_LANES_INLINE vw_ints vw_to_ints(vw_floats value) {
    return (vw_ints)value;
}

VW_LANES_INLINE vw_floats vw_to_floats(vw_ints value) {
    return (vw_floats)value;
}

VW_LANES_INLINE vw_ints vw_gather_ints(const int32_t *array, vw_ints index) {
    return __ldg(array + index);
}

VW_LANES_INLINE vw_floats vw_gather(const float *array, vw_ints index) {
    return array[index];
}

VW_LANES_INLINE vw_ints vw_gather_bytes(const uint8_t *array, vw_ints index, vw_mask on) {
    return on ? array[index] : 0;
}

VW_LANES_INLINE void vw_scatter(float *array, vw_ints index, vw_floats value, vw_mask on) {
    if (on)
        array[index] = value;
}

VW_LANES_INLINE void vw_scatter_bytes(uint8_t *array, vw_ints index, vw_ints value, vw_mask on) {
    if (on)
        array[index] = (uint8_t)value;
}

VW_LANES_INLINE void vw_mark(uint8_t *array, vw_ints index, vw_mask on) {
    if (on && !array[index])
        array[index] = 1;
}

// The value of the first lane that is on.
VW_LANES_INLINE int32_t vw_first(vw_ints value, vw_mask) {
    return value;
}

// True for only one of all the callers with this flag.
VW_LANES_INLINE bool vw_claim(int32_t *flag) {
    return *(volatile int32_t *)flag == 0 && atomicExch(flag, 1) == 0;
}

// Rounded correctly, as on the CPU, for values from 1e-30 up. sqrtf adds a branch for the rest.
VW_LANES_INLINE vw_floats vw_sqrt(vw_floats value) {
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(value));
    float root = value * inverse;
    return fmaf(fmaf(-root, root, value), 0.5F * inverse, root);
}

// For an array that may lie in shared memory.
VW_LANES_INLINE vw_ints vw_gather_nearby(const int32_t *array, vw_ints index) {
    return array[index];
}

VW_LANES_INLINE void vw_add_atomically(unsigned long long *sum, unsigned long long value) {
    atomicAdd(sum, value);
}

// Puts `key` in a slot that holds 0. True if the slot then holds it.
VW_LANES_INLINE bool vw_occupy(unsigned long long *slot, unsigned long long key) {
    unsigned long long held = __ldcg(slot);
    if (held == 0)
        held = atomicCAS(slot, 0, key);
    return held == 0 || held == key;
}
