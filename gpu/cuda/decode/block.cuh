// A brick's samples in shared memory, and the inverse wavelet on them.
//
// A slice is 4x4 tiles of 8 rows. At each level the lows lie before the details along x and y. A
// row of narrow samples is 16 bytes. Wide samples take two such blocks: even and odd columns.
#pragma once

#include "gpu/cuda/decode/job.cuh"
#include "protocol/codec/lifting.h"

enum {
    VW_ROW_BYTES = 16,
    VW_TILE_BYTES = 8 * VW_ROW_BYTES,
    VW_SLICE_BYTES = 16 * VW_TILE_BYTES,
    VW_PART_BYTES = VW_BRICK_Z * VW_SLICE_BYTES,
    VW_BLOCK_BYTES_SHARED = VW_PART_BYTES * VW_SAMPLE_BYTES / 2,
};

// Rows change places within their tile, so that no pass meets a bank conflict.
VW_DEVICE_INLINE uint32_t row_offset(uint32_t tile_x, uint32_t y, uint32_t z) {
    return z * VW_SLICE_BYTES + (y / 8 * 4 + tile_x) * VW_TILE_BYTES +
           (y ^ tile_x ^ z) % 8 * VW_ROW_BYTES;
}

// Two neighbours in a row, and the eight samples of a row as four such lanes.
#if VW_WIDE_LANES
VW_DEVICE_INLINE vw_lane load_lane(const uint8_t *at) {
    return {*(const uint32_t *)at, *(const uint32_t *)(at + VW_PART_BYTES)};
}

VW_DEVICE_INLINE void store_lane(uint8_t *at, vw_lane lane) {
    *(uint32_t *)at = lane.a;
    *(uint32_t *)(at + VW_PART_BYTES) = lane.b;
}

VW_DEVICE_INLINE void load_row(const uint8_t *at, vw_lane row[4]) {
    uint4 even = *(const uint4 *)at, odd = *(const uint4 *)(at + VW_PART_BYTES);
    row[0] = {even.x, odd.x}, row[1] = {even.y, odd.y}, row[2] = {even.z, odd.z},
    row[3] = {even.w, odd.w};
}

VW_DEVICE_INLINE void store_row(uint8_t *at, const vw_lane row[4]) {
    *(uint4 *)at = {row[0].a, row[1].a, row[2].a, row[3].a};
    *(uint4 *)(at + VW_PART_BYTES) = {row[0].b, row[1].b, row[2].b, row[3].b};
}
#else
VW_DEVICE_INLINE vw_lane unpacked(uint32_t both) {
    return {both, both >> 16};
}

VW_DEVICE_INLINE uint32_t packed(vw_lane lane) {
    return __byte_perm(lane.a, lane.b, 0x5410);
}

VW_DEVICE_INLINE vw_lane load_lane(const uint8_t *at) {
    return unpacked(*(const uint32_t *)at);
}

VW_DEVICE_INLINE void store_lane(uint8_t *at, vw_lane lane) {
    *(uint32_t *)at = packed(lane);
}

VW_DEVICE_INLINE void load_row(const uint8_t *at, vw_lane row[4]) {
    uint4 all = *(const uint4 *)at;
    row[0] = unpacked(all.x), row[1] = unpacked(all.y), row[2] = unpacked(all.z),
    row[3] = unpacked(all.w);
}

VW_DEVICE_INLINE void store_row(uint8_t *at, const vw_lane row[4]) {
    *(uint4 *)at = {packed(row[0]), packed(row[1]), packed(row[2]), packed(row[3])};
}
#endif

// A warp for each tile, and a thread for two columns through all slices.
template <bool WHOLE>
VW_DEVICE_INLINE void unlift_z(uint8_t *block, const vw_bank *bank, int depth, int level) {
    uint32_t tiles = WHOLE ? 16 : 16 >> 2 * level;
#pragma unroll 1
    for (uint32_t tile = threadIdx.x / VW_WARP; tile < tiles; tile += VW_WORDS / VW_WARP) {
        uint32_t x = tile % 2 + tile / 4 % 2 * 2, y = tile / 2 % 2 + tile / 8 * 2;
        uint32_t first = (4 * y + x) * VW_TILE_BYTES + threadIdx.x % VW_WARP * 4;
        vw_lane column[VW_BRICK_Z];
        VW_UNROLL
        for (uint32_t z = 0; z < VW_BRICK_Z; z++)
            column[z] = load_lane(block + (first ^ z % 8 * VW_ROW_BYTES) + z * VW_SLICE_BYTES);
        vw_unlift_column(column, bank, vw_tile_band(x, y), WHOLE ? VW_BRICK_Z : depth,
                         WHOLE ? 0 : level);
        VW_UNROLL
        for (uint32_t z = 0; z < VW_BRICK_Z; z++)
            store_lane(block + (first ^ z % 8 * VW_ROW_BYTES) + z * VW_SLICE_BYTES, column[z]);
    }
}

