// Codes one restart interval of a JPEG, with a thread for each of its blocks.
#pragma once

#include "gpu/cuda/jpeg/blocks.cuh"

#include <cub/block/block_scan.cuh>

enum {
    VW_MOST_BLOCK_WORDS = 52, // 22 bits for the DC, and 26 for each other coefficient
    VW_CHROMA_BLOCK = 64 + 4, // floats; the spare ones keep blocks out of each other's banks
};

struct vw_interval_space {
    typedef cub::BlockScan<uint32_t, VW_INTERVAL_BLOCKS, cub::BLOCK_SCAN_WARP_SCANS> scan;

    __align__(16) float scales[2][64];
    uint32_t codes[2][256 + 16]; // luma and chroma: AC, then DC
    int16_t coefficients[64][VW_INTERVAL_BLOCKS];
    uint32_t bits[VW_INTERVAL_BLOCKS]; // of each block, and then where it starts
    union {
        __align__(16) float chroma[VW_INTERVAL_BLOCKS / 3][VW_CHROMA_BLOCK];
        uint32_t
            words[VW_INTERVAL_BLOCKS * VW_MOST_BLOCK_WORDS + 1]; // the first bit is the highest
    };
    scan::TempStorage scanning;
};

VW_INLINE bool vw_has_full_chroma(const vw_image &image) {
    return image.quality >= VW_FULL_CHROMA_QUALITY;
}

// A unit is 8x8 pixels in three blocks, or 16x16 in six.
VW_INLINE uint32_t vw_units_along(const vw_image &image, int pixels) {
    return vw_has_full_chroma(image) ? (pixels + 7) / 8 : (pixels + 15) / 16;
}

VW_INLINE uint32_t vw_interval_count(const vw_image &image) {
    uint32_t blocks = vw_units_along(image, image.width) * vw_units_along(image, image.height) *
                      (vw_has_full_chroma(image) ? 3 : 6);
    return VW_CEIL_DIV(blocks, VW_INTERVAL_BLOCKS);
}

// All threads call, and then wait for each other before they code.
VW_JPEG_INLINE void vw_load_tables(const vw_jpeg_headers &headers, int quality,
                                   vw_interval_space &space) {
    for (int i = threadIdx.x; i < 2 * 64; i += VW_INTERVAL_BLOCKS) {
        int kind = i / 64, x = i / 8 % 8, y = i % 8;
        float step = headers.of[quality - 1][headers.steps_at[kind] + vw_zigzag(y, x)];
        space.scales[kind][i % 64] =
            __fdividef(1, step * vw_dct_gain(x) * vw_dct_gain(y) * VW_SUM_UNIT);
    }
    for (int i = threadIdx.x; i < 256 + 16; i += VW_INTERVAL_BLOCKS)
        for (int kind = 0; kind < 2; kind++)
            space.codes[kind][i] = headers.codes[kind][i < 256][i % 256];
}

// Calls put(bits, count) for each code of a block, with its value's bits after it.
template <typename Put>
VW_JPEG_INLINE void vw_each_code(const vw_interval_space &space, const uint32_t *codes, int dc,
                                 uint64_t nonzero, Put put) {
    auto put_value = [&](const uint32_t *row, int value) {
        uint32_t size = 32 - __clz(abs(value)), code = row[size];
        put(code >> 8 << size | (value + (value >> 31) & (1U << size) - 1), (code & 0xff) + size);
    };
    put_value(codes + 256, dc);
    int last = 0;
#pragma unroll 1
    for (int half = 0; half < 64; half += 32) {
        for (uint32_t rest = half ? nonzero >> 32 : nonzero & ~1U; rest; rest &= rest - 1) {
            int place = half + __ffs(rest) - 1, zeros = place - last - 1;
#pragma unroll 1
            for (; zeros >= 16; zeros -= 16)
                put_value(codes + 0xf0, 0);
            put_value(codes + 16 * zeros, space.coefficients[place][threadIdx.x]);
            last = place;
        }
    }
    if (last < 63)
        put_value(codes, 0);
}

// Threads go by component, so that warps do not diverge. `order` is the block's place in the data.
struct vw_block_role {
    int component, order, x, y;
    bool exists, is_first; // of its component in the interval
};

