// One frame of a stored instance as it should look: PS3.4's greyscale pipeline, or its colours.
#pragma once

#include "server/export/series.h"

typedef enum vw_window_shape { VW_LINEAR, VW_LINEAR_EXACT, VW_SIGMOID } vw_window_shape;

typedef struct vw_window {
    double center, width; // a width of 0 leaves the choice to the file, or to the values
    vw_window_shape shape;
} vw_window;

// 8-bit red, green and blue, from malloc.
typedef struct vw_display {
    uint8_t *pixels;
    int width, height;
} vw_display;

// `attributes` are the instance's, with "" as the start of their bulk data's addresses.
vw_status vw_display_frame(vw_series *series, size_t index, const json_t *attributes,
                           uint32_t frame, vw_window window, vw_display *display);

// resize.c. Replaces the picture by its region {x, y, width, height}, fitted into `size`. A
// negative width or height mirrors it.
vw_status vw_fit_display(vw_display *display, const double region[4], const double size[2]);
