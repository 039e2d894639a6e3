// Turns what a view says about values into the tables and bounds that the ray caster reads.
#pragma once

#include "server/render/view.h"

// The real values of texels 1 and VW_TOP_TEXEL.
typedef struct vw_domain {
    double low, high;
} vw_domain;

static inline double vw_texels_per_unit(vw_domain domain) {
    return (VW_TOP_TEXEL - 1) / (domain.high - domain.low);
}

static inline double vw_texel_of(vw_domain domain, double real) {
    return 1 + (real - domain.low) * vw_texels_per_unit(domain);
}

static inline vw_ramp vw_ramp_of(vw_domain domain, vw_rescale rescale) {
    return (vw_ramp){rescale.slope * vw_texels_per_unit(domain),
                     vw_texel_of(domain, rescale.intercept)};
}

// One volume as one picture shows it.
typedef struct vw_transfer {
    const vw_view *view;
    const vw_source *source;
    bool overlay, picking;
    double step_mm;
} vw_transfer;

vw_reduction vw_reduction_for(const vw_transfer *transfer);

// All of the volume's values, unless 16 bits over them would be too coarse for this view.
vw_domain vw_domain_for(const vw_transfer *transfer);

// The change in texels from one voxel to the next that is no more than noise.
double vw_noise_for(const vw_transfer *transfer);

size_t vw_table_bytes(const vw_transfer *transfer);

// Writes the tables to `host`, for a copy of it at `device`, and sets all of a channel that depends
// on values. Returns whether a transparent band of values lies between two that show.
bool vw_build_tables(const vw_transfer *transfer, void *host, const void *device,
                     vw_channel *channel);
