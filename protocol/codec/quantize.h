// From a brick's stored values to the wavelet's integers: the encoder's side of values.h.
#pragma once

#include "protocol/codec/routines.h"

// Stored values in memory. Strides are in voxels.
typedef struct vw_source {
    const void *voxels;
    vw_type type;
    size_t row_stride, slice_stride;
    uint32_t size[3];
} vw_source;

typedef struct vw_quantized {
    vw_integers integers;
    uint32_t values[VW_BRICK_Z][VW_SLICE_VOXELS]; // their bits; the nearest voxel past an edge
    uint8_t spans[VW_SPAN_BYTES];
    uint32_t changes; // voxels that differ from the one before
    vw_brick brick;   // constant, narrow or wide, without its planes and segments
} vw_quantized;

void vw_quantize(const vw_source *source, vw_quantized *quantized);

// Writes the tail segment of a brick that has one, and returns its size.
uint32_t vw_write_tail(const vw_quantized *quantized, uint8_t *out);
