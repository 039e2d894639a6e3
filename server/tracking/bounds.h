// Where something is on the sphere, and how that maps to the pixels of a frame.
#pragma once

#include <stdbool.h>

typedef struct vw_bounds {
    double centre[3];     // a unit vector: x is right, y is down, and z is the frame's centre
    double width, height; // radians on the sphere
} vw_bounds;

// An equirectangular frame. Flat footage is a tiny patch on the equator of a vast one.
typedef struct vw_canvas {
    double width, height;
    double origin[2]; // the pixel at the frame's centre
} vw_canvas;

typedef struct vw_rectangle {
    double left, top, width, height;
} vw_rectangle;

vw_canvas vw_flat_canvas(void);
vw_canvas vw_panorama_canvas(double width, double height);

vw_bounds vw_bounds_of(const vw_canvas *canvas, vw_rectangle pixels);
// Its centre lies inside a panorama's frame, so at the seam it sticks out on one side.
vw_rectangle vw_rectangle_of(const vw_canvas *canvas, const vw_bounds *bounds);

void vw_normalize_centre(vw_bounds *bounds);

// Intersection over union, in the plane that touches the sphere at `a`.
double vw_overlap(const vw_bounds *a, const vw_bounds *b);
