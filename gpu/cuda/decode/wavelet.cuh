// The kernel that takes a parsed brick to its voxels, for the width that the includer has chosen.
#pragma once

#include "gpu/cuda/decode/block.cuh"
#include "gpu/cuda/decode/voxels.cuh"
#include "gpu/cuda/decode/words.cuh"

// Writes one row of a tile from the bytes of its two groups, `group` and the next.
VW_DEVICE_INLINE void place_row(uint8_t *at, const vw_bits *bytes, int group, bool is_long) {
#if VW_WIDE_LANES
    uint32_t v[8];
    VW_UNROLL
    for (int x = 0; x < 8; x++) {
        uint32_t own = group + x / 4,
                 low = permute(bytes[x % 4], bytes[8 + x % 4], own | (4 + own) << 4);
        v[x] = permute(low, bytes[16 + x % 4], 0x10 | (4 + own) << 8 | (12 + own) << 12);
    }
    vw_lane row[4] = {{v[0], v[1]}, {v[2], v[3]}, {v[4], v[5]}, {v[6], v[7]}};
    store_row(at, row);
#else
    if (!is_long) {
        uint32_t widen = 0xc480 + 0x1111 * group;
        *(uint4 *)at = {permute(bytes[0], bytes[1], widen), permute(bytes[2], bytes[3], widen),
                        permute(bytes[0], bytes[1], widen + 0x1111),
                        permute(bytes[2], bytes[3], widen + 0x1111)};
        return;
    }
    uint32_t v[4]; // each has a sample of both groups
    VW_UNROLL
    for (int x = 0; x < 4; x++)
        v[x] = permute(bytes[x], bytes[8 + x], 0x5140 + 0x1111 * group);
    *(uint4 *)at = {permute(v[0], v[1], 0x5410), permute(v[2], v[3], 0x5410),
                    permute(v[0], v[1], 0x7632), permute(v[2], v[3], 0x7632)};
#endif
}

// All threads call.
VW_DEVICE_INLINE void place_coefficients(const vw_decode_job &job, const vw_brick &brick,
                                         const vw_bank *bank, uint8_t *shared) {
    vw_parsed *parsed = vw_parsed_of(job, blockIdx.x);
    int plane_count = parsed->plane_count, words = 8 * vw_families_at_level(job.output.level);
    vw_prefetch(vw_planes_of(parsed), plane_count * sizeof(vw_parsed_plane), threadIdx.x, VW_WORDS);
    vw_prefetch(parsed->symbols, parsed->symbol_bytes, threadIdx.x, VW_WORDS);
    if (words == VW_WORDS && threadIdx.x / 16 < plane_count) {
        vw_bytes segment = vw_segment_bytes(&job.batch, &brick, plane_count - 1 - threadIdx.x / 16);
        vw_prefetch(segment.data, segment.size, threadIdx.x % 16, 16);
    }
    vw_tile tile = vw_family_tile(threadIdx.x / 8);
    vw_word own = {0, 0, brick.planes - 1 - vw_shift(bank, tile, threadIdx.x / 4 % 2),
                   row_offset(tile.x, 8 * tile.y, 8 * tile.z + threadIdx.x % 8)};
    bool warp_is_wanted = threadIdx.x / VW_WARP * VW_WARP < words;
    if (warp_is_wanted)
        gather_planes(parsed, plane_count, threadIdx.x < words, own, shared);
    __syncthreads();
    if (warp_is_wanted) {
        vw_bits rows[2][8 * VW_OCTETS];
        read_signs(job, parsed, plane_count, own, shared);
        load_bits(own, plane_count, shared, rows);
        VW_UNROLL
        for (int half = 0; half < 2; half++) {
            bool is_long = to_bytes(rows[half], (uint32_t)(own.signs >> 32 * half));
            VW_UNROLL
            for (uint32_t y = 0; y < 4; y++)
                place_row(shared + (own.first ^ (4 * half + y) * VW_ROW_BYTES),
                          rows[half] + y % 2 * 4, y / 2 * 2, is_long);
        }
    }
    __syncthreads();
}

