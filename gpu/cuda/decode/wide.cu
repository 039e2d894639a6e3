// The wavelet kernel in 32-bit arithmetic.
#define VW_WIDE_LANES 1
#include "gpu/cuda/decode/wavelet.cuh"

vw_status vw_prepare_wide(void) {
    return prepare_synthesis();
}

void vw_launch_wide(const vw_decode_job &job, cudaStream_t stream) {
    launch_synthesis(job, stream);
}
