// A stored volume as another format needs it: rescaled, at a lower resolution or on an even grid.
#pragma once

#include "server/volume/decoding.h"

typedef enum vw_meaning {
    VW_STORED_VALUES,
    VW_SCALED_VALUES, // stored values if one slope and intercept serve them all, else real values
    VW_REAL_VALUES,
} vw_meaning;

typedef struct vw_conversion {
    vw_meaning meaning;
    double threshold;
    int level;     // each halves the resolution; any number
    bool resample; // puts unevenly spaced slices on an even grid
} vw_conversion;

typedef struct vw_values {
    const vw_decoding *decoding;
    vw_conversion conversion;
    vw_shape shape; // of the result
    // Of the result. It borrows its arrays, and keeps the source's positions if they stay uneven.
    vw_description description;
    bool rescales;
    int decoded_level;
    double step_mm; // between resampled slices at full resolution, or 0
} vw_values;

// Needs no closing. `decoding` must outlive it.
vw_status vw_values_plan(const vw_decoding *decoding, vw_conversion conversion, vw_values *values);

// Channels are interleaved, then x, y and z. It takes about as much memory again as the box.
vw_status vw_values_read(const vw_values *values, uint32_t time, const vw_box *box, void *voxels);