VW_JPEG_INLINE vw_block_role vw_role_in(const vw_image &image, uint32_t interval) {
    int t = threadIdx.x, full = vw_has_full_chroma(image), part = full || t >= 64 ? 0 : t % 4;
    int component = full ? t / 32 : t < 64 ? 0 : t / 16 - 3;
    int unit = full ? t % 32 : t < 64 ? t / 4 : t % 16, side = full ? 8 : 16;
    uint32_t number = interval * (full ? 32 : 16) + unit,
             across = vw_units_along(image, image.width);
    int x = number % across * side, y = number / across * side;
    return {component,
            full ? 3 * unit + component : 6 * unit + (component ? 3 + component : part),
            x + part % 2 * 8,
            y + part / 2 * 8,
            y < image.height,
            unit == 0 && part == 0};
}

VW_JPEG_INLINE uint64_t vw_transform(const vw_image &image, const vw_block_role &role,
                                     vw_interval_space &space) {
    float samples[64];
    int t = threadIdx.x;
    bool full = vw_has_full_chroma(image), has_pixels = full || role.component == 0;
    if (has_pixels) {
        float *chroma = full ? NULL : &space.chroma[t / 4][t % 2 * 4 + t / 2 % 2 * 32];
        if (image.width % 8 == 0 && (uintptr_t)image.pixels % 8 == 0 && role.x < image.width)
            vw_load_block<true>(image, role.x, role.y, role.component, samples, chroma,
                                16 * VW_CHROMA_BLOCK);
        else
            vw_load_block<false>(image, role.x, role.y, role.component, samples, chroma,
                                 16 * VW_CHROMA_BLOCK);
    }
    __syncthreads();
    VW_UNROLL
    for (int i = 0; !has_pixels && i < 64; i += 4) {
        float4 four = *(const float4 *)&space.chroma[t - 64][i];
        samples[i] = four.x, samples[i + 1] = four.y, samples[i + 2] = four.z,
        samples[i + 3] = four.w;
    }
    return vw_quantize_block(samples, space.scales[role.component > 0], &space.coefficients[0][t],
                             VW_INTERVAL_BLOCKS);
}

// All threads call. Leaves the interval in space.words, not yet stuffed, and returns its bytes.
VW_JPEG_INLINE uint32_t vw_code_interval(const vw_image &image, uint32_t interval,
                                         vw_interval_space &space) {
    vw_block_role role = vw_role_in(image, interval);
    uint64_t nonzero = vw_transform(image, role, space);
    if (role.x >= image.width || role.y >= image.height) // it only fills its unit
        nonzero = 0;
    __syncthreads();
    const uint32_t *codes = space.codes[role.component > 0];
    int dc = space.coefficients[0][threadIdx.x] -
             (role.is_first ? 0 : space.coefficients[0][threadIdx.x - 1]);
    uint32_t bits = 0, total = 0;
    if (role.exists)
        vw_each_code(space, codes, dc, nonzero, [&](uint32_t, uint32_t count) { bits += count; });
    space.bits[role.order] = bits;
    __syncthreads();
    vw_interval_space::scan(space.scanning)
        .ExclusiveSum(space.bits[threadIdx.x], space.bits[threadIdx.x], total);
    uint32_t bytes = VW_CEIL_DIV(total, 8);
    for (uint32_t i = threadIdx.x; i <= total / 32;
         i += VW_INTERVAL_BLOCKS) // ones fill the last byte
        space.words[i] =
            i == total / 32 && total % 8 ? (0xffU >> total % 8) << (24 - (total & 24)) : 0;
    __syncthreads();
    uint32_t *next = space.words + space.bits[role.order] / 32, held = space.bits[role.order] % 32;
    uint64_t pending = 0;
    if (role.exists) {
        vw_each_code(space, codes, dc, nonzero, [&](uint32_t value, uint32_t count) {
            pending = pending << count | value;
            held += count;
            if (held >= 32) {
                held -= 32;
                atomicOr(next++, (uint32_t)(pending >> held));
            }
        });
        atomicOr(next, (uint32_t)(pending << (32 - held)));
    }
    __syncthreads();
    return bytes;
}
