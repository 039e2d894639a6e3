// What the decoder's kernels share. In their order:
//
//   parse.cu    a warp for each brick reads the zerotree and the Huffman chunks into scratch memory
//   wavelet.cuh a block for each brick joins the planes, undoes the wavelet and writes the voxels
//   serial.cu   runs and tails, which have to be read in order
#pragma once

#include "gpu/cuda/device.cuh"
#include "protocol/codec/tree.h"

#define VW_DEVICE_INLINE static __device__ __forceinline__

enum {
    VW_WARP = 32,
    VW_HALVES = 2 * VW_FAMILIES, // half a family has one shift, and a mask of 32 groups
    VW_SYMBOL_STEP = 16,         // each stream of symbols starts at a multiple of this
    VW_SYMBOL_ROOM = 2 * (VW_GROUPS + VW_MAX_PLANES * VW_SYMBOL_STEP) + VW_SYMBOL_STEP,
};
static const uint32_t VW_ALL_LANES = 0xffffffff;

struct __align__(8) vw_parsed_half {
    uint32_t new_groups;
    uint32_t symbols_at; // of its first bytes in the low 16 bits, and of its second bytes above
};

struct __align__(16) vw_parsed_plane {
    vw_parsed_half halves[VW_HALVES];
    uint16_t older_at[VW_HALVES];       // from `older`
    uint16_t signs[VW_WORDS / VW_WARP]; // how many each warp of the wavelet's kernel reads
    // The last aligned words at or before the segment's start, and before its older groups' bytes.
    const uint32_t *words, *older;
    uint32_t signs_at, older_start; // from `words`
};

// One for each target, followed by its planes from the top one down.
struct __align__(16) vw_parsed {
    uint32_t plane_count; // 0 for a damaged brick
    uint32_t symbol_bytes;
    uint8_t first_plane[VW_WORDS / VW_WARP]; // in which each warp's families have a byte
    __align__(16) uint8_t symbols[VW_SYMBOL_ROOM];
};

struct vw_decode_job {
    vw_batch batch;
    vw_output output;
    const vw_target *targets;
    uint32_t count;
    uint32_t parsed_bytes; // for each target
    uint8_t *parsed;
    uint32_t *damaged;
};

VW_DEVICE_INLINE vw_parsed *vw_parsed_of(const vw_decode_job &job, uint32_t target) {
    return (vw_parsed *)(job.parsed + (size_t)target * job.parsed_bytes);
}

VW_DEVICE_INLINE vw_parsed_plane *vw_planes_of(vw_parsed *parsed) {
    return (vw_parsed_plane *)(parsed + 1);
}

// The sum over the lanes up to and including this one.
VW_DEVICE_INLINE uint32_t vw_warp_scan(uint32_t value) {
    VW_UNROLL
    for (int step = 1; step < VW_WARP; step *= 2)
        asm volatile("{ .reg .u32 lower; .reg .pred exists;"
                     "shfl.sync.up.b32 lower|exists, %0, %1, 0, 0xffffffff;"
                     "@exists add.u32 %0, %0, lower; }"
                     : "+r"(value)
                     : "r"(step));
    return value;
}

VW_DEVICE_INLINE uint32_t vw_last_lane(uint32_t value) {
    return __shfl_sync(VW_ALL_LANES, value, VW_WARP - 1);
}

VW_DEVICE_INLINE uint32_t vw_warp_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(VW_ALL_LANES, value);
#else
    return vw_last_lane(vw_warp_scan(value));
#endif
}

// Asks for bytes that will be read a few at a time, so that their cache misses overlap.
VW_DEVICE_INLINE void vw_prefetch(const void *bytes, uint32_t size, uint32_t thread,
                                  uint32_t threads) {
#pragma unroll 1
    for (uint32_t at = 32 * thread; at < size; at += 32 * threads)
        asm volatile("prefetch.global.L1 [%0];" : : "l"((const uint8_t *)bytes + at));
}

// Each kernel's file has a function that loads it, and one that launches it.
vw_status vw_prepare_parse(void);
vw_status vw_prepare_narrow(void);
vw_status vw_prepare_wide(void);
vw_status vw_prepare_serial(void);
void vw_launch_parse(const vw_decode_job &job, int multiprocessors, cudaStream_t stream);
void vw_launch_narrow(const vw_decode_job &job, cudaStream_t stream); // also bricks without data
void vw_launch_wide(const vw_decode_job &job, cudaStream_t stream);
void vw_launch_serial(const vw_decode_job &job, cudaStream_t stream);
