// Lets the ray caster be written once, for a CUDA thread's one ray or a CPU's packet of rays.
//
// vw_floats and vw_ints take C's operators, with plain numbers too. A comparison gives a vw_mask,
// which takes & and |. Code branches only on vw_any, and must leave the other lanes as they were.
#pragma once

#include "protocol/portable.h"

#ifdef __CUDACC__
#include "gpu/cuda/lanes.cuh"
#else
#include "gpu/cpu/lanes.h"
#endif

typedef struct vw_vector {
    vw_floats x, y, z;
} vw_vector;

VW_LANES_INLINE vw_floats vw_clamp(vw_floats value, float low, float high) {
    return vw_min(vw_max(value, vw_splat(low)), vw_splat(high));
}

// 0 in the lanes that are off.
VW_LANES_INLINE vw_floats vw_only(vw_mask on, vw_floats value) {
    return vw_select(on, value, vw_splat(0));
}

VW_LANES_INLINE vw_vector vw_vector_of(vw_floats x, vw_floats y, vw_floats z) {
    vw_vector vector = {x, y, z};
    return vector;
}

VW_LANES_INLINE vw_vector vw_zero_vector(void) {
    return vw_vector_of(vw_splat(0), vw_splat(0), vw_splat(0));
}

// from + times * along
VW_LANES_INLINE vw_vector vw_along(vw_vector from, vw_floats times, vw_vector along) {
    return vw_vector_of(from.x + times * along.x, from.y + times * along.y,
                        from.z + times * along.z);
}

VW_LANES_INLINE vw_vector vw_minus(vw_vector a, vw_vector b) {
    return vw_vector_of(a.x - b.x, a.y - b.y, a.z - b.z);
}

VW_LANES_INLINE vw_floats vw_dot(vw_vector a, const float b[3]) {
    return a.x * b[0] + a.y * b[1] + a.z * b[2];
}

VW_LANES_INLINE vw_vector vw_select_vector(vw_mask mask, vw_vector a, vw_vector b) {
    return vw_vector_of(vw_select(mask, a.x, b.x), vw_select(mask, a.y, b.y),
                        vw_select(mask, a.z, b.z));
}
