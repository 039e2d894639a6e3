// From pixels to the quantized coefficients of an 8x8 block, in one thread's registers.
#pragma once

#include "gpu/cuda/jpeg.h"

#define VW_JPEG_INLINE static __device__ __forceinline__

// A component's weights for red, green and blue, as 16-bit pairs. With the sum started at
// VW_SUM_START, its bits are a float: the component times 2^14, plus VW_SUM_OFFSET.
struct vw_weights {
    uint32_t red_green, blue;
};
static constexpr uint32_t VW_SUM_START = 0x4b400000;
static constexpr float VW_SUM_OFFSET = 12582912, VW_SUM_UNIT = 1 << 14;

VW_JPEG_INLINE vw_weights vw_weights_of(int component, int pixels) {
    auto weights = [=](float red, float blue, float total) -> vw_weights {
        int r = rintf(red * VW_SUM_UNIT / pixels), b = rintf(blue * VW_SUM_UNIT / pixels);
        int g = (int)(total * VW_SUM_UNIT / pixels) - r - b;
        return {(r & 0xffffU) | (uint32_t)g << 16, b & 0xffffU};
    };
    return component == 0   ? weights(0.299F, 0.114F, 1)
           : component == 1 ? weights(-0.168736F, 0.5F, 0)
                            : weights(0.5F, -0.081312F, 0);
}

VW_JPEG_INLINE uint32_t vw_weigh(uint32_t pixel, vw_weights weights, uint32_t sum) {
    asm("dp2a.lo.s32.u32 %0, %1, %3, %0; dp2a.hi.s32.u32 %0, %2, %3, %0;"
        : "+r"(sum)
        : "r"(weights.red_green), "r"(weights.blue), "r"(pixel));
    return sum;
}

// Eight pixels of a row, each in the low three bytes. Past the edges the nearest stands in.
template <bool ALIGNED>
VW_JPEG_INLINE void vw_load_pixels(const vw_image &image, int x, int y, uint32_t pixels[8]) {
    const uint8_t *row = image.pixels + (size_t)min(y, image.height - 1) * image.width * 3;
    if constexpr (ALIGNED) {
        const uint2 *at = (const uint2 *)(row + 3 * x);
        uint2 a = __ldg(at), b = __ldg(at + 1), c = __ldg(at + 2);
        const uint32_t words[7] = {a.x, a.y, b.x, b.y, c.x, c.y, 0};
        VW_UNROLL
        for (int i = 0; i < 8; i++)
            pixels[i] = __funnelshift_r(words[3 * i / 4], words[3 * i / 4 + 1], 3 * i % 4 * 8);
    } else {
        VW_UNROLL
        for (int i = 0; i < 8; i++) {
            const uint8_t *at = row + 3 * min(x + i, image.width - 1);
            pixels[i] = at[0] | at[1] << 8 | at[2] << 16;
        }
    }
}

// Loads one component. With `chroma`, also puts the means of each 2x2 pixels' two chroma there:
// rows are 8 apart, and the second component lies `apart` after the first.
template <bool ALIGNED>
VW_JPEG_INLINE void vw_load_block(const vw_image &image, int x, int y, int component,
                                  float samples[64], float *chroma, int apart) {
    vw_weights own = vw_weights_of(component, 1);
    float offset = VW_SUM_OFFSET + (component ? 0 : 128 * VW_SUM_UNIT);
    VW_UNROLL
    for (int row = 0; row < 8; row += 2) {
        uint32_t pixels[16];
        vw_load_pixels<ALIGNED>(image, x, y + row, pixels);
        vw_load_pixels<ALIGNED>(image, x, y + row + 1, pixels + 8);
        VW_UNROLL
        for (int i = 0; i < 16; i++)
            samples[8 * row + i] = __uint_as_float(vw_weigh(pixels[i], own, VW_SUM_START)) - offset;
        VW_UNROLL
        for (int other = 0; chroma && other < 2; other++) {
            float means[4];
            VW_UNROLL
            for (int i = 0; i < 4; i++) {
                uint32_t sum = VW_SUM_START;
                VW_UNROLL
                for (int k = 0; k < 4; k++)
                    sum = vw_weigh(pixels[2 * i + k % 2 + k / 2 * 8], vw_weights_of(1 + other, 4),
                                   sum);
                means[i] = __uint_as_float(sum) - VW_SUM_OFFSET;
            }
            *(float4 *)(chroma + other * apart + 4 * row) = {means[0], means[1], means[2],
                                                             means[3]};
        }
    }
}

// The DCT of Arai, Agui and Nakajima. It leaves output k too large by vw_dct_gain(k).
template <int STEP> VW_JPEG_INLINE void vw_dct(float *line) {
    const float c4 = 0.70710678F, c2 = 0.92387953F, c6 = 0.38268343F;
    float sums[4], gaps[4];
    VW_UNROLL
    for (int i = 0; i < 4; i++) {
        sums[i] = line[i * STEP] + line[(7 - i) * STEP];
        gaps[i] = line[i * STEP] - line[(7 - i) * STEP];
    }
    float outer = sums[0] - sums[3], mixed = sums[1] - sums[2] + outer;
    line[0] = (sums[0] + sums[3]) + (sums[1] + sums[2]);
    line[4 * STEP] = (sums[0] + sums[3]) - (sums[1] + sums[2]);
    line[2 * STEP] = outer + c4 * mixed;
    line[6 * STEP] = outer - c4 * mixed;
    float inner = gaps[3] + gaps[2], middle = gaps[2] + gaps[1], last = gaps[1] + gaps[0];
    float high = c2 * inner - c6 * last, low = c6 * inner + c2 * last;
    float plus = gaps[0] + c4 * middle, minus = gaps[0] - c4 * middle;
    line[1 * STEP] = plus + low;
    line[7 * STEP] = plus - low;
    line[5 * STEP] = minus + high;
    line[3 * STEP] = minus - high;
}

VW_JPEG_INLINE float vw_dct_gain(int k) {
    return k ? 4 * __cosf(k * 0.19634954F) : 2.82842712F;
}

// The place in the zigzag of the coefficient in a row and a column.
__host__ __device__ constexpr int vw_zigzag(int row, int column) {
    bool is_late = row + column > 7; // the second half mirrors the first
    int y = is_late ? 7 - row : row, x = is_late ? 7 - column : column, diagonal = x + y;
    int place = diagonal * (diagonal + 1) / 2 + (diagonal % 2 ? y : x);
    return is_late ? 63 - place : place;
}

// Writes the coefficients in zigzag order, `step` apart, and returns a mask of those that are not
// 0.
VW_JPEG_INLINE uint64_t vw_quantize_block(float samples[64], const float scales[64], int16_t *out,
                                          int step) {
    VW_UNROLL
    for (int i = 0; i < 8; i++)
        vw_dct<1>(samples + 8 * i);
    uint32_t masks[2] = {0, 0};
    VW_UNROLL
    for (int x = 0; x < 8; x++) {
        vw_dct<8>(samples + x);
        VW_UNROLL
        for (int y = 0; y < 8; y++) {
            int place = vw_zigzag(y, x);
            float rounded = samples[8 * y + x] * scales[8 * x + y] + VW_SUM_OFFSET;
            out[place * step] = (int16_t)__float_as_uint(rounded);
            if (rounded != VW_SUM_OFFSET)
                masks[place / 32] |= 1U << place % 32;
        }
    }
    return masks[0] | (uint64_t)masks[1] << 32;
}
