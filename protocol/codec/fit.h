// Fits a slab's filters to samples of its bricks, by weighted least squares.
//
// What earlier slabs showed fades but still counts, so a few bricks from each slab are enough. The
// result changes only the size of a file, never whether it is exact.
#pragma once

#include "protocol/codec/quantize.h"

enum { VW_FIT_TAPS = 6, VW_FILTERS = 3 * VW_XY_LEVELS + VW_BANDS + VW_COARSE_BANDS };

typedef struct vw_fitter {
    vw_bank bank;
    // For the caller: where it took the last sample and the bricks since, how many samples it has
    // taken, and how many of them were flat.
    uint32_t place, unsampled, samples, flat_samples;
    // For each filter, the products of its inputs with each other and, last, with the odd sample.
    double products[VW_FILTERS][VW_FIT_TAPS][VW_FIT_TAPS + 1];
} vw_fitter;

void vw_start_fitter(vw_fitter *fitter);

// Updates fitter->bank. It transforms the samples' integers in place.
void vw_fit(vw_fitter *fitter, vw_quantized *samples, int count);
