// The parts of a brick that can only be read in order: runs, and the tail of each slice.
#include "gpu/cuda/decode/voxels.cuh"
#include "protocol/codec/runs.h"

enum { TAIL_THREADS = 64 };

// One warp for each brick: a lane decodes a slice, then all of them store it.
static __global__ void decode_runs(const __grid_constant__ vw_decode_job job) {
    __shared__ vw_runs_odds odds;
    __shared__ vw_runs_slice slices[2];
    const vw_brick brick = job.batch.bricks[job.targets[blockIdx.x].entry];
    if (vw_kind(&brick) != VW_RUNS || !vw_has_data(&brick))
        return;
    vw_destination to = vw_destination_of(job, blockIdx.x, brick);
    uint32_t x = threadIdx.x, level = job.output.level;
    vw_runs_coder coder = {};
    if (x == 0) {
        vw_bytes segment = vw_segment_bytes(&job.batch, &brick, 0);
        coder = vw_runs_start(segment.data, NULL, segment.size, &odds);
        vw_runs_before_first(&brick, &slices[1]);
    }
    for (uint32_t z = 0; z < brick.size[2]; z++) {
        if (x == 0)
            vw_runs_code_slice(&coder, &brick, 8 * to.voxel_bytes, &slices[z % 2],
                               &slices[1 - z % 2], false);
        __syncwarp();
        for (uint32_t y = 0; z % (1 << level) == 0 && x < to.size[0] && y < to.size[1]; y++)
            vw_set_voxel(vw_voxel_at(to, x, y, z >> level), to.voxel_bytes, 0,
                         slices[z % 2].values[(y * VW_BRICK_X + x) << level]);
        __syncwarp();
    }
    if (x == 0 && !vw_runs_ended_well(&coder))
        *job.damaged = 1;
}

// One thread for each slice of each brick.
static __global__ void apply_tails(const __grid_constant__ vw_decode_job job) {
    uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t target = thread / VW_BRICK_Z, z = thread % VW_BRICK_Z;
    if (target >= job.count)
        return;
    const vw_brick brick = job.batch.bricks[job.targets[target].entry];
    if (!vw_has_wavelet(&brick) || !vw_uses_tail(&brick, job.output.level) || z >= brick.size[2])
        return;
    uint32_t *slice = (uint32_t *)vw_voxel_at(vw_destination_of(job, target, brick), 0, 0, z);
    if (!vw_apply_tail(&brick, vw_segment_bytes(&job.batch, &brick, brick.planes), z, slice,
                       job.output.row_stride))
        *job.damaged = 1;
}

vw_status vw_prepare_serial(void) {
    cudaFuncAttributes attributes;
    VW_CUDA_TRY(cudaFuncGetAttributes(&attributes, decode_runs));
    return vw_cuda_status(cudaFuncGetAttributes(&attributes, apply_tails));
}

void vw_launch_serial(const vw_decode_job &job, cudaStream_t stream) {
    if (job.batch.has_runs)
        decode_runs<<<job.count, VW_WARP, 0, stream>>>(job);
    if (job.batch.has_tails)
        apply_tails<<<VW_CEIL_DIV(job.count * VW_BRICK_Z, TAIL_THREADS), TAIL_THREADS, 0, stream>>>(
            job);
}
