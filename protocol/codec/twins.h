// A lane in CUDA: one thread lifts two lines side by side. lanes.h includes it.
#pragma once

// Of a narrow sample only the low half counts.
struct vw_lane {
    uint32_t a, b;
};

struct vw_signed_lane {
    int32_t a, b;
    __host__ __device__ explicit vw_signed_lane(vw_lane lane) : a(lane.a), b(lane.b) {}
};

VW_INLINE vw_lane operator+(vw_lane x, vw_lane y) {
    return {x.a + y.a, x.b + y.b};
}

VW_INLINE vw_lane operator-(vw_lane x, vw_lane y) {
    return {x.a - y.a, x.b - y.b};
}

VW_INLINE vw_lane operator+(vw_lane x, uint32_t term) {
    return {x.a + term, x.b + term};
}

VW_INLINE vw_lane operator*(vw_lane x, uint32_t factor) {
    return {x.a * factor, x.b * factor};
}

VW_INLINE vw_lane operator>>(vw_signed_lane x, int bits) {
    return {(uint32_t)(x.a >> bits), (uint32_t)(x.b >> bits)};
}