// The usual brick: whole rows of 16-bit voxels, clamped and stored two at a time.
VW_DEVICE_INLINE bool store_plainly(const vw_brick &brick, const vw_destination &to,
                                    const uint8_t *block) {
    if (VW_WIDE_LANES || brick.flags != VW_NARROW || to.voxel_bytes != 2 ||
        to.size[0] != VW_BRICK_X || to.size[1] != VW_BRICK_Y ||
        ((uintptr_t)to.first | to.row_bytes | to.slice_bytes) % 16)
        return false;
    int32_t centre = vw_centre(&brick);
    uint32_t low = __byte_perm(brick.low - centre, 0, 0x1010),
             high = __byte_perm(brick.high - centre, 0, 0x1010);
    uint32_t base = __byte_perm(brick.min + centre, 0, 0x1010);
    auto finish = [=](uint32_t both) { return __vadd2(__vmins2(__vmaxs2(both, low), high), base); };
    uint32_t tile_x = threadIdx.x % 4, y = threadIdx.x / 4 % VW_BRICK_Y,
             z = threadIdx.x / (4 * VW_BRICK_Y);
    uint8_t *out = vw_voxel_at(to, 8 * tile_x, y, z);
    uint32_t first = row_offset(tile_x, y, z);
    VW_UNROLL
    for (uint32_t more = 0; more < VW_BRICK_Z; more += 2, out += 2 * to.slice_bytes) {
        uint4 row =
            *(const uint4 *)(block + (first ^ more % 8 * VW_ROW_BYTES) + more * VW_SLICE_BYTES);
        if (z + more < to.size[2])
            *(uint4 *)out = {finish(row.x), finish(row.y), finish(row.z), finish(row.w)};
    }
    return true;
}

// A brick that has its tail gets the wavelet's integers here, and serial.cu finishes them.
VW_DEVICE_INLINE void store_samples(const vw_decode_job &job, const vw_brick &brick,
                                    const vw_destination &to, const uint8_t *block) {
    const uint8_t *spans = vw_spans(&job.batch, &brick);
    int32_t centre = vw_centre(&brick), level = job.output.level;
    vw_store_brick(to, [&](uint32_t x, uint32_t y, uint32_t z, uint32_t v[8]) {
        vw_lane row[4];
        load_row(block + row_offset(x / 8, y, z), row);
        VW_UNROLL
        for (int i = 0; i < 8; i++) {
            int32_t sample = (vw_sample)(i % 2 ? row[i / 2].b : row[i / 2].a);
            v[i] = VW_CLAMP(sample, brick.low - centre, brick.high - centre) + centre;
        }
        if (vw_uses_tail(&brick, level))
            return;
        VW_UNROLL
        for (int i = 0; i < 8; i++)
            v[i] = vw_value(&brick, v[i]);
        VW_UNROLL
        for (int i = 0; spans && i < 8; i++)
            v[i] = vw_is_padding(spans, (x + i) << level, y << level) ? brick.min : v[i];
    });
}

static __global__ void __launch_bounds__(VW_WORDS, VW_WIDE_LANES ? 2 : 4)
    synthesize(const __grid_constant__ vw_decode_job job) {
    extern __shared__ __align__(16) uint8_t shared[];
    const vw_brick &brick = job.batch.bricks[job.targets[blockIdx.x].entry];
    if (!VW_WIDE_LANES && !vw_has_data(&brick)) {
        uint32_t flat = vw_flat_value(&brick);
        vw_store_brick(vw_destination_of(job, blockIdx.x, brick),
                       [=](uint32_t, uint32_t, uint32_t, uint32_t v[8]) {
                           for (int i = 0; i < 8; i++)
                               v[i] = flat;
                       });
    }
    if (!vw_has_data(&brick) || vw_kind(&brick) != (VW_WIDE_LANES ? VW_WIDE : VW_NARROW))
        return;
    const vw_bank *bank = &job.batch.banks[brick.bank];
    place_coefficients(job, brick, bank, shared);
    unlift_block(shared, brick, bank, job.output.level);
    const vw_brick copy = brick; // which the output cannot alias
    vw_destination to = vw_destination_of(job, blockIdx.x, copy);
    if (!store_plainly(copy, to, shared))
        store_samples(job, copy, to, shared);
}

static vw_status prepare_synthesis(void) {
    return vw_cuda_status(cudaFuncSetAttribute(
        synthesize, cudaFuncAttributeMaxDynamicSharedMemorySize, VW_BLOCK_BYTES_SHARED));
}

static void launch_synthesis(const vw_decode_job &job, cudaStream_t stream) {
    synthesize<<<job.count, VW_WORDS, VW_BLOCK_BYTES_SHARED, stream>>>(job);
}
