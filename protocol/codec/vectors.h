// The SIMD registers of the CPU or of WebAssembly, and the shuffles that the codec needs.
// lanes.h includes it, having chosen the width of a sample.
#pragma once

#ifdef __SSE2__
#include <immintrin.h>
#endif

#ifdef __AVX2__
#define VW_VECTOR_BYTES 32
#else
#define VW_VECTOR_BYTES 16
#endif
#define VW_LANES (VW_VECTOR_BYTES / VW_SAMPLE_BYTES)
#define VW_VECTOR(type, count) type __attribute__((vector_size((count) * sizeof(type)), may_alias))

typedef VW_VECTOR(uint32_t, VW_VECTOR_BYTES / 4) vw_bits;
typedef VW_VECTOR(int32_t, VW_VECTOR_BYTES / 4) vw_signed_bits;
typedef VW_VECTOR(vw_sample, VW_LANES) vw_signed_lane;

// x86 shuffles work within each 16 bytes, so these lists repeat for each.
#if VW_WIDE_LANES
typedef vw_bits vw_lane;
#define VW_ZIP(at) (at), (at) + VW_LANES, (at) + 1, (at) + 1 + VW_LANES
#define VW_BLOCK(at) (at), (at) + 1, (at) + 2, (at) + 3
#else
typedef VW_VECTOR(uint16_t, VW_LANES) vw_lane;
#define VW_ZIP(at)                                                                                 \
    (at), (at) + VW_LANES, (at) + 1, (at) + 1 + VW_LANES, (at) + 2, (at) + 2 + VW_LANES, (at) + 3, \
        (at) + 3 + VW_LANES
#define VW_BLOCK(at) (at), (at) + 1, (at) + 2, (at) + 3, (at) + 4, (at) + 5, (at) + 6, (at) + 7
#endif
#define VW_BLOCK_LANES (16 / VW_SAMPLE_BYTES)
#if VW_VECTOR_BYTES == 32
#define VW_EACH_BLOCK(list, at, step) list(at), list((at) + (step))
#else
#define VW_EACH_BLOCK(list, at, step) list(at)
#endif

VW_INLINE vw_lane vw_zip_low(vw_lane a, vw_lane b) {
    return __builtin_shufflevector(a, b, VW_EACH_BLOCK(VW_ZIP, 0, VW_BLOCK_LANES));
}

VW_INLINE vw_lane vw_zip_high(vw_lane a, vw_lane b) {
    return __builtin_shufflevector(a, b, VW_EACH_BLOCK(VW_ZIP, VW_BLOCK_LANES / 2, VW_BLOCK_LANES));
}

// Transposes a square of samples in place.
VW_INLINE void vw_transpose(vw_lane rows[VW_LANES]) {
    VW_UNROLL
    for (int step = VW_BLOCK_LANES / 2; step > 0; step /= 2) {
        VW_UNROLL
        for (int i = 0; i < VW_LANES; i++) {
            if (i & step)
                continue;
            vw_lane a = rows[i], b = rows[i + step];
            rows[i] = vw_zip_low(a, b);
            rows[i + step] = vw_zip_high(a, b);
        }
    }
#if VW_VECTOR_BYTES == 32
    VW_UNROLL
    for (int i = 0; i < VW_BLOCK_LANES; i++) {
        vw_lane a = rows[i], b = rows[i + VW_BLOCK_LANES];
        rows[i] = __builtin_shufflevector(a, b, VW_EACH_BLOCK(VW_BLOCK, 0, VW_LANES));
        rows[i + VW_BLOCK_LANES] =
            __builtin_shufflevector(a, b, VW_EACH_BLOCK(VW_BLOCK, VW_BLOCK_LANES, VW_LANES));
    }
#endif
}

VW_INLINE vw_lane vw_clamp(vw_lane lane, vw_sample low, vw_sample high) {
    vw_signed_lane value = (vw_signed_lane)lane;
#ifdef __clang__
    vw_signed_lane zero = {0};
    value = __builtin_elementwise_min(__builtin_elementwise_max(value, zero + low), zero + high);
#else
    for (int i = 0; i < VW_LANES; i++) {
        vw_sample above = VW_MAX(value[i], low);
        value[i] = VW_MIN(above, high);
    }
#endif
    return (vw_lane)value;
}

// Loads a lane of signed bytes.
VW_INLINE vw_lane vw_widen(const int8_t *bytes) {
#if defined(__AVX2__) && VW_WIDE_LANES // GCC would convert each half on its own
    return (vw_lane)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
#elif defined(__AVX2__)
    return (vw_lane)_mm256_cvtepi8_epi16(_mm_load_si128((const __m128i *)bytes));
#else
    return __builtin_convertvector(*(const VW_VECTOR(int8_t, VW_LANES) *)bytes, vw_lane);
#endif
}

#if !VW_WIDE_LANES
// Multiplies signed samples, and adds each two neighbouring products.
VW_INLINE vw_bits vw_multiply_pairs(vw_lane a, vw_lane b) {
#if defined(__AVX2__)
    return (vw_bits)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
    return (vw_bits)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(__wasm_simd128__)
    return (vw_bits)__builtin_wasm_dot_s_i32x4_i16x8((vw_signed_lane)a, (vw_signed_lane)b);
#else
    vw_bits sums;
    for (int i = 0; i < VW_LANES; i += 2)
        sums[i / 2] =
            (uint32_t)((int16_t)a[i] * (int16_t)b[i] + (int16_t)a[i + 1] * (int16_t)b[i + 1]);
    return sums;
#endif
}

// Bits 8 to 23 of each sum, in the order that undoes vw_zip_low and vw_zip_high.
VW_INLINE vw_lane vw_middle_halves(vw_bits low, vw_bits high) {
#if defined(__AVX2__)
    typedef VW_VECTOR(uint8_t, VW_VECTOR_BYTES) bytes;
#define VW_MIDDLES(at) \
    (at) + 1, (at) + 2, (at) + 5, (at) + 6, (at) + 9, (at) + 10, (at) + 13, (at) + 14
    return (vw_lane)__builtin_shufflevector((bytes)low, (bytes)high, VW_MIDDLES(0), VW_MIDDLES(32),
                                            VW_MIDDLES(16), VW_MIDDLES(48));
#elif defined(__SSE2__)
    return (vw_lane)_mm_packs_epi32((__m128i)((vw_signed_bits)(low << 8) >> 16),
                                    (__m128i)((vw_signed_bits)(high << 8) >> 16));
#elif defined(__wasm_simd128__)
    return (vw_lane)__builtin_wasm_narrow_s_i16x8_i32x4((vw_signed_bits)(low << 8) >> 16,
                                                        (vw_signed_bits)(high << 8) >> 16);
#else
    return __builtin_shufflevector((vw_lane)((vw_signed_bits)low >> 8),
                                   (vw_lane)((vw_signed_bits)high >> 8), 0, 2, 4, 6, 8, 10, 12, 14);
#endif
}
#endif
