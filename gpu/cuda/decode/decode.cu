// Decodes a list of bricks on a CUDA queue, a bounded number at a time.
#include "gpu/cuda/decode/job.cuh"

// Enough to fill the largest cards. Their scratch memory is 60 MB for a CT, and 120 MB at most.
static const uint32_t BRICKS_AT_ONCE = 5120;

vw_status vw_cuda_prepare_decoder(void) {
    VW_TRY(vw_prepare_parse());
    VW_TRY(vw_prepare_narrow());
    VW_TRY(vw_prepare_wide());
    return vw_prepare_serial();
}

static vw_status launch_all(vw_cuda_queue *queue, vw_decode_job job, uint32_t count) {
    int multiprocessors = ((const vw_cuda_device *)queue->base.device)->multiprocessors;
    for (uint32_t done = 0; done < count; done += job.count, job.targets += job.count) {
        job.count = VW_MIN(count - done, BRICKS_AT_ONCE);
        vw_launch_parse(job, multiprocessors, queue->stream);
        vw_launch_narrow(job, queue->stream);
        if (job.batch.has_wide)
            vw_launch_wide(job, queue->stream);
        vw_launch_serial(job, queue->stream);
    }
    return vw_cuda_status(cudaGetLastError());
}

vw_status vw_cuda_decode(vw_queue *queue, const vw_batch *batch, const vw_target *targets,
                         uint32_t count, const vw_output *output) {
    vw_cuda_queue *own = vw_cuda_enter(queue);
    vw_decode_job job = {};
    job.batch = *batch;
    job.output = *output;
    job.damaged = own->damaged;
    job.parsed_bytes =
        VW_ROUND_UP(sizeof(vw_parsed) + batch->most_planes * sizeof(vw_parsed_plane), 128);
    size_t parsed_bytes = (size_t)VW_MIN(count, BRICKS_AT_ONCE) * job.parsed_bytes;
    size_t target_bytes = count * sizeof *targets;
    VW_TRY(vw_queue_alloc(queue, parsed_bytes + target_bytes, (void **)&job.parsed));
    job.targets = (const vw_target *)(job.parsed + parsed_bytes);
    vw_status status = vw_queue_upload(queue, job.parsed + parsed_bytes, targets, target_bytes);
    if (!VW_FAILED(status))
        status = launch_all(own, job, count);
    vw_queue_free(queue, job.parsed);
    return status;
}
