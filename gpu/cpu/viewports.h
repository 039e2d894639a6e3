// The CPU's loops over a panorama's rows. viewports.c is compiled once for each instruction set.
#pragma once

#include "gpu/kernels/panorama.h"

enum { VW_TILE_WIDTH = 48, VW_TILE_HEIGHT = 96 };

typedef struct vw_viewport_loops {
    void (*convert_row)(const vw_frame_colours *colours, int32_t y, uint32_t *row);
    void (*reduce_row)(const uint32_t *texels, const vw_levels *levels, int number, int32_t y,
                       uint32_t *row);
    void (*cut_tile)(const uint32_t *texels, const vw_levels *levels, const vw_lens *lens,
                     int32_t left, int32_t top);
} vw_viewport_loops;

extern const vw_viewport_loops vw_viewport_loops_4, vw_viewport_loops_8,
    vw_viewport_loops_16; // by their lanes
