// The host's and WebAssembly's inner loops, which are compiled once for each instruction set.
#pragma once

#include "protocol/codec/tree.h"

// A brick's coefficients as sign and magnitude, a bit for each in every plane.
typedef struct vw_planes {
    uint64_t bits[VW_MAX_PLANES][VW_WORDS] __attribute__((aligned(64)));
    uint64_t signs[VW_WORDS];
    uint64_t nonzero[VW_WORDS];
    uint8_t used[VW_FAMILIES]; // a family's planes from here up are 0, and may not be written
} vw_planes;

// The wavelet's integers less their centre, with 0 where the brick has no voxel.
typedef struct vw_integers {
    int32_t at[VW_BRICK_Z][VW_BRICK_Y][VW_BRICK_X] __attribute__((aligned(64)));
} vw_integers;

// Where one brick's voxels go.
typedef struct vw_brick_output {
    uint8_t *voxels;
    size_t row_stride, slice_stride; // in bytes
    uint32_t voxel_bytes;
    uint32_t size[3]; // at the level
    int level;
} vw_brick_output;

// Reads the received planes, as far as resolution `level` needs. False means damage.
typedef bool vw_read_planes(const vw_batch *batch, const vw_brick *brick, int level,
                            vw_planes *planes);

// Writes a brick's planes as segments from `out`, and sets their sizes.
typedef void vw_write_planes(const vw_brick *brick, const vw_bank *bank, vw_planes *planes,
                             uint8_t *out, uint32_t *sizes);

// Undoes the wavelet and writes `base` + (integer << `scale`), cut to the output's width.
typedef void vw_synthesize(const vw_brick *brick, const vw_bank *bank, const vw_planes *planes,
                           uint32_t base, int scale, const vw_brick_output *output);

// Applies the wavelet. Returns the number of planes, or -1 if a coefficient is too large.
typedef int vw_analyze(const vw_brick *brick, const vw_bank *bank, const vw_integers *integers,
                       vw_planes *planes);

#define VW_JOIN(name, variant) name##_##variant
#define VW_JOIN_EXPANDED(name, variant) VW_JOIN(name, variant)
#define VW_VARIANT(name) VW_JOIN_EXPANDED(name, VW_INSTRUCTIONS)

#define VW_DECLARE_ROUTINES(variant)                                            \
    vw_read_planes vw_read_planes_##variant;                                    \
    vw_write_planes vw_write_planes_##variant;                                  \
    vw_synthesize vw_synthesize_narrow_##variant, vw_synthesize_wide_##variant; \
    vw_analyze vw_analyze_narrow_##variant, vw_analyze_wide_##variant

VW_DECLARE_ROUTINES(plain);
VW_DECLARE_ROUTINES(avx2);
VW_DECLARE_ROUTINES(avx512);

typedef struct vw_routines {
    const char *name;
    vw_read_planes *read_planes;
    vw_synthesize *synthesize[2]; // narrow, wide
    vw_write_planes *write_planes;
    vw_analyze *analyze[2];
} vw_routines;

// The routines that this processor can run, fastest first; NULL past the last.
const vw_routines *vw_usable_routines(int rank);
