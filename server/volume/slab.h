// Encodes one slab of one layer on all cores: fits its filters, then codes its bricks.
#pragma once

#include "protocol/codec/fit.h"
#include "protocol/status.h"

typedef struct vw_coded_brick {
    vw_brick brick;
    uint32_t sizes[VW_MAX_SEGMENTS];
    uint8_t *bytes; // the segments, one after another
} vw_coded_brick;

// `slab` is as wide and high as the volume, and up to 16 slices deep. It fills one of `bricks` for
// each brick and updates fitter->bank. The caller frees the bricks' bytes, after a failure too.
vw_status vw_encode_slab(const vw_source *slab, bool labels, vw_fitter *fitter,
                         vw_coded_brick *bricks);