// A thread for each row, which uses only the first line of its lanes.
template <int LEVEL>
VW_DEVICE_INLINE void unlift_x(uint8_t *block, const vw_bank *bank, int length, uint32_t slices) {
    enum { ROOM = VW_BRICK_X >> LEVEL };
    uint32_t y = threadIdx.x % ROOM;
    vw_lifter lifter =
        vw_lifter_of(&bank->xy[LEVEL][y < ROOM / 2 ? VW_LOW_ROWS : VW_HIGH_ROWS], true);
#pragma unroll 1
    for (uint32_t z = threadIdx.x / ROOM; z < slices; z += VW_WORDS / ROOM) {
        vw_lane both[ROOM / 2], line[ROOM], out[ROOM];
        VW_UNROLL
        for (int tile = 0; tile < ROOM / 8; tile++)
            load_row(block + row_offset(tile, y, z), both + 4 * tile);
        VW_UNROLL
        for (int x = 0; x < ROOM; x++)
            line[x] = {x % 2 ? both[x / 2].b : both[x / 2].a, 0};
        vw_unlift(line, line + ROOM / 2, 1, out, 1, ROOM, length, &lifter);
        VW_UNROLL
        for (int x = 0; x < ROOM / 2; x++)
            both[x] = {out[2 * x].a, out[2 * x + 1].a};
        VW_UNROLL
        for (int tile = 0; tile < ROOM / 8; tile++)
            store_row(block + row_offset(tile, y, z), both + 4 * tile);
    }
}

// A thread for two columns of a slice.
template <int LEVEL>
VW_DEVICE_INLINE void unlift_y(uint8_t *block, const vw_bank *bank, int length, uint32_t slices) {
    enum { ROOM = VW_BRICK_Y >> LEVEL };
    uint32_t pair = threadIdx.x % (ROOM / 2), order = threadIdx.x / (ROOM / 2);
    uint32_t z = (order & ~7U) | __brev(order) >> 29; // a warp's slices then use different banks
    if (z >= slices)
        return;
    uint32_t first = row_offset(pair / 4, 0, z) + pair % 4 * 4;
    vw_lifter lifter = vw_lifter_of(&bank->xy[LEVEL][VW_COLUMNS], true);
    vw_lane line[ROOM], out[ROOM];
    VW_UNROLL
    for (uint32_t y = 0; y < ROOM; y++)
        line[y] = load_lane(block + (first ^ y % 8 * VW_ROW_BYTES) + y / 8 * 4 * VW_TILE_BYTES);
    vw_unlift(line, line + ROOM / 2, 1, out, 1, ROOM, length, &lifter);
    VW_UNROLL
    for (uint32_t y = 0; y < ROOM; y++)
        store_lane(block + (first ^ y % 8 * VW_ROW_BYTES) + y / 8 * 4 * VW_TILE_BYTES, out[y]);
}

template <int LEVEL, bool WHOLE>
VW_DEVICE_INLINE void unlift_level(uint8_t *block, const vw_brick &brick, const vw_bank *bank,
                                   int level) {
    if (level > LEVEL)
        return;
    uint32_t slices = vw_at_level(brick.size[2], level);
    unlift_x<LEVEL>(block, bank, vw_at_level(WHOLE ? VW_BRICK_X : brick.size[0], LEVEL), slices);
    __syncthreads();
    unlift_y<LEVEL>(block, bank, vw_at_level(WHOLE ? VW_BRICK_Y : brick.size[1], LEVEL), slices);
    __syncthreads();
}

template <bool WHOLE>
VW_DEVICE_INLINE void unlift_slices(uint8_t *block, const vw_brick &brick, const vw_bank *bank,
                                    int level) {
    unlift_level<2, WHOLE>(block, brick, bank, level);
    unlift_level<1, WHOLE>(block, brick, bank, level);
    unlift_level<0, WHOLE>(block, brick, bank, level);
}

// All threads call. Whole bricks get a copy of the code in which the lengths are constant.
VW_DEVICE_INLINE void unlift_block(uint8_t *block, const vw_brick &brick, const vw_bank *bank,
                                   int level) {
    if (level == 0 && brick.size[2] == VW_BRICK_Z)
        unlift_z<true>(block, bank, VW_BRICK_Z, 0);
    else
        unlift_z<false>(block, bank, brick.size[2], level);
    __syncthreads();
    if (brick.size[0] == VW_BRICK_X && brick.size[1] == VW_BRICK_Y)
        unlift_slices<true>(block, brick, bank, level);
    else
        unlift_slices<false>(block, brick, bank, level);
}
