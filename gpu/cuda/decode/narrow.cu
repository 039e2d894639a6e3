// The wavelet kernel in 16-bit arithmetic.
#define VW_WIDE_LANES 0
#include "gpu/cuda/decode/wavelet.cuh"

vw_status vw_prepare_narrow(void) {
    return prepare_synthesis();
}

void vw_launch_narrow(const vw_decode_job &job, cudaStream_t stream) {
    launch_synthesis(job, stream);
}
