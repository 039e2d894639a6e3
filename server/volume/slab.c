#include "server/volume/slab.h"

#include "gpu/cpu/parallel.h"
#include "protocol/codec/encode.h"

#include <stdlib.h>
#include <string.h>

enum { BRICKS_PER_SAMPLE = 48, FIRST_SAMPLES = 5, MAX_SAMPLES = 16, TRIES_PER_SAMPLE = 4 };

typedef struct slab_job {
    const vw_source *slab;
    const vw_bank *bank;
    vw_use_of_runs runs;
    vw_coded_brick *bricks;
} slab_job;

static vw_source brick_of(const vw_source *slab, size_t index) {
    size_t across = VW_CEIL_DIV(slab->size[0], VW_BRICK_X);
    size_t x = index % across * VW_BRICK_X, y = index / across * VW_BRICK_Y;
    vw_source brick = *slab;
    brick.voxels =
        (const char *)slab->voxels + (y * slab->row_stride + x) * vw_type_bytes(slab->type);
    brick.size[0] = VW_MIN(VW_BRICK_X, slab->size[0] - x);
    brick.size[1] = VW_MIN(VW_BRICK_Y, slab->size[1] - y);
    return brick;
}

// Samples step through the bricks by the golden ratio, which spreads them evenly over all slabs.
static vw_status fit(const vw_source *slab, uint32_t bricks, vw_fitter *fitter) {
    fitter->unsampled += bricks;
    uint32_t wanted =
        fitter->samples ? fitter->unsampled / BRICKS_PER_SAMPLE : VW_MIN(FIRST_SAMPLES, bricks);
    wanted = VW_MIN(wanted, MAX_SAMPLES);
    if (wanted == 0)
        return vw_ok();
    fitter->unsampled = 0;
    vw_quantized *samples = aligned_alloc(_Alignof(vw_quantized), wanted * sizeof *samples);
    if (!samples)
        return vw_no_memory();
    uint32_t found = 0;
    for (uint32_t tries = 0; found < wanted && tries < TRIES_PER_SAMPLE * wanted; tries++) {
        fitter->place += 0x9e3779b9;
        vw_source brick = brick_of(slab, (uint64_t)fitter->place * bricks >> 32);
        vw_quantize(&brick, &samples[found]);
        if (vw_has_wavelet(&samples[found].brick)) {
            fitter->flat_samples += vw_is_flat(&samples[found++]);
            fitter->samples++;
        }
    }
    vw_fit(fitter, samples, (int)found);
    free(samples);
    return vw_ok();
}

static vw_status encode_brick(void *context, size_t index) {
    const slab_job *job = context;
    vw_source source = brick_of(job->slab, index);
    vw_encoded encoded;
    uint32_t size = vw_encode_brick(vw_usable_routines(0), &source, job->bank, job->runs, &encoded);
    vw_coded_brick *coded = &job->bricks[index];
    coded->brick = encoded.brick;
    memcpy(coded->sizes, encoded.sizes, vw_segment_count(&coded->brick) * sizeof coded->sizes[0]);
    if (size == 0)
        return vw_ok();
    coded->bytes = malloc(size);
    if (!coded->bytes)
        return vw_no_memory();
    memcpy(coded->bytes, encoded.bytes, size);
    return vw_ok();
}

vw_status vw_encode_slab(const vw_source *slab, bool labels, vw_fitter *fitter,
                         vw_coded_brick *bricks) {
    uint32_t count =
        VW_CEIL_DIV(slab->size[0], VW_BRICK_X) * VW_CEIL_DIV(slab->size[1], VW_BRICK_Y);
    memset(bricks, 0, count * sizeof *bricks);
    if (!labels)
        VW_TRY(fit(slab, count, fitter));
    // Runs decode slowly on a GPU, and the odd flat brick of a scan gains little by them.
    vw_use_of_runs runs = labels                                            ? VW_ALWAYS_RUNS
                          : 4 * fitter->flat_samples >= 3 * fitter->samples ? VW_RUNS_WHERE_SMALLER
                                                                            : VW_NO_RUNS;
    return vw_parallel(count, encode_brick, &(slab_job){slab, &fitter->bank, runs, bricks});
}
