// Everything that one picture of a diagram needs. Pointers lie in device memory.
#pragma once

#include "gpu/kernels/voronoi/diagram.h"

typedef enum vw_portrait_mode {
    VW_SHOW_ATOMS,
    VW_SHOW_CELLS,
    VW_SHOW_FACES,     // between atoms; those towards the solvent are open
    VW_SHOW_INTERFACE, // only the faces between an atom of each side
    VW_SHOW_SLICE,
} vw_portrait_mode;

// An atom's look is its colour, with red in the lowest byte, and at most one of these bits.
enum { VW_FIRST_SIDE = 1 << 24, VW_SECOND_SIDE = 1 << 25 };

// The camera is parallel. Depths are in ångströms from the plane through the picture's middle.
typedef struct vw_portrait {
    vw_portrait_mode mode;
    int32_t width, height;
    float corner[3]; // the middle of the first pixel, at depth 0
    float right[3], up[3], forward[3];
    float pixel; // its width
    float cut;   // nothing nearer than this depth shows
    uint32_t background;
    const uint32_t *labels, *looks;

    uint8_t *pixels; // rows of red, green and blue
    float *depths;
    int32_t *atoms; // under each pixel, or -1
} vw_portrait;
