// Writes a brick's voxels: a thread for each run of eight along x.
#pragma once

#include "gpu/cuda/decode/job.cuh"
#include "protocol/codec/values.h"

struct vw_destination {
    uint8_t *first;
    size_t row_bytes, slice_bytes;
    uint32_t voxel_bytes;
    uint32_t size[3];
};

VW_DEVICE_INLINE vw_destination vw_destination_of(const vw_decode_job &job, uint32_t target,
                                                  const vw_brick &brick) {
    const vw_output &out = job.output;
    uint32_t bytes = vw_type_bytes(job.batch.type);
    return {(uint8_t *)out.voxels + job.targets[target].offset * bytes,
            out.row_stride * bytes,
            out.slice_stride * bytes,
            bytes,
            {vw_at_level(brick.size[0], out.level), vw_at_level(brick.size[1], out.level),
             vw_at_level(brick.size[2], out.level)}};
}

VW_DEVICE_INLINE uint8_t *vw_voxel_at(const vw_destination &to, uint32_t x, uint32_t y,
                                      uint32_t z) {
    return to.first + z * to.slice_bytes + y * to.row_bytes + x * to.voxel_bytes;
}

VW_DEVICE_INLINE void vw_store_eight(uint8_t *at, uint32_t bytes, uint32_t count,
                                     const uint32_t v[8]) {
    if (count < 8 || (uintptr_t)at % (bytes == 1 ? 8 : 16)) {
        VW_UNROLL
        for (uint32_t x = 0; x < 8; x++)
            if (x < count)
                vw_set_voxel(at, bytes, x, v[x]);
    } else if (bytes == 4) {
        ((uint4 *)at)[0] = {v[0], v[1], v[2], v[3]};
        ((uint4 *)at)[1] = {v[4], v[5], v[6], v[7]};
    } else {
        uint4 shorts = {__byte_perm(v[0], v[1], 0x5410), __byte_perm(v[2], v[3], 0x5410),
                        __byte_perm(v[4], v[5], 0x5410), __byte_perm(v[6], v[7], 0x5410)};
        if (bytes == 2)
            *(uint4 *)at = shorts;
        else
            *(uint2 *)at = {__byte_perm(shorts.x, shorts.y, 0x6420),
                            __byte_perm(shorts.z, shorts.w, 0x6420)};
    }
}

// A block of VW_WORDS threads calls. `values(x, y, z, v)` gives the bits of eight voxels.
template <typename Values>
VW_DEVICE_INLINE void vw_store_brick(const vw_destination &to, Values values) {
    uint32_t x = threadIdx.x % 4 * 8, y = threadIdx.x / 4 % VW_BRICK_Y;
    if (x >= to.size[0] || y >= to.size[1])
        return;
#pragma unroll 1
    for (uint32_t z = threadIdx.x / (4 * VW_BRICK_Y); z < to.size[2]; z += 2) {
        uint32_t v[8];
        values(x, y, z, v);
        vw_store_eight(vw_voxel_at(to, x, y, z), to.voxel_bytes, to.size[0] - x, v);
    }
}
